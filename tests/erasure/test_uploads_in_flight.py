"""An erasure or a deletion also reaches messages that were screened before it began, and come after it has ended."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import UTC, datetime
from unittest.mock import AsyncMock, patch

import pytest
from nats.js.errors import BadRequestError

from memrepo_gateway.activity import Meter, fingerprint_pages
from memrepo_gateway.transcripts import STREAM, Scrubber, TranscriptStore
from memrepo_runtime.storage import Stream
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from tests.support.platform import ok, remember, said, write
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


def test_an_overtaken_upload_keeps_what_was_said_after_an_older_erasure(world, platform, pool):
    session = platform.open()
    session.erase(text="Paris")
    world.now += 1_000
    message = said("user", "Book a flight to Paris.", at=datetime.fromtimestamp(world.now, UTC).isoformat())
    with held(TranscriptStore, "add") as hold:
        upload = pool.submit(session.telling, message)
        hold.wait()
        session.erase(text="Zorblatt")
    assert (ok(upload.result(), 202)["accepted"], stored_texts(platform, "user")) == (1, [message["content"]])


def test_an_upload_that_is_overtaken_half_way_stores_each_message_once(world, platform, pool, monkeypatch):
    session, append, pause = platform.open(), TranscriptStore._append, AsyncMock()
    texts = [f"{FACT}.\n" + f"{word} " * 10_000 for word in ("first", "second", "third")]

    async def append_and_pause(*given):
        await append(*given)
        await pause.go()

    monkeypatch.setattr(TranscriptStore, "_append", append_and_pause)
    with held(pause, "go") as hold:
        upload = pool.submit(session.telling, *texts)
        hold.wait()
        world.now += 1
        session.erase(text="Zorblatt")
    assert ok(upload.result(), 202)["accepted"] == 3
    assert stored_texts(platform, "user") == [text.partition("\n")[2] for text in texts]


def cut_off(session, message):
    """Fail an upload as its first write leaves the gateway, and return a function that delivers that write to NATS."""
    publish, sent = RetryingJetStream.publish, []

    async def lost(js, subject, *given):
        if not subject.startswith("memrepo.transcripts."):
            return await publish(js, subject, *given)
        sent.append((subject, *given))
        raise TimeoutError

    with patch.object(RetryingJetStream, "publish", lost):
        assert session.telling(message).status_code == 503

    async def deliver(js):
        with suppress(BadRequestError):
            await publish(js, *sent[0])

    return deliver


def in_nats(world, drive):
    async def read(js):
        return b"".join([one.data async for one in Stream(js, STREAM).after(0, f"memrepo.transcripts.{drive}.>")])

    return world.inspect(read)


@pytest.mark.parametrize("role", ["user", "assistant", "tool"])
@pytest.mark.parametrize("by", ["nothing", "text", "team", "all"])
def test_what_a_dead_gateway_sent_is_refused_if_it_reaches_nats_after_an_erasure(world, platform, by, role):
    platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    message = said(role, f"{FACT}.\n" + "Fair winds. " * 30)
    deliver = cut_off(session, message)
    world.now += 1
    if by != "nothing":
        (session.on("crew") if by == "team" else session).erase(**{"all": True} if by == "all" else {"text": FACT})

    world.inspect(deliver)
    assert (b"Zorblatt" in in_nats(world, session.drive)) == (by == "nothing")

    world.now += 1
    later = said(role, "Calm seas. " * 30, at=datetime.fromtimestamp(world.now, UTC).isoformat())
    assert (session.tell(later), stored_texts(platform, role)[-1]) == (1, later["content"])


@pytest.mark.parametrize("what", ["session", "user"])
def test_an_upload_whose_session_is_deleted_before_it_is_stored_stores_nothing(world, platform, pool, what):
    session = platform.open()
    path = f"/sessions/{session.session}" if what == "session" else f"/orgs/{platform.org}/users/ada"
    # It has made its last check by then. Nothing that it does after storing may be relied on.
    with patch.object(Meter, "accepted", AsyncMock(side_effect=TimeoutError)), held(TranscriptStore, "_append") as hold:
        upload = pool.submit(session.telling, f"{FACT}.")
        hold.wait()
        ok(platform.call("DELETE", path), 204)
        hold.release()
        status = upload.result().status_code
    assert (status, in_nats(world, session.drive)) == (404, b"")


def test_an_upload_that_has_succeeded_leaves_nothing_to_fence(world, platform):
    session = platform.open()
    session.tell("Hello.")
    session.erase(all=True)
    assert world.inspect(lambda js: Stream(js, STREAM).subjects(f"memrepo.transcripts.{session.drive}.>")) == []


def test_erasing_all_takes_what_a_teams_erasure_is_about_to_store_again(world, platform, pool, monkeypatch):
    platform.team("crew", ada="write")
    session, load, pause = platform.open(teams=["crew"]), Scrubber._load, AsyncMock()
    session.tell(f"Hello.\n{FACT}.")

    async def load_and_pause(*given):
        transcript = await load(*given)
        await pause.go()
        return transcript

    async def rewrite_slowly(*given):
        with patch.object(Scrubber, "_load", load_and_pause):
            await rewrite(*given)

    rewrite = Scrubber._rewrite
    monkeypatch.setattr(Scrubber, "_rewrite", rewrite_slowly)
    with held(pause, "go") as hold:
        of_team = pool.submit(session.on("crew").erase, text="Zorblatt")
        hold.wait()
        # It must wait for the other. If it did not, this would be long enough for it to end.
        wait([erasure := pool.submit(session.erase, all=True)], timeout=1.5)
    of_team.result()
    erasure.result()
    assert stored_messages(platform) == []
