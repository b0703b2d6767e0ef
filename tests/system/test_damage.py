"""Damage to NATS's real files, and a disk that fills: each is reported, never served, and can be repaired."""

import asyncio
import itertools
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import nats
import pytest

from memrepo_cli.host import nats_server
from memrepo_contracts import ids
from memrepo_drive.log import Log, number_of, stream_of, subject_of
from memrepo_drive.snapshots import SnapshotAttempt, snapshot
from memrepo_runtime.storage import Stores, Stream
from scripts.faults import disks
from scripts.faults.hosts import is_oldest_nats
from scripts.launch import COMMAND, serving
from tests.drive.test_import import imported
from tests.support.cluster import Cluster, memrepo, metric
from tests.support.platform import Platform, eventually, ok, refused, remember, said, write, zipped
from tests.support.transcripts import stored_texts

pytestmark = pytest.mark.processes

ORG, POLICY, BLOBS = "acme", "KV_memrepo-policy", "MEMREPO_SHELF_DRIVES"
FIVE = [f"Lesson {number}" for number in range(5)]


def users(count):
    """Return users whose logs are in different streams, so that damage to one file reaches one of them."""
    names = {}
    for name in map("user-{}".format, range(100)):
        names.setdefault(number_of(ids.drive_of(ORG, name)), name)
    return list(names.values())[:count]


def neighbour_of(user):
    stream = stream_of(ids.drive_of(ORG, user))
    return next(name for name in map(str, itertools.count()) if stream_of(ids.drive_of(ORG, name)) == stream)


def records(folder, user):
    drive = ids.drive_of(ORG, user)
    return disks.places(folder, stream_of(drive), subject_of(drive))


def switch_of(user):
    return "member.{}.{}".format(*ids.split_drive(ids.drive_of(ORG, user)))


def teach(platform, user, texts=FIVE):
    session = platform.open(user=user)
    return [session.save(remember(text))["revision"] for text in texts]


def is_refused_as_damaged(platform, user):
    return "is damaged" in refused(platform.opening(user=user), 503, "unavailable")["detail"]


def part_of(printed, user):
    """Return what the repair printed about a user's drive."""
    (part,) = (it for it in printed.replace("\n ", " ").splitlines() if ids.drive_of(ORG, user) in it)
    return " ".join(part.split())


@contextmanager
def served(folder, **settings):
    given = {f"MEMREPO_{name.upper()}": str(value) for name, value in settings.items()}
    with serving(folder, given) as process, Platform(process.url) as platform:
        platform.org, platform.process = ORG, process
        yield platform


def test_a_flipped_bit_or_a_shortened_file_is_reported_everywhere_and_repaired_from_what_is_left(tmp_path):
    files, data = tmp_path / "data/nats", ("--data-dir", tmp_path / "data")
    newest, middle, shortened, gone, whole = everyone = users(5)
    with served(tmp_path) as platform:
        revisions = {user: teach(platform, user) for user in everyone}
    disks.flip(records(files, newest)[-1])
    disks.flip(records(files, middle)[-2])
    disks.shorten(records(files, shortened)[-3])
    records(files, gone)[0].file.unlink()

    with served(tmp_path) as platform:
        for user in (newest, middle, shortened, gone):
            assert is_refused_as_damaged(platform, user)
            drive = ids.drive_of(ORG, user)
            refused(
                platform.call("POST", f"/drives/{drive}/changes", {"changes": [remember("New")]}), 503, "unavailable"
            )
        assert platform.open(user=whole).texts() == FIVE
        eventually(lambda: metric(platform.process, "memrepo_policy_damaged") == 4)
        diagnosis, failure = memrepo("doctor", *data, status=1), memrepo("backup", tmp_path / "b", *data, status=1)
        assert [user for user in everyone if ids.drive_of(ORG, user) not in diagnosis] == [whole]
        assert "lacks 4 drives" in failure

        assert "--accept-loss" in memrepo("repair", *data, status=1)
        assert is_refused_as_damaged(platform, newest)
        printed = memrepo("repair", "--accept-loss", *data)
        for user, kept in ((newest, 4), (middle, 3), (shortened, 2), (gone, 0)):
            assert platform.open(user=user).texts() == FIVE[:kept]
            told = part_of(printed, user).partition("Events tell of")[2]
            assert [it for it in revisions[user] if it in told] == revisions[user][kept:]
            teach(platform, user, ["After the repair"])
            platform.clone(ids.drive_of(ORG, user), tmp_path)
        assert "fault" not in memrepo("doctor", *data)
    assert "stored data is damaged" in platform.process.log.read_text()
    with served(tmp_path) as platform:
        assert platform.open(user=shortened).texts() == [*FIVE[:2], "After the repair"]


