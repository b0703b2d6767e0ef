"""`memrepo run`: the services apart, in several copies."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import httpx

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive.log import blob_names, log
from memrepo_drive.log.records import decode_record
from memrepo_runtime.storage.stores import Stores
from tests.support.cluster import metric
from tests.support.platform import Platform, eventually, forget, git, ok, refused, remember, write


def held(process):
    return metric(process, "memrepo_drive_partitions")


def probe(process, path):
    return httpx.get(process.url + path, trust_env=False).status_code


def blob_store(js):
    return Stores(js, 1).blob_store(blob_names.STORE)


def test_partitions_move_when_a_copy_joins_is_paused_stops_or_dies(cluster, tmp_path):
    gateway, _, first = cluster.start_all(request_timeout_seconds=30)
    with Platform(gateway.url) as platform, ThreadPoolExecutor(8) as pool:
        sessions = [platform.open(user=str(number)) for number in range(16)]
        lessons = []

        def everyone_learns(text):
            lessons.append(text)
            list(pool.map(lambda session: session.save(remember(text)), sessions))
            assert all(session.texts() == lessons for session in sessions)

        everyone_learns("Alone")
        second = cluster.start("drive").wait_until_ready()
        everyone_learns("Joining")
        eventually(lambda: held(first) == held(second) == PARTITIONS / 2)

        first.child.send_signal(signal.SIGSTOP)
        list(pool.map(lambda session: session.save(forget(session.id_of("Alone"))), sessions))
        lessons.remove("Alone")
        first.child.send_signal(signal.SIGCONT)
        assert all(session.texts() == lessons for session in sessions)
        eventually(lambda: held(first) == held(second) == PARTITIONS / 2)
        everyone_learns("Back")

        assert second.stop() == 0
        everyone_learns("Drained")
        first.child.kill()
        cluster.start("drive")
        everyone_learns("Replaced")
        assert git(platform.clone(sessions[0].drive, tmp_path), "rev-list", "--count", "main") == "7\n"


def test_the_fence_keeps_saves_whole_when_two_copies_hold_the_same_lease(cluster, tmp_path):
    gateway, _, first = cluster.start_all(instance="twin", snapshot_records=4)
    second = cluster.start("drive", instance="twin", snapshot_records=4).wait_until_ready()
    assert held(first) == held(second) == PARTITIONS
    with Platform(gateway.url) as platform, ThreadPoolExecutor(6) as pool:
        session = platform.open()

        def save(number):
            return eventually(
                lambda: (
                    (answer := session.saving(remember(f"Lesson {number}"), key=str(number))).status_code == 200
                    and answer.json()
                )
            )

        cards = list(pool.map(save, range(40)))
        assert "Fenced" in first.log.read_text() + second.log.read_text()
        first.stop(), second.stop()
        cluster.start("drive").wait_until_ready()
        assert sorted(session.texts()) == sorted(f"Lesson {number}" for number in range(40))
        assert {card["revision"] for card in cards} == set(
            git(platform.clone(session.drive, tmp_path), "rev-list", "main").split()[:-1]
        )


def test_gateways_agree_and_nothing_is_served_without_policy(cluster):
    dreaming, other = cluster.start("dreaming"), cluster.start("session-gateway")
    gateway, policy, drive = cluster.start_all()
    for process in (gateway, policy, drive, dreaming.wait_until_ready(), other.wait_until_ready()):
        assert [probe(process, path) for path in ("/healthz", "/readyz", "/metrics")] == [200] * 3
    with Platform(gateway.url) as platform, Platform(other.url) as elsewhere:
        session, ended = platform.open(), platform.open()
        ended.save(remember("One"))
        ok(elsewhere.call("POST", f"/sessions/{ended.session}/end"), 204)
        eventually(lambda: ended.get("/files").status_code == 401)

        policy.stop()
        eventually(lambda: session.get("/files").status_code != 200)
        response = session.saving(remember("Two"))
        assert "policy" in refused(response, 503, "unavailable")["detail"]
        assert response.headers["Retry-After"]
        assert (probe(gateway, "/healthz"), probe(gateway, "/readyz")) == (200, 503)
        cluster.start("policy")
        gateway.wait_until_ready()
        assert session.texts() == ["One"]


def test_snapshots_trim_the_log_and_a_drive_with_a_missing_part_is_not_served(cluster, tmp_path):
    gateway, _, drive = cluster.start_all(snapshot_records=2, max_open_drives=2, request_timeout_seconds=4)
    with Platform(gateway.url) as platform:
        session = platform.open()
        cards = [session.save(write("large.txt", "".join(f"{n}\n" for n in range(140_000))))]
        cards += [session.save(remember(f"Lesson {number}"), key=str(number)) for number in range(60)]

        async def stored(js):
            info = await js.stream_info(log.stream_of(session.drive), subjects_filter=log.subject_of(session.drive))
            names = await (await blob_store(js)).names(session.drive)
            tip_caches = [name for name in names if ".front-" in name]
            return sum(info.state.subjects.values()), [name for name in names if name not in tip_caches], tip_caches

        def close_it():
            for number in range(3):
                platform.open(user=f"other-{number}")
            eventually(lambda: metric(drive, "memrepo_drive_cache_bytes") == 0 or not platform.open(user="other-0"))
            assert metric(drive, "memrepo_drive_open_drives") == 2

        eventually(lambda: cluster.inspect(stored)[0] <= 3)
        close_it()
        assert not list(tmp_path.glob("drive-*/cache/*/*"))
        names = eventually(lambda: (names := cluster.inspect(stored)[1]) and len(names) <= 8 and names)
        assert all(".segment-" in name for name in names)
        eventually(lambda: len(cluster.inspect(stored)[2]) == 1)
        assert session.history()[:-1] == cards[:0:-1]
        assert session.save(remember("Lesson 0"), key="0") == cards[1]
        assert git(platform.clone(session.drive, tmp_path), "rev-list", "--count", "main") == "62\n"

        async def lose_one(js):
            await (await blob_store(js)).delete(names[0])

        close_it()
        cluster.inspect(lose_one)
        refused(session.get("/files"), 503, "unavailable")
        refused(session.saving(remember("More")), 503, "unavailable")


def test_a_record_is_as_large_as_its_change_and_saves_share_appends(cluster):
    gateway, _, drive = cluster.start_all()
    with Platform(gateway.url) as platform, ThreadPoolExecutor(32) as pool:
        session = platform.open()

        async def last_record(js):
            return (await js.get_last_msg(log.stream_of(session.drive), log.subject_of(session.drive))).data

        sizes = []
        for count in (100, 900):
            session.save(*(remember(f"Filler{count}x{number}", path="a.md") for number in range(count)))
            session.save(remember(f"Measured{count}", path="a.md"))
            sizes.append(len(cluster.inspect(last_record)))
        assert sizes[1] < 1.1 * sizes[0]
        record, pieces = decode_record(cluster.inspect(last_record))
        assert (record.format, record.tip, len(record.receipts), len(pieces)) == (1, session.tip(), 1, 3)

        appends = metric(drive, "memrepo_drive_append_seconds_count")
        drive.child.send_signal(signal.SIGSTOP)
        saves = [pool.submit(session.save, remember(f"Queued{number}")) for number in range(32)]
        eventually(lambda: sum(save.running() for save in saves) == 32)
        ok(platform.call("GET", f"/orgs/{platform.org}"))
        drive.child.send_signal(signal.SIGCONT)
        assert len({save.result()["revision"] for save in saves}) == 32
        assert metric(drive, "memrepo_drive_append_seconds_count") - appends < 32


def test_a_switch_that_a_paused_copy_handles_late_undoes_no_later_change(cluster):
    paused = cluster.start("policy")
    gateway, *_ = cluster.start_all(request_timeout_seconds=40)
    paused.wait_until_ready()
    users = [str(number) for number in range(12)]
    with Platform(gateway.url) as platform, ThreadPoolExecutor(len(users)) as pool:

        def switch_all(personal):
            list(pool.map(lambda user: ok(platform.switch({"personal": personal}, user)), users))

        switch_all(False)
        handled = metric(paused, "memrepo_policy_bus_request_seconds_count")
        paused.child.send_signal(signal.SIGSTOP)
        switch_all(True)
        switch_all(False)
        paused.child.send_signal(signal.SIGCONT)
        eventually(lambda: metric(paused, "memrepo_policy_bus_request_seconds_count") > handled + 4)
        assert {platform.open(user=user).reason for user in users} == {"user_off"}


def test_a_request_that_waits_outlives_neither_its_session_nor_a_doubt(cluster):
    gateway, _, drive = cluster.start_all()
    with Platform(gateway.url) as platform, ThreadPoolExecutor(2) as pool:
        ending, doubted = platform.open(), platform.open(user="bob")
        drive.child.send_signal(signal.SIGSTOP)
        read, save = pool.submit(ending.get, "/files/MEMORY.md"), pool.submit(doubted.saving, remember("Maybe"))
        time.sleep(0.5)
        ok(platform.call("POST", f"/sessions/{ending.session}/end"), 204)
        ok(platform.switch({"personal": False}, "bob"))
        drive.child.kill()
        cluster.start("drive")
        assert read.result().status_code in (401, 503)
        # The first copy might have made this save, so a 4xx, which says that nothing changed, would be a guess.
        refused(save.result(), 503, "unavailable")
        refused(doubted.saving(remember("Maybe")), 403, "memory_off")


def test_a_snapshot_removes_what_a_crash_left_behind(cluster):
    gateway, *_ = cluster.start_all(snapshot_records=2)
    with Platform(gateway.url) as platform:
        session = platform.open()
        orphan = blob_names.new_name(session.drive, "segment", 1)

        async def leave(js):
            await (await blob_store(js)).put(orphan, b"never named")

        async def names(js):
            return await (await blob_store(js)).names(session.drive)

        cluster.inspect(leave)
        assert cluster.inspect(names) == [orphan]
        for number in range(4):
            session.save(remember(f"Lesson {number}"))
        eventually(lambda: orphan not in cluster.inspect(names))


def test_a_service_that_nats_has_shut_out_ends_and_says_why(cluster):
    policy = cluster.start("policy").wait_until_ready()
    with (cluster.folder / "nats.conf").open("a") as config:
        config.write("authorization {token: another}\n")
    cluster.nats.send_signal(signal.SIGHUP)
    assert policy.child.wait(30) == 1
    assert "NATS has closed the connection" in policy.log.read_text().splitlines()[-1]
