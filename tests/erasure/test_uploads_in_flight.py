"""An erasure also reaches a transcript that was screened before it began, and is stored after it has ended."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from memrepo_gateway.activity import fingerprint_pages
from memrepo_gateway.transcripts import TranscriptStore
from tests.support.platform import remember, said, write
from tests.support.transcripts import stored_messages
from tests.support.world import running

FACT = "The boat is called Zorblatt"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("in-flight")) as world:
        yield world


@pytest.mark.parametrize(
    ("is_team", "by"), [(False, "text"), (False, "entry"), (False, "path"), (False, "all"), (True, "text")]
)
def test_an_upload_that_an_erasure_overtakes_loses_what_was_erased(world, monkeypatch, is_team, by):
    add, is_screened, is_erased = TranscriptStore.add, Event(), Event()

    async def add_later(*given):
        is_screened.set()
        await asyncio.to_thread(is_erased.wait, 30)
        return await add(*given)

    with world.platform() as platform, ThreadPoolExecutor() as pool:
        platform.team("crew", ada="write")
        session = platform.open(teams=["crew"])
        drive = session.on("crew") if is_team else session
        drive.save(write("boat.md", "# Boat\n"), remember(FACT, path="boat.md"), base=drive.tip())
        target = {"text": "Zorblatt", "entry": drive.id_of(FACT, "boat.md"), "path": "boat.md", "all": True}
        # The erasure's fingerprints then go on into pages.
        monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 1)
        monkeypatch.setattr(TranscriptStore, "add", add_later)
        reply = said("assistant", f"{FACT}.\n" + "Fair winds. " * 30)
        upload = pool.submit(session.tell, f"Hello.\n{FACT}.\n", reply)
        assert is_screened.wait(30)
        world.now += 1
        drive.erase(**{by: target[by]})
        is_erased.set()
        upload.result()

        stored = str(stored_messages(platform))
        assert [word in stored for word in ("Zorblatt", "Hello", "winds")] == [False, by != "all", by != "all"]
