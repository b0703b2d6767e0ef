"""The NATS that an operator's command works on: that of MEMREPO_NATS_URL, or of a data folder of `serve`."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from nats.aio.client import Client

from memrepo_cli.commands import serve
from memrepo_cli.host import data_dir, nats_program, nats_server
from memrepo_runtime.bus import connection
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings

_USUAL = Path(".memrepo")


def folder_of(given: Path | None) -> Path | None:
    """None stands for MEMREPO_NATS_URL."""
    if given or os.environ.get("MEMREPO_NATS_URL"):
        return given
    if named := os.environ.get("MEMREPO_DATA_DIR"):
        return Path(named)
    if _USUAL.is_dir():
        return _USUAL
    raise CannotStart("Set MEMREPO_NATS_URL, or name the folder of `memrepo serve` with --data-dir.")


@asynccontextmanager
async def reaching(folder: Path | None, name: str, *, may_be_new: bool = False) -> AsyncIterator[tuple[Client, int]]:
    """A connection, and how many replicas are wanted. A folder that is not served gets a nats-server meanwhile."""
    async with AsyncExitStack() as stack:
        given = {}
        if folder:
            if not may_be_new and not (folder / "nats").is_dir():
                raise CannotStart(f"{folder} is not a folder of `memrepo serve`. Correct --data-dir.")
            if data_dir.is_in_use(folder):
                given = nats_server.settings_in(folder / "nats")
            else:
                stack.enter_context(data_dir.locked(folder))
                server = nats_server.NatsServer(nats_program.require(), folder / "nats")
                await stack.enter_async_context(server.running())
                given = server.settings
        settings = serve.settings_of(RuntimeSettings, f"`memrepo {name}`", given)
        yield await stack.enter_async_context(connection.connected(settings, name)), settings.nats_replicas