def test_what_nats_drops_silently_after_a_crash_is_noticed_even_once_its_sequences_are_used_again(cluster):
    async def heads(js):
        return await Log(js, None).heads.of(subject_of(drive))

    drive, (node,) = ids.drive_of(ORG, "ada"), cluster.nodes
    gateway, _, instance = cluster.start_all()
    with Platform(gateway.url) as platform:
        platform.org = ORG
        *_, tip = teach(platform, "ada")
        eventually(lambda: cluster.inspect(heads).revision == tip)
        instance.stop()
        node.kill()
        disks.flip(records(node.folder, "ada")[-3])
        node.start()
        cluster.start("drive").wait_until_ready()
        gateway.wait_until_ready()
        *_, other = teach(platform, neighbour_of("ada"))
        assert is_refused_as_damaged(platform, "ada")
        memrepo("repair", drive, "--accept-loss", settings=cluster.environment())
        assert platform.open().texts() == FIVE[:2]

    async def published(js):
        return b"".join([it.data async for it in Stream(js, "MEMREPO_EVENTS").after(0, "memrepo.feed.drive")])

    eventually(lambda: other.encode() in cluster.inspect(published))


def test_a_damaged_snapshot_or_key_is_repaired_from_a_backup_unless_that_would_undo_an_erasure(tmp_path):
    files, data = tmp_path / "data/nats", ("--data-dir", tmp_path / "data")
    segment, naming, key, erased = everyone = users(4)

    def segments(user):
        return disks.places(files, BLOBS, f"memrepo.shelf.drives.{ids.drive_of(ORG, user)}.segment")

    with served(tmp_path, snapshot_records=5) as platform:
        for user in everyone:
            teach(platform, user)
            eventually(lambda: segments(user) and len(records(files, user)) == 7)  # noqa: B023
        memrepo("backup", tmp_path / "b", *data)
        teach(platform, segment, ["After the backup"])
        platform.open(user=erased).erase(text="Lesson 3")
    disks.flip(segments(segment)[-1])
    disks.flip(segments(erased)[-1])
    disks.flip(records(files, naming)[-1])
    disks.flip(
        disks.places(files, "MEMREPO_KEYS", f"memrepo.keys.{ids.split_drive(ids.drive_of(ORG, key))[1]}.notes")[-1]
    )

    with served(tmp_path) as platform:
        assert all(is_refused_as_damaged(platform, user) for user in everyone)
        assert "Nothing was lost" in memrepo("repair", ids.drive_of(ORG, naming), *data)
        printed = memrepo("repair", "--backup", tmp_path / "b", *data, status=1)
        assert platform.open(user=segment).texts() == [*FIVE, "After the backup"]
        assert platform.open(user=naming).texts() == platform.open(user=key).texts() == FIVE
        assert part_of(printed, erased).startswith("would lose")
        assert "The backup is not used" in part_of(printed, erased)
        memrepo("repair", "--backup", tmp_path / "b", "--accept-loss", *data)
        assert platform.open(user=erased).texts() == []


@pytest.mark.parametrize("harm", [disks.flip, disks.shorten])
def test_a_damaged_switch_is_not_on_and_comes_back_off(tmp_path, harm):
    files, data = tmp_path / "data/nats", ("--data-dir", tmp_path / "data")
    with served(tmp_path) as platform:
        teach(platform, "bob")
        teach(platform, "ada")
        before = len(disks.places(files, POLICY, f"$KV.memrepo-policy.{switch_of('ada')}"))
        ok(platform.switch({"personal": False}, "ada"))
    values = disks.places(files, POLICY, f"$KV.memrepo-policy.{switch_of('ada')}")
    # Cutting the file before the change brings the value from before it back, which says "on".
    harm(values[-1] if harm is disks.flip else values[before])

    with served(tmp_path) as platform:
        assert is_refused_as_damaged(platform, "ada")
        assert platform.open(user="bob").texts() == FIVE
        assert f"fault   switches      {switch_of('ada')}" in memrepo("doctor", *data, status=1)
        assert "No backup was made" in memrepo("backup", tmp_path / "b", *data, status=1)
        assert "comes back off" in memrepo("repair", "--accept-loss", *data)
        assert platform.open(user="ada").reason == "user_off"
        ok(platform.switch({"personal": True}, "ada"))
        assert platform.open(user="ada").texts() == FIVE


