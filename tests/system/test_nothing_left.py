"""After an erasure or a deletion, no file gives the text or the user's id back, even with the keys beside it."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from scripts.launch import serving
from tests.support.cluster import SERVICES, Cluster, memrepo
from tests.support.disks import Disks
from tests.support.platform import Platform, eventually, ok, remember, said, write
from tests.support.traces import holding, in_routes
from tests.support.world import running

processes = pytest.mark.processes
SETTINGS = {"snapshot_records": 2, "dream_interval_seconds": 10**9}
SERVED = {f"MEMREPO_{name.upper()}": str(value) for name, value in SETTINGS.items()}
# What docs/security.md promises of a cluster's Raft logs.
RAFT_SECONDS = 300


def teach(session, word):
    """Leave the word in notes, history, snapshots, trimmed records, a transcript and a dream."""
    session.save(remember(f"Sees Dr {word}"), message=f"About {word}")
    for number in range(5):
        session.save(remember(f"Keeps habit {number} of {len(session.texts())}"))
    session.tell(f"Remember that {word} is the vet.", said("tool", f"{word}'s page"), said("assistant", word * 40))
    assert session.dream()["status"] == "applied"
    return session


def leave_out(session, word):
    """Leave the word in a transcript and a dream's report, but in no note."""
    session.tell(f"Remember that in this repo {word} reviews every change.")
    assert word in str(session.dream()["left_out"])
    return session


def delete(platform, route):
    ok(platform.call("DELETE", route), 204)


def forget_in_every_way(platform, disks):
    """Erase and delete one thing of each kind, and return the words that must be gone."""
    org = f"/orgs/{platform.org}"
    ada, all_gone = teach(platform.open(), "Zorblatt"), teach(platform.open(user="cy"), "Plughart")
    # A request this large passes through a blob store.
    ada.save(write("large.txt", "a line\n" * 90_000 + "Zorblatt\n"), remember("Earns Grimbold a year"))
    chat = leave_out(platform.open(external_id="Gribbly"), "Quuxley")
    platform.team("crew", **{"ada": "write", "Xyzzor@example": "write", "Frobnik@example": "read"})
    platform.team("crew", **{"ada": "write", "Xyzzor@example": "write"})
    leaver = teach(platform.open(user="Xyzzor@example", external_id="chat-of-Xyzzor"), "Wibbleton")
    ada.invite("Xyzzor@example")
    ada.dismiss("Xyzzor@example")
    ok(platform.switch({"personal": False}, "Xyzzor@example"))
    platform.team("Snarkteam", ada="write")
    member = platform.open(teams=["Snarkteam"])
    member.on(member.mounts[0]).save(remember("Deploys with Blorptool"))
    teach(platform.open(org="Initech", user="Lumbergh"), "Swingline")
    ok(platform.call("PUT", "/orgs/Initech/teams/all", {"members": {"Waddams": "read"}}))
    words = "Zorblatt Grimbold Plughart Quuxley Xyzzor Frobnik Wibbleton Blorptool Initech Lumbergh Swingline"
    words += " Waddams Gribbly"
    assert list(disks.giving_back(words.split())) == words.split()

    ada.erase(text="zorblatt", ignore_case=True)
    ada.erase(entry=ada.id_of("Earns Grimbold a year"))
    all_gone.erase(all=True)
    delete(platform, f"/sessions/{chat.session}")
    deletion = platform.call("DELETE", "/orgs/Initech").headers["location"].partition("/v1")[2]
    with ThreadPoolExecutor() as pool:
        routes = (f"{org}/users/Xyzzor@example", f"{org}/users/Frobnik@example", f"{org}/teams/Snarkteam")
        list(pool.map(lambda route: delete(platform, route), routes))
    eventually(lambda: ok(platform.call("GET", deletion))["status"] == "done")
    assert leaver.get("/files").status_code == 401
    assert len(ada.texts()) == 5
    assert ok(platform.teaming("crew", method="GET"))["members"] == {"ada": "write"}
    return ada, words.split()


@processes
def test_nothing_is_left_in_the_folder(tmp_path):
    folder = tmp_path / "data"
    with running(folder, cache_dir=folder / "cache", **SETTINGS) as world, world.platform() as platform:
        disks = Disks(folder)
        ada, words = forget_in_every_way(platform, disks)
        assert disks.giving_back(words) == {}
        routes = in_routes(ada, tmp_path)
        assert [word for word in words if holding(word, routes)] == []
        assert disks.giving_back(["Keeps habit 3"])


