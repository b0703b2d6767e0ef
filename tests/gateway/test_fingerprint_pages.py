"""Erased text stays out of later messages and imports, also when its fingerprints outgrow the drive's record."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from memrepo_drive.erasure import erased_lines
from memrepo_gateway.activity import fingerprint_pages
from memrepo_gateway.activity.fingerprint_pages import FingerprintPages
from memrepo_gateway.privacy.stores import DriveHistoryData
from memrepo_runtime.bus import jobs
from tests.drive.test_import import imported
from tests.support.platform import ok, remember, said, write, zipped
from tests.support.transcripts import count_fingerprints, stored_texts
from tests.support.world import held, running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("pages")) as world:
        yield world


@pytest.fixture
def small(world, monkeypatch):
    """A platform whose drives have four pages of ten fingerprints. A file's line takes two."""
    monkeypatch.setattr(fingerprint_pages, "PAGE_SIZE", 10)
    monkeypatch.setattr(fingerprint_pages, "MAX_PAGES", 4)
    with world.platform() as platform:
        yield platform


def lines(name, count):
    return [f"Walked route {name}x{number:x} today" for number in range(count)]


def bullets(texts):
    return "".join(f"- {text}\n" for text in texts)


def erase_file(session, path, texts):
    session.save(write(path, bullets(texts)), base=session.tip())
    session.erase(path=path)


def test_no_line_of_a_large_erased_file_comes_back_and_neither_does_what_was_erased_before_or_after(session):
    log, vet = lines("log", 12_000), ["Sees Dr Okapi on Mondays", "Pays the vet in cash"]
    session.save(remember("The boat is called Zorblatt"), remember("Keeps bees on the roof"))
    session.erase(text="Zorblatt")
    session.erase(entry=session.id_of("Keeps bees on the roof"))
    erase_file(session, "vet.md", vet)
    erase_file(session, "log.md", log)
    session.save(remember("The cat is called Quillon"))
    session.erase(text="Quillon")

    others = ["The boat is called Zorblatt", "Keeps bees on the roof", "The cat is called Quillon"]
    session.tell("\n".join([*others, *vet, *log, "Hello."]))
    assert [text.strip() for text in stored_texts(session.platform, "user")] == ["Hello."]

    files = {"doctor.md": vet[:1], "start.md": log[:3], "end.md": log[-3:], "mixed.md": [*others, "Likes tea"]}
    imported(session, zipped({path: bullets(texts) for path, texts in files.items()}))
    assert (session.paths(), session.texts("mixed.md")) == (["MEMORY.md", "mixed.md"], ["Likes tea"])


@pytest.mark.parametrize("is_team", [False, True])
def test_once_the_pages_are_full_only_messages_from_before_the_oldest_erasure_are_dropped(world, small, is_team):
    def say(text):
        world.now += 1_000
        message = said("user", f"{text}\n{new[0]}", at=datetime.fromtimestamp(world.now, UTC).isoformat())
        world.now += 1_000
        return message

    small.team("crew", ada="write")
    session, old, new = small.open(teams=["crew"]), lines("old", 9), lines("new", 14)
    erasing = session.on("crew") if is_team else session
    first = say(old[0])
    erase_file(erasing, "old.md", old)
    world.now += 1_000
    erase_file(erasing, "few.md", lines("few", 4))
    second = say("Between them.")
    erase_file(erasing, "new.md", new)

    answer = ok(session.telling(first, second), 202)
    assert (answer["accepted"], answer["dropped"], stored_texts(small, "user")) == (1, 1, ["Between them.\n"])


def test_once_the_pages_are_full_an_import_still_skips_an_erased_text_and_files_with_the_same_bytes(small):
    session, log = small.open(), lines("log", 60)
    session.save(remember("The boat is called Zorblatt"))
    session.erase(text="Zorblatt")
    erase_file(session, "vet.md", ["Sees Dr Okapi on Mondays"])
    erase_file(session, "log.md", log)
    files = {"doctor.md": ["Sees Dr Okapi on Mondays"], "mixed.md": ["Sails Zorblatt", "Likes tea"]}
    imported(session, zipped({path: bullets(texts) for path, texts in files.items()}))
    assert (session.paths(), session.texts("mixed.md")) == (["MEMORY.md", "mixed.md"], ["Likes tea"])


@pytest.mark.parametrize(("owner", "step"), [(FingerprintPages, "write"), (DriveHistoryData, "erase")])
def test_an_erasure_that_is_retried_stores_each_fingerprint_once(world, small, monkeypatch, owner, step):
    do, failures = getattr(owner, step), [TimeoutError()] * 2

    async def do_and_fail(*given):
        done = await do(*given)
        if failures:
            raise failures.pop()
        return done

    monkeypatch.setattr(owner, step, do_and_fail)
    monkeypatch.setattr(jobs, "pause_after_failure", lambda _: 0.01)
    monkeypatch.setattr(erased_lines, "PART_LINES", 5)
    session, texts = small.open(), lines("log", 12)
    world.now += 1_000
    erase_file(session, "log.md", texts)
    session.tell("\n".join([*texts, "Hello."]))
    # Two for each line, and the file's name and its bytes.
    assert (failures, count_fingerprints(world, session.drive), stored_texts(small, "user")) == ([], 26, ["Hello."])


def test_deleting_the_user_takes_the_pages_and_the_next_drive_of_that_name_has_its_own(world, small):
    session, old, new = small.open(), lines("old", 12), lines("new", 12)
    erase_file(session, "old.md", old)
    assert count_fingerprints(world, session.drive) == 26
    ok(small.call("DELETE", f"/orgs/{small.org}/users/ada"), 204)
    assert count_fingerprints(world, session.drive) == 0

    session = small.open()
    world.now += 1_000
    erase_file(session, "new.md", new)
    session.tell("\n".join([*new, *old]))
    assert stored_texts(small, "user") == ["\n".join(old)]


def test_an_erasure_whose_user_is_deleted_meanwhile_leaves_no_fingerprint(world, small):
    session = small.open()
    session.save(write("log.md", bullets(lines("log", 12))), base=session.tip())
    with ThreadPoolExecutor() as pool, held(FingerprintPages, "write") as hold:
        erasing = pool.submit(session.erasing, path="log.md")
        hold.wait()
        ok(small.call("DELETE", f"/orgs/{small.org}/users/ada"), 204)
        hold.release()
        erasing.result()
    assert count_fingerprints(world, session.drive) == 0