def test_a_lost_journal_or_fingerprint_is_not_taken_for_none_and_a_backup_notices_an_unreadable_message(tmp_path):
    files, data = tmp_path / "data/nats", ("--data-dir", tmp_path / "data")
    drive, late = ids.drive_of(ORG, "ada"), said("user", "I live at 12 Elm Street.")
    with served(tmp_path) as platform:
        session = platform.open(user="ada", external_id="chat")
        session.save(remember("Lives at 12 Elm Street"))
        session.erase(text="12 Elm Street")
        session.tell(said("user", "Remember that I use tabs."))
        session.dream()
        platform.open(user="bob").tell(said("user", "Hello."))
    disks.flip(disks.places(files, "KV_memrepo-dreams", f"$KV.memrepo-dreams.{drive}")[-1])
    disks.shorten(disks.places(files, "KV_memrepo-usage", f"$KV.memrepo-usage.{drive}")[0])
    disks.flip(disks.places(files, "MEMREPO_TRANSCRIPTS", f"memrepo.transcripts.{ids.drive_of(ORG, 'bob')}")[-1])

    with served(tmp_path) as platform:
        session = platform.open(user="ada", external_id="chat")
        for answer in (session.telling(late), platform.call("GET", f"/drives/{drive}/dreams")):
            assert "is damaged" in refused(answer, 503, "unavailable")["detail"]
        assert f"dreams.{drive}, fingerprints.{drive}" in " ".join(memrepo("doctor", *data, status=1).split())
        assert "No backup was made" in memrepo("backup", tmp_path / "b", *data, status=1)
        assert "would lose" in memrepo("repair", f"dreams.{drive}", *data, status=1)
        memrepo("repair", "--accept-loss", *data)
        assert ok(session.telling(late), 202)["dropped"] == 1
        platform.open(user="ada").tell(said("user", "Remember that I use Vim."))
        assert session.dream()["status"] == "applied"
        assert "fault" not in memrepo("doctor", *data)
        assert "messages of MEMREPO_TRANSCRIPTS that" in memrepo("backup", tmp_path / "b", *data, status=1)


def test_a_lost_page_of_fingerprints_is_reported_and_repaired_and_a_backup_has_the_pages(tmp_path):
    files, data = tmp_path / "data/nats", ("--data-dir", tmp_path / "data")
    drive, late = ids.drive_of(ORG, "ada"), said("user", "Hello.\nWalked route rf today")
    with served(tmp_path) as platform:
        session = platform.open(user="ada", external_id="chat")
        log = "".join(f"- Walked route r{number:x} today\n" for number in range(6_000))
        session.save(write("log.md", log), base=session.revision)
        session.erase(path="log.md")
        memrepo("backup", tmp_path / "b", *data)
    memrepo("restore", tmp_path / "b", "--data-dir", tmp_path / "restored/data")
    with served(tmp_path / "restored") as platform:
        platform.open(user="ada", external_id="chat").tell(late)
        assert stored_texts(platform, "user") == ["Hello.\n"]
    disks.flip(disks.places(files, "KV_memrepo-usage", f"$KV.memrepo-usage.page.0.{drive}")[-1])

    with served(tmp_path) as platform:
        session, name = platform.open(user="ada", external_id="chat"), f"fingerprints.page.0.{drive}"
        assert "is damaged" in refused(session.telling(late), 503, "unavailable")["detail"]
        assert platform.open(user="ada").tell("Good morning.") == 1
        assert name in memrepo("doctor", *data, status=1)
        assert "would lose" in memrepo("repair", name, *data, status=1)
        memrepo("repair", "--accept-loss", *data)
        assert ok(session.telling(late), 202)["dropped"] == 1
        assert "fault" not in memrepo("doctor", *data)


def test_a_teams_lost_fingerprints_keep_out_late_messages_and_their_pages_still_screen_imports(tmp_path):
    with served(tmp_path) as platform:
        platform.team("crew", ada="write")
        crew = platform.open(user="ada", external_id="chat", teams=["crew"]).on("crew")
        log = "".join(f"- Walked route r{number:x} today\n" for number in range(6_000))
        crew.save(remember("The boat is called Zorblatt"), write("log.md", log), base=crew.tip())
        crew.erase(text="Zorblatt")
        crew.erase(path="log.md")
    disks.flip(disks.places(tmp_path / "data/nats", "KV_memrepo-usage", f"$KV.memrepo-usage.{crew.drive}")[-1])

    with served(tmp_path) as platform:
        assert "An import can bring" in memrepo("repair", "--accept-loss", "--data-dir", tmp_path / "data")
        session = platform.open(user="ada", external_id="chat", teams=["crew"])
        assert ok(session.telling("Walked route r176f today"), 202)["dropped"] == 1
        imported(crew := session.on("crew"), zipped({"a.md": "- Sails Zorblatt\n- Likes tea\n"}))
        assert crew.texts("a.md") == ["Likes tea"]


