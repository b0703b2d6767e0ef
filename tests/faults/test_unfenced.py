"""`--no-fence` proves the checker only while it really takes the fence out of a drive's log."""

import nats
import pytest

from memrepo_drive.log.log import Log
from memrepo_drive.log.records import Record
from memrepo_runtime.storage import SealingJetStream
from memrepo_runtime.storage.stores import Stores
from memrepo_runtime.storage.stream import Fenced, Stream
from scripts.faults.unfenced import append_unfenced
from tests.support.world import running


def test_a_stale_append_is_refused_until_the_fence_is_taken_out(tmp_path, monkeypatch):
    async def append_to_a_log_that_has_moved_on(drive):
        async with await nats.connect(world.nats_url) as client:
            log = await Log.open(Stores(SealingJetStream(client), 1))
            await log.append(drive, Record(format=1, previous=0, tip=""), {})

    with running(tmp_path) as world, world.platform() as platform:
        drive = platform.open().drive
        with pytest.raises(Fenced):
            world.run(append_to_a_log_that_has_moved_on(drive))
        monkeypatch.setattr(Stream, "append", append_unfenced)
        world.run(append_to_a_log_that_has_moved_on(drive))
