"""Connects an operator's command to NATS: the one in MEMREPO_NATS_URL, or the one of a data folder."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from nats.aio.client import Client

from memrepo_cli.host import data_dir, nats_program, nats_server
from memrepo_cli.host.settings import settings_of
from memrepo_runtime.bus import connection
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.settings import RuntimeSettings

_DEFAULT_FOLDER = Path(".memrepo")


def folder_of(overrides: Path | None) -> Path | None:
    """Return the data folder to work on, or None to use MEMREPO_NATS_URL."""
    if overrides or os.environ.get("MEMREPO_NATS_URL"):
        return overrides
    if named := os.environ.get("MEMREPO_DATA_DIR"):
        return Path(named)
    if _DEFAULT_FOLDER.is_dir():
        return _DEFAULT_FOLDER
    raise CannotStart("Set MEMREPO_NATS_URL, or name the folder of `memrepo serve` with --data-dir.")


@asynccontextmanager
async def connect(folder: Path | None, name: str, *, allow_new: bool = False) -> AsyncIterator[tuple[Client, int]]:
    """Yield a NATS connection, and the number of replicas that the settings ask for.

    If no `serve` is using the folder, a nats-server is run on it for the duration of the block.
    """
    async with AsyncExitStack() as stack:
        overrides = {}
        if folder:
            if not allow_new and not (folder / "nats").is_dir():
                raise CannotStart(f"{folder} is not a folder of `memrepo serve`. Correct --data-dir.")
            if data_dir.is_in_use(folder):
                overrides = nats_server.settings_in(folder / "nats")
            else:
                stack.enter_context(data_dir.locked(folder))
                server = nats_server.NatsServer(nats_program.require(), folder / "nats")
                await stack.enter_async_context(server.running())
                overrides = server.settings
        settings = settings_of(RuntimeSettings, f"`memrepo {name}`", overrides)
        yield await stack.enter_async_context(connection.connected(settings, name)), settings.nats_replicas