def test_a_repair_moves_the_neighbours_out_of_a_file_that_nats_would_cut_short_at_its_next_crash(cluster):
    def restart(harm=lambda: None, stop=subprocess.Popen.terminate):
        for process in cluster.processes:
            process.stop()
        stop(node.child)
        node.child.wait()
        harm()
        node.start()
        platform.http.base_url = cluster.start_all()[0].url

    def harm():
        disks.flip(records(node.folder, "ada")[-1])
        disks.flip(disks.places(node.folder, POLICY, f"$KV.memrepo-policy.{switch_of('bob')}")[-1])

    (node,) = cluster.nodes
    with Platform(cluster.start_all()[0].url) as platform:
        platform.org = ORG
        for user in ("ada", "bob", neighbour_of("ada")):
            teach(platform, user)
        restart(harm)
        memrepo("repair", "--accept-loss", settings=cluster.environment())
        teach(platform, "ada", ["After the repair"])
        restart(stop=subprocess.Popen.kill)
        assert platform.open(user="ada").texts() == [*FIVE[:4], "After the repair"]
        assert platform.open(user=neighbour_of("ada")).texts() == FIVE
        assert platform.open(user="bob").reason == "user_off"


def test_nothing_is_removed_for_a_snapshot_whose_segment_cannot_be_read_back(cluster, tmp_path):
    async def snapshot_and_clean_up(js, *, is_lost):
        log = await Log.open(Stores(js, 1))
        attempt = SnapshotAttempt.of(await snapshot.load(log, tmp_path, drive, 0))
        await attempt.upload(log, 0)
        await log.append(drive, *attempt.drive.next_record(attempt.snapshot))
        if is_lost:
            await log.blobs.delete(attempt.snapshot.segments[-1])
        await attempt.clean_up(log, SimpleNamespace(wait_until_published=lambda _, end: asyncio.sleep(0, end)))
        return len([it async for it in Stream(js, stream_of(drive)).after(0, subject_of(drive))])

    with Platform(cluster.start_all()[0].url) as platform:
        platform.org = ORG
        for user, is_lost, left in (("bob", False, 1), ("ada", True, 7)):
            *_, tip = teach(platform, user)
            drive = ids.drive_of(ORG, user)
            assert cluster.inspect(partial(snapshot_and_clean_up, is_lost=is_lost)) == left
        assert f"at revision {tip}" in memrepo("repair", drive, "--accept-loss", settings=cluster.environment())


async def lead(js, stream):
    """Have any other leader step down, and return whether the first server leads the stream."""
    if (leader := (await js.stream_info(stream)).cluster.leader) not in ("n0", None):
        await js.step_down(stream)
        await asyncio.sleep(0.5)
    return leader == "n0"


def test_a_leader_whose_log_ends_early_is_replaced_and_the_other_replicas_are_not_padded(tmp_path):
    stream = stream_of(ids.drive_of(ORG, "ada"))
    with Cluster(tmp_path, 3) as cluster:
        node = cluster.nodes[0]
        started = [cluster.start(name) for name in ("session-gateway", "policy", "drive")]
        gateway, _, instance = (process.wait_until_ready(120) for process in started)

        def info():
            return cluster.inspect(lambda js: js.stream_info(stream))

        with Platform(gateway.url) as platform:
            platform.org = ORG
            teach(platform, "ada")
            node.child.terminate()
            node.child.wait()
            disks.shorten(records(node.folder, "ada")[-3])
            eventually(lambda: info().cluster.leader not in ("n0", None), 60)
            node.start()
            node.join()
            teach(platform, "ada", ["Likes tea", "Likes coffee"])
            eventually(lambda: sum(day["saves"] for day in platform.usage()["days"]) == len(FIVE) + 2, 60)
        instance.stop()
        end = info().state.last_seq
        eventually(lambda: cluster.inspect(lambda js: lead(js, stream)), 90)
        # On NATS 2.10 each replica checks the fence itself, so one that has lost a record refuses all that follow it.
        is_short = info().state.last_seq < end
        assert is_short == is_oldest_nats()
        cluster.start("drive").wait_until_ready(120)
        last = eventually(lambda: (found := info()).state.last_seq >= end and found, 60)
        assert (last.cluster.leader != "n0", last.state.last_seq) == (is_short, end)


