"""An erasure or a deletion also reaches messages that were screened before it began, and come after it has ended."""

from concurrent.futures import wait
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from unittest.mock import AsyncMock, patch

import pytest
from nats.js.errors import BadRequestError

from memrepo_gateway.activity import Meter, fingerprint_pages
from memrepo_gateway.session_store import SessionStore
from memrepo_gateway.transcripts import STREAM, TranscriptStore
from memrepo_runtime.bus import jobs
from memrepo_runtime.storage import INLINE_BYTES, Stream
from memrepo_runtime.storage.retrying_jetstream import RetryingJetStream
from tests.support.platform import ok, remember, said, write
from tests.support.transcripts import stored_messages, stored_texts
from tests.support.world import held, running

pytestmark = pytest.mark.processes

FACT = "The boat is called Zorblatt"


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("in-flight")) as world:
        yield world


@pytest.fixture
def platform(world):
    with world.platform() as platform:
        yield platform


def stamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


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


def test_an_overtaken_upload_is_older_than_the_erasure_whatever_its_clock_says(world, platform, pool):
    session, message = platform.open(), said("user", f"Hello.\n{FACT}.", at=stamp(world.now + 3))
    ok(overtaken(world, pool, session, [message], lambda: session.erase(text="Zorblatt")).result(), 202)
    assert stored_texts(platform, "user") == ["Hello.\n"]


def test_a_childs_upload_loses_what_is_erased_from_a_drive_that_only_its_parent_has(world, platform, pool):
    platform.team("crew", ada="write")
    parent = platform.open(teams=["crew"])
    child = platform.open(parent=parent.session, teams=[])
    upload = overtaken(world, pool, child, [f"Hello.\n{FACT}."], lambda: parent.on("crew").erase(text="Zorblatt"))
    assert (upload.result().status_code, stored_texts(platform, "user")) == (202, ["Hello.\n"])


def test_an_upload_that_a_guests_deletion_overtakes_loses_its_quotations(world, platform, pool):
    platform.open(user="bob").save(remember(FACT))
    session, bob = platform.open(), f"/orgs/{platform.org}/users/bob"
    session.invite("bob")
    messages = [said("tool", f"{FACT}\n1 file"), said("user", "Hi.", author="ada")]
    upload = overtaken(world, pool, session, messages, lambda: ok(platform.call("DELETE", bob), 204))
    assert ok(upload.result(), 202)["accepted"] == 2
    assert [message["text"] for message in stored_messages(platform)] == ["1 file", "Hi."]


def test_a_late_message_loses_an_erased_text_that_is_part_of_a_word(world, platform, monkeypatch):
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 2)
    session = platform.open()
    world.now += 1
    for text in ("Müller", "5551234567", "김철수"):
        session.erase(text=text)
    session.tell("Das ist Müllers Haus.\nCall +15551234567.\n김철수는 아프다.\nCall +15557654321 at the mill.")
    assert stored_texts(platform, "user") == ["Call +15557654321 at the mill."]


@contextmanager
def held_at_record(when):
    """Hold back whoever stores the next record of a transcript, "before" or "after" it is stored."""
    append, pause, first = Stream.append, AsyncMock(), iter([True])

    async def append_with_pause(stream, subject, data, *given, **more):
        is_held = stream.name == STREAM and data and next(first, False)
        if is_held and when == "before":
            await pause.go()
        sequence = await append(stream, subject, data, *given, **more)
        if is_held and when == "after":
            await pause.go()
        return sequence

    with patch.object(Stream, "append", append_with_pause), held(pause, "go") as hold:
        yield hold


def overtaken_half_way(world, pool, session, messages, **target):
    """Erase once the first record of an upload is stored, and return the upload's answer."""
    with held_at_record("after") as hold:
        upload = pool.submit(session.telling, *messages)
        hold.wait()
        world.now += 1
        session.erase(**target)
    return ok(upload.result(), 202)


@pytest.mark.parametrize("is_all", [False, True])
def test_an_upload_that_is_overtaken_half_way_stores_or_drops_each_message_once(world, platform, pool, is_all):
    texts = [f"{word} " * 10_000 for word in ("first", "second", "third")]
    target = {"all": True} if is_all else {"text": "Zorblatt"}
    answer = overtaken_half_way(world, pool, platform.open(), [f"{FACT}.\n{text}" for text in texts], **target)
    expected = (1, 2, []) if is_all else (3, 0, texts)
    assert (answer["accepted"], answer["dropped"], stored_texts(platform, "user")) == expected


@pytest.mark.parametrize(("role", "lines"), [("user", INLINE_BYTES // 8), ("assistant", 30)])
def test_a_message_of_several_records_that_is_overtaken_between_them_is_stored_once(world, platform, pool, role, lines):
    session, text = platform.open(), "Ahoy.\n" + "Fair winds.\n" * lines
    assert overtaken_half_way(world, pool, session, [said(role, text)], text="Zorblatt")["accepted"] == 1
    assert (stored_texts(platform, role), in_nats(world, session.drive).count(b"Ahoy")) == ([text], 1)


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
    later = said(role, "Calm seas. " * 30, at=stamp(world.now))
    assert (session.tell(later), stored_texts(platform, role)[-1]) == (1, later["content"])


@pytest.mark.parametrize("what", ["session", "user"])
def test_an_upload_whose_session_is_deleted_before_it_is_stored_stores_nothing(world, platform, pool, what):
    session = platform.open()
    path = f"/sessions/{session.session}" if what == "session" else f"/orgs/{platform.org}/users/ada"
    # It has made its last check by then. Nothing that it does after storing may be relied on.
    with patch.object(Meter, "accepted", AsyncMock(side_effect=TimeoutError)), held_at_record("before") as hold:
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


def test_a_text_that_a_dead_gateway_left_is_no_part_of_the_next_message(world, platform):
    session, text = platform.open(), "Fair winds.\n" * 30 + "Keep this line."
    world.inspect(cut_off(session, said("assistant", f"{FACT}.\n{text}")))
    session.tell(said("assistant", text))
    session.erase(text="Zorblatt")
    assert (stored_texts(platform, "assistant"), b"Zorblatt" in in_nats(world, session.drive)) == ([text], False)


def test_a_sessions_deletion_that_fails_once_its_record_is_gone_finishes_by_itself(world, platform, monkeypatch):
    session = platform.open()
    session.tell(f"{FACT}.")
    monkeypatch.setattr(jobs, "pause_after_failure", lambda _: 0.01)
    monkeypatch.setattr(SessionStore, "shred_old_records", shred := AsyncMock(side_effect=[TimeoutError, None]))
    ok(platform.call("DELETE", f"/sessions/{session.session}"), 204)
    assert (shred.call_count, in_nats(world, session.drive)) == (2, b"")


@pytest.mark.parametrize("what", ["all", "session"])
def test_what_a_teams_erasure_is_about_to_store_again_goes_with_its_transcript(world, platform, pool, what):
    platform.team("crew", ada="write")
    session = platform.open(teams=["crew"])
    session.tell(f"Hello.\n{FACT}.")

    def remove():
        return session.erasing(all=True) if what == "all" else platform.call("DELETE", f"/sessions/{session.session}")

    with held_at_record("before") as hold:
        of_team = pool.submit(session.on("crew").erase, text="Zorblatt")
        hold.wait()
        # It must wait for the other. If it did not, this would be long enough for it to end.
        wait([removal := pool.submit(remove)], timeout=1)
    of_team.result()
    assert (removal.result().is_success, in_nats(world, session.drive)) == (True, b"")
