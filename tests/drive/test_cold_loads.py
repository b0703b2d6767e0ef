"""A drive that is loaded from its snapshot's tip cache behaves like one that was loaded in full."""

import asyncio
import itertools
import random
import threading

import pytest

from memrepo_drive.snapshots.snapshot import SnapshotAttempt
from memrepo_notes.files.files import File
from memrepo_runtime.storage.stream import Stream
from tests.support.platform import eventually, forget, ok, remember, write
from tests.support.world import running


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("cold"), snapshot_records=2, max_open_drives=1) as world:
        yield world


def in_blob_store(world, work):
    return world.inspect(lambda js: work(Stream(js, "MEMREPO_SHELF_DRIVES")))


def with_long_history(world, platform, *changes):
    session, chance = platform.open(url="https://agents.example/s/1"), random.Random(1)
    first = session.save(write("plain.md", "- Has no stamp\n- Goes away\n"), key="first")
    session.save(forget(first["files"][0]["added"][1]["id"]))
    session.save(write("old.txt", " ".join(str(chance.random()) for _ in range(40_000))))
    session.save({"op": "delete", "path": "old.txt"}, *changes)

    def tip_caches():
        session.save(remember(f"Filler {chance.random()}", path="filler.md"))
        names = in_blob_store(world, lambda blobs: blobs.subjects(f"memrepo.shelf.drives.{session.drive}.*"))
        return [name for name in names if ".front-" in name]

    # The first may be from before the deletion.
    seen = set()
    eventually(lambda: seen.update(tip_caches()) or len(seen) > 4)
    return session, first


def evict(world, platform):
    def is_alone():
        platform.open(user="bob").save(remember("Something"))
        return world.drive_metric("open_drives") == 1

    eventually(is_alone)


def test_the_tip_is_read_without_the_history(world):
    with world.platform() as platform:
        session, _ = with_long_history(world, platform)
        revision = session.save(remember("The newest"))["revision"]
        evict(world, platform)
        names = in_blob_store(world, lambda blobs: blobs.subjects(f"memrepo.shelf.drives.{session.drive}.*"))
        segments = [name for name in names if ".segment-" in name]
        assert segments
        for name in segments:
            in_blob_store(world, lambda blobs, name=name: blobs.purge(name))
        again = platform.open()
        assert (again.revision, "The newest" in again.context) == (revision, True)
        assert again.read("plain.md")["entries"][0]["sources"] == ["https://agents.example/s/1"]


def test_a_session_starts_without_the_other_notes_which_come_when_they_are_asked_for(world):
    with world.platform() as platform:
        session, _ = with_long_history(world, platform, write("deep/large.txt", "word " * 10_000))
        session.save(remember("The newest"))
        evict(world, platform)
        before = world.drive_metric("load_seconds_count")
        again = platform.open()
        assert "The newest" in again.context
        assert "The newest" in again.read()["content"]
        assert world.drive_metric("load_seconds_count") - before == 1
        assert again.read("deep/large.txt")["content"] == "word " * 10_000
        assert (len(ok(again.get("/files"))["files"]), world.drive_metric("load_seconds_count") - before) == (4, 2)
        assert again.history(limit=1)
        assert (len(ok(again.get("/files"))["files"]), world.drive_metric("load_seconds_count") - before) == (4, 3)


def test_a_session_in_a_project_gets_its_note_from_a_drive_that_was_loaded_with_memory_alone(world):
    with world.platform() as platform:
        note = remember("Installs with bun", scope="project")
        revision = platform.open(project="web").save(note)["revision"]
        # With the project's link in it, MEMORY.md would not be loaded alone.
        platform.open().save(write("MEMORY.md", "# Memory\n"), base=revision)
        with_long_history(world, platform, write("deep/large.txt", "word " * 10_000))
        evict(world, platform)
        assert "Installs with bun" not in platform.open().context
        assert "projects/" not in platform.open().context
        assert "Installs with bun" in platform.open(project="web").context


def test_a_cold_start_leaves_out_the_description_of_a_project_that_is_linked_by_its_bare_name(world):
    with world.platform() as platform:
        session = platform.open(project="web")
        revision = session.save(remember("Is a shop"))["revision"]
        session.save(write("MEMORY.md", "# Memory\n\n## Index\n- [[web]]: Needs bun\n"), base=revision)
        with_long_history(world, platform, write("deep/large.txt", "word " * 10_000))
        evict(world, platform)
        assert "- [[web]]\n" in platform.open().context


@pytest.mark.parametrize("tip_cache", ["kept", "lost"])
def test_retries_stale_saves_and_history_work_after_a_cold_start(world, tip_cache, tmp_path):
    with world.platform() as platform:
        session, first = with_long_history(world, platform)
        evict(world, platform)
        for name in in_blob_store(world, lambda blobs: blobs.subjects(f"memrepo.shelf.drives.{session.drive}.*")):
            if tip_cache == "lost" and ".front-" in name:
                in_blob_store(world, lambda blobs, name=name: blobs.purge(name))
        assert {file["path"] for file in ok(session.get("/files"))["files"]} == {"MEMORY.md", "filler.md", "plain.md"}
        assert session.save(write("plain.md", "- Has no stamp\n- Goes away\n"), key="first") == first
        session.save(write("plain.md", "- Has no stamp\n- Goes away\n- New\n"), base=first["revision"])
        assert session.read("plain.md")["content"] == "- Has no stamp\n- New\n"
        assert ok(session.get("/history"))["cards"][-1]["revision"] == first["revision"]
        platform.clone(session.drive, tmp_path)


def test_a_drive_that_goes_idle_gets_a_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr("memrepo_drive.writer.snapshot_schedule._IDLE_SECONDS", 0.1)
    with running(tmp_path) as world, world.platform() as platform:
        session = platform.open()
        for number in range(20):
            session.save(remember(f"Entry {number}"))
        eventually(
            lambda: in_blob_store(world, lambda blobs: blobs.subjects(f"memrepo.shelf.drives.{session.drive}.*"))
        )
        assert len(session.read()["entries"]) == 20


def test_a_save_that_goes_back_to_an_older_version_while_a_snapshot_is_uploaded_is_there_after_a_cold_start(
    world, monkeypatch
):
    upload, begun, saved = SnapshotAttempt.upload, [], threading.Event()

    async def held_up(attempt, *arguments):
        if attempt.drive.id == session.drive and all(blob in attempt.objects.recent for blob in blobs):
            begun.append(attempt)
            await asyncio.to_thread(saved.wait, 30)
        await upload(attempt, *arguments)

    with world.platform() as platform:
        session, _ = with_long_history(world, platform)
        blobs = [File(content).id for content in (b"0", b"1")]
        monkeypatch.setattr(SnapshotAttempt, "upload", held_up)
        revision = None
        for turn in itertools.count():
            is_last = bool(begun)
            revision = session.save(write("toggled.txt", str(turn % 2)), base=revision)["revision"]
            if is_last and blobs[turn % 2] not in begun[0].tip_objects[-1].objects:
                break
        saved.set()
        evict(world, platform)
        assert session.read("toggled.txt")["content"] == str(turn % 2)


def test_a_cold_start_with_no_project_is_not_given_a_projects_description(world):
    with world.platform() as platform:
        session, _ = with_long_history(world, platform, write("deep/large.txt", "word " * 10_000))
        platform.open(project="api").save(remember("Installs with uv", description="Installs need uv"))
        evict(world, platform)
        context = platform.open().context
        assert ("[[projects/api]]" in context, "need uv" in context) == (True, False)
        assert "need uv" in session.read()["content"]