@processes
@pytest.mark.parametrize("delay", [0.02, 0.1])
def test_nothing_is_left_by_serve_after_a_kill_half_way(tmp_path, delay):
    disks = Disks(tmp_path / "data")
    with serving(tmp_path, SERVED) as first, Platform(first.url) as platform, ThreadPoolExecutor() as pool:
        ada, words = forget_in_every_way(platform, disks)
        teach(platform.open(), "Mxyzptlk")
        teach(platform.open(user="Kltpzyxm"), "Bizarro")
        chat = leave_out(platform.open(), "Lexcorp")
        words += ["Mxyzptlk", "Kltpzyxm", "Bizarro", "Lexcorp"]
        calls = [
            lambda: platform.call("DELETE", f"/orgs/{platform.org}/users/Kltpzyxm"),
            lambda: ada.erasing(text="Mxyzptlk"),
            lambda: platform.call("DELETE", f"/sessions/{chat.session}"),
        ]
        pool.submit(calls[0])
        # A deletion waits a second before it removes anything.
        time.sleep(1)
        for call in calls[1:]:
            pool.submit(call)
        time.sleep(delay)
        first.child.send_signal(signal.SIGKILL)
        first.child.wait()
        with serving(tmp_path, SERVED, first.port):
            # A platform sends again what was not answered.
            assert all(call().status_code in (200, 204, 404) for call in calls)
            eventually(lambda: not disks.giving_back(words), 60)
            assert len(ada.texts()) == 10
    assert disks.giving_back(words) == {}


@processes
@pytest.mark.timeout(RAFT_SECONDS + 300)
def test_nothing_is_left_on_three_servers_once_their_raft_logs_are_compacted(tmp_path):
    with Cluster(tmp_path, nodes=3) as cluster:
        gateway, *_ = [one.wait_until_ready(90) for one in [cluster.start(name, **SETTINGS) for name in SERVICES]]
        disks = Disks(tmp_path)
        with Platform(gateway.url) as platform:
            _, words = forget_in_every_way(platform, disks)
        started = time.monotonic()
        # A follower applies a deletion a moment after the leader.
        eventually(lambda: not disks.giving_back(words, with_raft_logs=False))
        while left := disks.giving_back(words):
            assert time.monotonic() - started < RAFT_SECONDS, left
            words = list(left)
            time.sleep(10)
        print(f"The Raft logs kept the last of it for {time.monotonic() - started:.0f} s.")


@processes
def test_a_restore_leaves_out_what_a_newer_backup_knows_to_be_erased(tmp_path):
    backups, old, new = tmp_path / "backups", tmp_path / "old", tmp_path / "new"
    old.mkdir(), new.mkdir()
    taken = []

    class BackingUp(Disks):
        def giving_back(self, words):
            # The first look comes after all has been taught, and before anything is erased.
            if not taken:
                memrepo("backup", backups, "--data-dir", old / "data")
                taken.extend(backups.glob("2*"))
            return super().giving_back(words)

    with serving(old, SERVED) as first, Platform(first.url) as platform:
        bystander = teach(platform.open(user="bob"), "Nobody")
        before = bystander.texts()
        ada, words = forget_in_every_way(platform, BackingUp(old / "data"))
        expected = ada.texts()
        for session in (ada, bystander):
            session.save(remember("Was learned after the first backup"))
        platform.open().tell("Remember that this too came after the first backup.")
        ada.dream()
        memrepo("backup", backups, "--data-dir", old / "data")
        assert "deleted since is left out" in memrepo("restore", taken[0], "--data-dir", new / "data")
        first.stop()
        with serving(new, SERVED, first.port):
            assert (ada.texts(), bystander.texts()) == (expected, before)
            assert ok(platform.teaming("crew", method="GET"))["members"] == {"ada": "write"}
            assert platform.open(user="cy").texts() == []
            platform.open().tell("Remember that the restored drive still learns.")
            assert len(ada.dream()["actions"]) == 1
            ada.erase(text="still learns")
            platform.clone(ada.drive, tmp_path)
            assert Disks(new / "data").giving_back([*words, "after the first", "still learns"]) == {}
