"""A save on a cold drive does not fetch its history, and is answered as if it had."""

import random

import pytest

from memrepo_drive.log import Log
from memrepo_notes.diff import HistoryIndex
from memrepo_runtime.storage import BlobStore
from tests.support.platform import eventually, forget, ok, refused, remember, write
from tests.support.world import running

LINK = "https://agents.example/s/1"
# Enough removals that a tip cache leaves the save records out.
MANY = "".join(f"- Lapsed rule {number}\n" for number in range(250))


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("saves"), max_open_drives=1, snapshot_records=12) as world:
        yield world


@pytest.fixture
def blobs(monkeypatch):
    """The kinds of the blobs that are fetched, and the drives whose logs are trimmed after a snapshot."""
    seen, get, trim = {"fetched": [], "trimmed": []}, BlobStore.download, Log.trim

    async def getting(store, name, into):
        seen["fetched"].append(name.partition(".")[2].partition("-")[0])
        await get(store, name, into)

    async def trimming(log, drive, covered):
        await trim(log, drive, covered)
        seen["trimmed"].append(drive)

    monkeypatch.setattr(BlobStore, "download", getting)
    monkeypatch.setattr(Log, "trim", trimming)
    return seen


@pytest.fixture
def cold(world, blobs, monkeypatch):
    """A session whose drive has a long history in its snapshot, with the answers to its first three saves."""
    monkeypatch.setattr("memrepo_drive.snapshots.tip_cache._MAX_RECORD_BYTES", 50_000)
    with world.platform() as platform:
        session, chance = platform.open(url=LINK), random.Random(1)
        session.first = session.save(write("plain.md", "- Has no stamp\n- Goes away\n"), key="first")
        session.gone = session.first["files"][0]["added"][1]["id"]
        session.save(forget(session.gone), write("many.md", MANY), remember("Uses npm for installs"))
        platform.open().save({"op": "delete", "path": "many.md"}, {"op": "move", "path": "plain.md", "to": "moved.md"})
        session.save(write("old.txt", "".join(f"{chance.random()}\n" for _ in range(16_000))))
        session.save({"op": "delete", "path": "old.txt"})
        for number in range(7):
            session.save(remember(f"Filler {number}", path="filler.md"))
        eventually(lambda: session.drive in blobs["trimmed"])
        evict(world, platform)
        blobs["fetched"].clear()
        yield session


def evict(world, platform):
    def is_alone():
        platform.open(user="bob")
        return world.drive_metric("open_drives") == 1

    eventually(is_alone)


def test_saves_and_searches_on_a_cold_drive_fetch_no_segment(world, cold, blobs, tmp_path):
    card = cold.save(remember("Uses bun for installs"), key="new")
    assert [warning["entry"]["text"] for warning in card["warnings"]] == ["Uses npm for installs"]
    assert cold.save(remember("Uses bun for installs"), key="new") == card
    cold.save(forget(card["warnings"][0]["entry"]["id"]), base=card["revision"])
    cold.save(write("filler.md", "- Rewritten\n"), base=card["revision"])
    # The session began before the move, which it does not know of.
    assert cold.save(remember("Follows", path="plain.md"))["files"][0]["path"] == "moved.md"
    assert cold.search("installs") == ["Uses bun for installs"]
    assert set(blobs["fetched"]) == {"front"}

    evict(world, cold.platform)
    assert cold.history()[3] == card
    assert (cold.platform.clone(cold.drive, tmp_path) / "filler.md").read_text() == "- Rewritten\n"


def test_what_depends_on_the_history_fetches_it(world, cold, blobs):
    def fetching(request):
        evict(world, cold.platform)
        blobs["fetched"].clear()
        answer = request()
        assert "segment" in blobs["fetched"]
        return answer

    original = write("plain.md", "- Has no stamp\n- Goes away\n")
    assert fetching(lambda: cold.save(original, key="first")) == cold.first
    refused(fetching(lambda: cold.saving(remember("Other"), key="first")), 409, "mismatch")
    assert not fetching(lambda: cold.save(forget(cold.gone)))["changed"]
    assert fetching(lambda: ok(cold.get("/search", q="stamp")))["hits"][0]["sources"] == [LINK]
    refused(fetching(lambda: cold.saving(remember("Other"), base="1" * 40)), 409, "unknown_base")
    stale = write("plain.md", "- Has no stamp\n- Goes away\n- New\n")
    fetching(lambda: cold.save(stale, base=cold.first["revision"]))
    assert cold.texts("moved.md") == ["Has no stamp", "New"]


@pytest.mark.parametrize("is_recorded", [True, False], ids=["as stored now", "as the first release stored it"])
def test_a_conflict_outlasts_snapshots_and_costs_other_requests_no_history(world, cold, blobs, is_recorded):
    base, entry, add = cold.tip(), cold.id_of("Uses npm for installs"), HistoryIndex.add
    with pytest.MonkeyPatch.context() as patch:
        if not is_recorded:
            patch.setattr(HistoryIndex, "add", lambda index, record: add(index, record) and record)
        for text in ("Uses bun", "Uses yarn"):
            cold.save({"op": "revise", "entry": entry, "text": text}, base=base)
        evict(world, cold.platform)
    if not is_recorded:
        # That release wrote no tip cache that leaves save records out, so such a drive is first loaded whole.
        cold.history()
    cold.save(write("old.txt", random.Random(2).randbytes(150_000).hex()))
    cold.save({"op": "delete", "path": "old.txt"})
    for number in range(11):
        cold.save(remember(f"Later {number}", path="filler.md"))
    eventually(lambda: blobs["trimmed"].count(cold.drive) == 2)
    evict(world, cold.platform)
    blobs["fetched"].clear()
    assert "Uses bun" in cold.platform.open().context
    cold.save(remember("Likes tea"))
    assert set(blobs["fetched"]) == {"front"}
    assert [one["text"] for one in cold.read()["conflicts"][0]["versions"]] == ["Uses bun", "Uses yarn"]


def test_a_drive_that_is_only_ever_loaded_without_its_history_still_gets_snapshots(world, cold, blobs):
    for number in range(13):
        cold.save(remember(f"Later {number}", path="filler.md"))
    eventually(lambda: blobs["trimmed"].count(cold.drive) == 2)
    evict(world, cold.platform)
    assert cold.save(write("plain.md", "- Has no stamp\n- Goes away\n"), key="first") == cold.first
    assert len(cold.texts("filler.md")) == 20