def test_with_one_damaged_replica_of_three_the_whole_drive_and_the_right_switch_are_served(tmp_path):
    flipped, shortened = users(2)
    with Cluster(tmp_path, 3) as cluster:
        node, settings = cluster.nodes[0], cluster.environment()
        started = [cluster.start(name) for name in ("session-gateway", "policy", "drive")]
        gateway, _, instance = (process.wait_until_ready(120) for process in started)
        with Platform(gateway.url) as platform:
            platform.org = ORG
            for user in (flipped, shortened, "off"):
                teach(platform, user, FIVE if user != "off" else [])
            ok(platform.switch({"personal": False}, "off"))
            instance.stop()
            node.child.terminate()
            node.child.wait()
            disks.flip(records(node.folder, flipped)[-1])
            disks.shorten(records(node.folder, shortened)[-3])
            disks.flip(disks.places(node.folder, POLICY, f"$KV.memrepo-policy.{switch_of('off')}")[-1])
            node.start()
            node.join()
            cluster.start("drive").wait_until_ready(120)
            for user in (flipped, shortened):
                stream = stream_of(ids.drive_of(ORG, user))
                eventually(lambda: cluster.inspect(lambda js: lead(js, stream)), 90)  # noqa: B023
                assert platform.open(user=user).texts() == FIVE
            eventually(lambda: cluster.inspect(lambda js: lead(js, POLICY)), 90)
            assert platform.open(user="off").reason == "user_off"

            assert "n0: a replica is damaged" in memrepo("doctor", settings=settings, status=1)
            assert "Nothing was lost" in part_of(memrepo("repair", settings=settings), flipped)
            assert "is damaged" not in memrepo("doctor", settings=settings, status=1)
            teach(platform, flipped, ["After the repair"])


def test_a_full_store_is_named_in_the_answer_the_log_the_metrics_and_the_doctor(cluster):
    (node,) = cluster.nodes
    gateway, _, instance = cluster.start_all()
    config = node.folder / "nats.conf"

    def restart(text):
        node.kill()
        config.write_text(text)
        node.start()

    with Platform(gateway.url) as platform:
        session, roomy = platform.open(), config.read_text()
        session.save(write("large.txt", os.urandom(100_000).hex()))
        restart(roomy.replace("sync_interval", "max_file_store: 100000, sync_interval"))
        eventually(lambda: "The store is full" in session.saving(remember("No room")).text)
        eventually(lambda: session.get("/files").status_code == 503)
        for answer in (session.saving(remember("No room")), session.get("/files"), platform.opening(user="new")):
            assert "The store is full" in refused(answer, 503, "unavailable")["detail"]
        assert "The store is full" in instance.log.read_text()
        eventually(lambda: metric(instance, "memrepo_drive_nats_full") == 1)
        assert "fault   storage       The store is full" in memrepo("doctor", settings=cluster.environment(), status=1)
        restart(roomy)
        eventually(lambda: session.saving(remember("Room again")).status_code == 200)


@pytest.mark.skipif(sys.platform != "linux", reason="It mounts a small disk in a namespace of its own.")
def test_serve_starts_again_and_saves_with_its_data_at_over_half_of_its_disk(tmp_path):
    async def fill():
        async with await nats.connect(nats_server.settings_in(disk / "data/nats")["nats_url"]) as client:
            await client.jetstream().add_stream(name="BALLAST")
            for _ in range(70):
                await client.jetstream().publish("BALLAST", bytes(500_000))

    (tmp_path / "disk").mkdir()
    mount = f"mount -t tmpfs -o size=64m none '{tmp_path}/disk' && echo mounted && exec cat"
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount]
    with subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        disk = Path(f"/proc/{holder.pid}/root{tmp_path}/disk")
        command = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", *COMMAND]
        for round_ in ("first", "second"):
            with serving(tmp_path / "disk", command=command) as process, Platform(process.url) as platform:
                platform.org = ORG
                teach(platform, "ada", [f"The {round_} start"])
                if round_ == "first":
                    asyncio.run(fill())
        assert shutil.disk_usage(disk).used > shutil.disk_usage(disk).total / 2
