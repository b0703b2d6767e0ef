"""An erasure that is under way while a backup is taken."""

import asyncio
import time
from types import SimpleNamespace
from unittest.mock import patch

import nats
import pytest

from memrepo_cli.backup import create, later_erasures, layout, restore
from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_gateway.privacy.stores import DriveHistoryData
from tests.support.platform import eventually, remember
from tests.support.world import DAY, held, running

FACT = "The boat is called Zorblatt"


@pytest.mark.processes
def test_an_erasure_that_a_backup_caught_unfinished_continues_after_a_restore_a_month_later(tmp_path, pool):
    async def back_up(url):
        async with await nats.connect(url) as client:
            with layout.new_backup(tmp_path / "backups") as folder:
                return await create.take(client, folder, None, lambda *_: None)

    async def restore_into(folder, backup):
        folder.mkdir()
        server = NatsServer(nats_program.require(), folder / "nats")
        async with server.running(), await nats.connect(server.url) as client:
            with later_erasures.without_later_erasures(*backup) as source:
                await restore.restore(client, 1, source, lambda *_: None, lambda: None)

    with running(tmp_path / "old") as world, world.platform() as platform, held(DriveHistoryData, "erase") as rewriting:
        org, session = platform.org, platform.open()
        session.save(remember(FACT), remember("Likes tea"))
        erasure = pool.submit(session.erase, text="Zorblatt")
        rewriting.wait()
        backup = world.run(back_up(world.nats_url))
        rewriting.release()
        erasure.result()
    with patch.object(restore, "time", SimpleNamespace(monotonic=time.monotonic, time=lambda: time.time() + 30 * DAY)):
        asyncio.run(restore_into(tmp_path / "new", backup))
    with running(tmp_path / "new") as world, world.platform() as platform:
        platform.org = org
        session = platform.open()
        eventually(lambda: session.texts() == ["Likes tea"])
