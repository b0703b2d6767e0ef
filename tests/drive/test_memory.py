"""A large drive stays open beside its neighbours, and input past the limits is refused."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from prometheus_client import REGISTRY

from memrepo_drive.room import UNLIMITED
from memrepo_drive.snapshots import SnapshotAttempt
from memrepo_drive.writes import apply_write
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import parse
from scripts.bench.limits import notes_of
from scripts.launch import serving
from tests.drive.test_import import bundled, imported, importing
from tests.support.checkouts import Clone
from tests.support.platform import Platform, eventually, forget, refused, remember, write, zipped
from tests.support.world import running

# The default setting and a drive of 19 MiB, each at a 32nd of its size.
MEMORY_BYTES, DRIVE_BYTES = (256 << 20) // 32, (19 << 20) // 32


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("memory"), max_memory_bytes=MEMORY_BYTES, max_ledger_bytes=1_000_000) as world:
        yield world


@pytest.fixture
def platform(world):
    with world.platform() as platform:
        yield platform


def bullets(turn, count):
    return "".join(f"- Fact {turn}x{number}\n" for number in range(count))


def test_a_large_drive_is_not_loaded_again_after_a_neighbours_save(world, platform):
    large, small = platform.open(), platform.open(user="bob")
    for seed in range(5):
        large.save(write(f"{seed}.md", *notes_of(DRIVE_BYTES // 500, 100, seed).values()))
    loads = world.drive_metric("load_seconds_count")
    for number in range(3):
        small.save(remember(f"Runs build {number}"))
        large.save(remember(f"Runs build {number}"))
    assert world.drive_metric("load_seconds_count") == loads
    eventually(lambda: DRIVE_BYTES < world.drive_metric("memory_bytes") <= MEMORY_BYTES)


def test_a_large_write_closes_idle_drives_before_it_runs(world, platform, monkeypatch):
    for user in ("bob", "cy"):
        for name in "abcd":
            platform.open(user=user).save(write(f"{name}.txt", f"{name} " * 100_000))
    session, open_drives = platform.open(), []
    before = world.drive_metric("open_drives")
    monkeypatch.setattr(
        "memrepo_drive.writer.writer.apply_write",
        lambda *given: open_drives.append(world.drive_metric("open_drives")) or apply_write(*given),
    )
    session.save(write("small.txt", "word " * 100))
    session.save(write("large.txt", "word " * 200_000))
    assert open_drives[-1] < open_drives[0] == before


def test_14_mib_of_short_bullets_are_refused_without_being_parsed(platform, monkeypatch):
    session, sizes = platform.open(), [0]
    monkeypatch.setattr("memrepo_notes.files.files.parse", lambda *given: sizes.append(len(given[0])) or parse(*given))
    notes = {f"{number}.md": "- Likes it\n" * 95_000 for number in range(14)}
    limit = f"over {Limits().drive_lines:,} lines"
    assert limit in refused(importing(session, zipped(notes)), 413, "too_large")["detail"]
    first = [write(path, notes[path]) for path in list(notes)[:6]]
    assert limit in refused(session.saving(*first), 413, "too_large")["detail"]
    assert (max(sizes) < 100, session.paths()) == (True, ["MEMORY.md"])


def test_large_writes_take_turns_and_hold_up_no_small_request(world, platform, monkeypatch):
    running, go_on, large = [], threading.Event(), write("large.md", "Text\n" * 40_000)

    def held_up(drive, *given):
        if drive.repository.room is UNLIMITED:
            running.append(drive.id)
            assert go_on.wait(30)
        return apply_write(drive, *given)

    monkeypatch.setattr("memrepo_drive.writer.writer.apply_write", held_up)
    with world.platform() as second, world.platform() as third, ThreadPoolExecutor() as pool:
        first, waiting, quiet = platform.open(), second.open(), third.open()
        saves = [pool.submit(first.save, large)]
        eventually(lambda: running)
        saves.append(pool.submit(waiting.save, large))
        eventually(
            lambda: REGISTRY.get_sample_value("memrepo_fair_waiting", {"queue": "requests that need much memory"})
        )
        waiting.save(remember("Likes tea"))
        for lines in (10, 5_000):
            assert importing(quiet, zipped({f"{lines}.md": "Text\n" * lines})).status_code == 200
        assert running == [first.drive]
        go_on.set()
        assert all(save.result()["changed"] for save in saves)
        assert waiting.paths() == ["MEMORY.md", "large.md"]


def test_a_drive_whose_save_records_are_over_their_limit_takes_only_small_additions(world, platform):
    session = platform.open()
    notes = [bullets(turn, 300) for turn in (1, 2)]
    session.save(write("large.md", bullets(0, 12_000)), write("a.md", notes[0]))
    assert "MAX_LEDGER_BYTES" in refused(session.saving(write("b.md", notes[1])), 413, "too_large")["detail"]
    refused(importing(session, zipped({"b.md": notes[1]})), 413, "too_large")
    session.save(remember("Likes tea"), {"op": "delete", "path": "large.md"})
    session.erase(text="tea")
    assert session.paths() == ["MEMORY.md", "a.md"]


@pytest.mark.processes
def test_a_push_that_is_refused_for_its_save_records_is_not_taken_for_applied_when_it_comes_again(tmp_path):
    with serving(tmp_path, {"MEMREPO_MAX_LEDGER_BYTES": "20000"}) as server, Platform(server.url) as platform:
        session = platform.open()
        session.save(write("a.md", bullets(1, 300)))
        clone = Clone(session, tmp_path).write("b.md", bullets(2, 300)).commit()
        for _ in range(2):
            assert "MAX_LEDGER_BYTES" in clone.push(fails=True)


def test_small_writes_cannot_grow_a_drives_save_records_without_end(world, platform, monkeypatch):
    monkeypatch.setattr(world.settings_of("drive"), "max_ledger_bytes", 50_000)
    session, other = platform.open(url="s://thread"), platform.open(url="s://thread")
    session.save(remember("Likes tea"), remember("Likes jam"))
    answers = [session.saving(write("a.md", bullets(turn, 60)), base=session.tip()) for turn in range(20)]
    assert answers[2].status_code == 200
    for answer in (answers[-1], other.saving(remember("Likes tea")), other.saving(remember("Likes figs"))):
        assert "MAX_LEDGER_BYTES" in refused(answer, 413, "too_large")["detail"]
    session.save(forget(session.id_of("Likes tea")), {"op": "delete", "path": "a.md"})
    assert session.texts() == ["Likes jam"]
    session.erase(all=True)
    session.save(remember("Likes figs"))


def test_a_drive_keeps_only_so_many_receipts_and_takes_saves_again_once_they_expire(world, platform, monkeypatch):
    monkeypatch.setattr(world.settings_of("drive"), "max_ledger_bytes", 1_000)
    session = platform.open()
    first = session.save(remember("Likes tea"), key="first")
    answers = [session.saving(write(f"{number}.txt", "text")) for number in range(10)]
    refused(answers[-1], 429, "busy")
    assert session.save(remember("Likes tea"), key="first") == first
    session.save(forget(session.id_of("Likes tea")))
    world.now += 2 * 3_600
    session.save(remember("Likes figs"))


def test_a_history_is_replayed_only_until_its_save_records_reach_their_limit(world, platform, tmp_path, monkeypatch):
    monkeypatch.setattr(world.settings_of("drive"), "max_ledger_bytes", 50_000)
    session, versions = platform.open(), [{"a.md": bullets(turn % 2, 60)} for turn in range(9)]
    imported(session, bundled(tmp_path, *versions, {"b.md": "- Last\n"}))
    summaries = [card["summary"] for card in session.history()]
    assert {"Version 0", "Version 1", "Version 8", "Version 9"}.difference(summaries) == {"Version 8"}
    assert (session.read("a.md")["content"], session.texts("b.md")) == (bullets(0, 60), ["Last"])


def test_writes_that_outrun_a_snapshot_wait_for_it_and_reads_do_not(platform, monkeypatch):
    session, go_on, upload = platform.open(), threading.Event(), SnapshotAttempt.upload

    async def held_up(*given):
        await asyncio.to_thread(go_on.wait, 30)
        await upload(*given)

    monkeypatch.setattr(SnapshotAttempt, "upload", held_up)
    monkeypatch.setattr("memrepo_drive.snapshots.snapshot._MAX_RECENT_BYTES", 10_000)
    monkeypatch.setattr("memrepo_drive.writer.pool._MAX_UNPACKED_BYTES", 20_000)
    session.save(write("a.txt", "word " * 5_000))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(session.save, remember("Likes tea"))
        assert (wait([waiting], 0.5).done, session.texts()) == (set(), [])
        go_on.set()
        assert waiting.result()["changed"]
