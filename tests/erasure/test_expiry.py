"""A transcript expires when it would have, whatever was scrubbed from it, and an erasure reaches what has expired."""

import time

import nats
import pytest

from memrepo_cli.backup import create, later_erasures, layout, restore
from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_runtime.storage import SealingJetStream
from tests.erasure.looking import transcript
from tests.support.disks import Disks
from tests.support.platform import said
from tests.support.world import running

RETENTION = 7_200


def test_a_scrubbed_message_expires_with_its_original_and_an_expired_one_is_erased_from_disk(tmp_path, monkeypatch):
    with running(tmp_path, search_model="off", transcript_seconds=RETENTION) as world, world.platform() as platform:
        world.now = began = time.time()
        session, disks = platform.open(), Disks(tmp_path)
        session.tell("Zorblatt is the vet\nGrimbold is the dog", said("tool", "Zorblatt\nPlughart"))
        platform.open().tell("Quuxley is the cat")

        world.now += RETENTION - 60
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: world.now)
            session.erase(text="Zorblatt")
        assert transcript(session) == ["Grimbold is the dog", "Plughart"]

        # Only the copies' periods can now make them unreadable.
        world.now += 120
        assert (transcript(session), list(disks.giving_back(["Grimbold"]))) == ([], ["Grimbold"])
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda: began + RETENTION + 700)
            world.inspect(lambda js: js.keys.retire_periods(RETENTION))
        assert disks.giving_back(["Grimbold", "Plughart", "Quuxley"]) == {}


def test_a_message_that_has_just_expired_is_in_no_file_after_an_erasure(tmp_path):
    with running(tmp_path, search_model="off", transcript_seconds=1) as world, world.platform() as platform:
        session, disks = platform.open(), Disks(tmp_path)
        session.tell("Zorblatt is the vet", said("tool", "Zorblatt's page"))
        world.now += 2
        time.sleep(1.5)
        assert (transcript(session), list(disks.giving_back(["Zorblatt"]))) == ([], ["Zorblatt"])
        assert session.erase(text="Zorblatt")["messages"] == 0
        assert disks.giving_back(["Zorblatt"]) == {}
        assert (session.tell("Afresh"), transcript(session)) == (1, ["Afresh"])


@pytest.mark.processes
def test_a_restored_message_is_shredded_when_it_would_have_been(tmp_path, monkeypatch):
    began, disks = time.time(), Disks(tmp_path / "new")

    async def back_up_and_restore_later():
        async with await nats.connect(world.nats_url) as client:
            with layout.new_backup(tmp_path / "backups") as draft:
                backup = await create.take(client, draft, None, lambda *_: None)
        server = NatsServer(nats_program.require(), tmp_path / "new" / "nats")
        async with server.running(), await nats.connect(server.url) as client:
            monkeypatch.setattr(time, "time", lambda: began + RETENTION - 60)
            with later_erasures.without_later_erasures(*backup) as source:
                await restore.restore(client, 1, source, lambda *_: None, lambda: None)
            assert disks.giving_back(["Zorblatt"])
            monkeypatch.setattr(time, "time", lambda: began + RETENTION + 700)
            await SealingJetStream(client).keys.retire_periods(RETENTION)
            assert disks.giving_back(["Zorblatt"]) == {}

    (tmp_path / "new").mkdir()
    with running(tmp_path / "old", search_model="off", transcript_seconds=RETENTION) as world:
        with world.platform() as platform:
            world.now = began
            platform.open().tell("Zorblatt is the vet")
        world.run(back_up_and_restore_later())
