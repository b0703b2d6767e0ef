"""An erasure also reaches a transcript that was screened before it began, and is stored after it has ended."""

from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import AsyncMock

import pytest

from memrepo_gateway.activity import Meter, fingerprint_pages
from memrepo_gateway.transcripts import TranscriptStore, scrubber
from tests.support.platform import remember, said, write
from tests.support.transcripts import stored_messages, stored_texts
from tests.support.world import held, running

FACT = "The boat is called Zorblatt"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("in-flight")) as world:
        yield world


@pytest.fixture
def platform(world):
    with world.platform() as platform:
        yield platform


@pytest.fixture
def pool():
    with ThreadPoolExecutor() as pool:
        yield pool


def overtaken(world, pool, session, messages, erase):
    """Erase between the screening of an upload and its storing, and return the future of its response."""
    with held(TranscriptStore, "add") as hold:
        upload = pool.submit(session.telling, *messages)
        hold.wait()
        world.now += 1
        erase()
    return upload


@pytest.mark.parametrize(
    ("is_team", "by"), [(False, "text"), (False, "entry"), (False, "path"), (False, "all"), (True, "text")]
)
def test_an_upload_that_an_erasure_overtakes_loses_what_was_erased(world, platform, pool, monkeypatch, is_team, by):
    platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    drive = session.on("crew") if is_team else session
    drive.save(write("boat.md", "# Boat\n"), remember(FACT, path="boat.md"), base=drive.tip())
    target = {"text": "Zorblatt", "entry": drive.id_of(FACT, "boat.md"), "path": "boat.md", "all": True}
    # The erasure's fingerprints then go on into pages.
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 1)
    messages = [f"Hello.\n{FACT}.\n", said("assistant", f"{FACT}.\n" + "Fair winds. " * 30)]

    upload = overtaken(world, pool, session, messages, lambda: drive.erase(**{by: target[by]}))

    assert upload.result().status_code == 202
    stored = str(stored_messages(platform))
    assert [word in stored for word in ("Zorblatt", "Hello", "winds")] == [False, by != "all", by != "all"]


def test_an_upload_that_fails_after_storing_is_scrubbed_too_and_earlier_messages_stay(
    world, platform, pool, monkeypatch
):
    platform.open().erase(text="Paris")
    world.now += 1_000
    session = platform.open()
    session.tell("Book a flight to Paris.")
    world.now += 1
    monkeypatch.setattr(Meter, "accepted", AsyncMock(side_effect=TimeoutError))

    upload = overtaken(world, pool, session, [f"Hello.\n{FACT}."], lambda: session.erase(text="Zorblatt"))

    assert upload.result().status_code == 503
    assert stored_texts(platform, "user") == ["Book a flight to Paris.", "Hello.\n"]


def test_erasing_all_takes_what_an_upload_is_about_to_store_again(world, platform, pool, monkeypatch):
    session, load = platform.open(), scrubber._load

    async def load_and_pause(*given):
        transcript = await load(*given)
        if transcript.messages():
            monkeypatch.undo()
            await pause.go()
        return transcript

    pause = AsyncMock()
    monkeypatch.setattr(scrubber, "_load", load_and_pause)
    with held(pause, "go") as hold:
        upload = overtaken(world, pool, session, [f"Hello.\n{FACT}."], lambda: session.erase(text="Zorblatt"))
        hold.wait()
        # It must wait for the upload. If it did not, this would be long enough for it to end.
        wait([erasure := pool.submit(session.erase, all=True)], timeout=1.5)
    upload.result()
    erasure.result()
    assert stored_messages(platform) == []
