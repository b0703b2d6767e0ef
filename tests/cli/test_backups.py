"""`memrepo backup` and `memrepo restore`."""

import asyncio
import io
import json
import shutil
import signal
import subprocess
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from itertools import count, takewhile

import nats
import pytest
from standardwebhooks import Webhook

from memrepo_cli.backup import create, layout
from memrepo_cli.host import nats_server, streams
from memrepo_contracts.erasure import Found, Target
from memrepo_contracts.messages import PLATFORM
from memrepo_drive.log import blob_names
from memrepo_drive.log.records import Ledger
from memrepo_gateway.privacy.erase_job import Erasure
from memrepo_gateway.privacy.stores import ErasureOrder
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage.blob_store import BlobStore
from scripts.launch import COMMAND, environment, free_port, serving
from tests.support.checkouts import Clone
from tests.support.cluster import SERVICES, Cluster, memrepo
from tests.support.platform import Platform, eventually, forget, git, ok, refused, remember, said, total, write
from tests.support.receivers import Receiver, watching

processes = pytest.mark.processes
SETTINGS = {"snapshot_records": 3, "webhook_allowed_hosts": "localhost", "dream_interval_seconds": 10**9}


def start_all(cluster, port=None):
    started = [cluster.start(name, port=port if name == SERVICES[0] else None, **SETTINGS) for name in SERVICES]
    return [process.wait_until_ready(90) for process in started]


def bytes_in(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return b"".join(map(archive.read, archive.namelist()))


async def queue_erasure(js, drive, text):
    """Queue an erasure job, as a gateway does once it has counted what there is to erase."""
    order = ErasureOrder(target=Target(text=text), found=Found(commits=1, files=1, lines=[text], paths=[]))
    await BlobStore.named(js, "erasures").put(f"{drive}.job", order.model_dump_json().encode())
    await js.publish(Erasure.channel, Erasure(actor=PLATFORM, drive=drive, id="job").model_dump_json().encode())


def seen_by(platform, sessions):
    """Return everything that the platform can read, except the values that reading changes."""
    routes = [f"/orgs/{platform.org}{rest}" for rest in ("", "/users", "/users/ada", "/users/off")] + ["/webhooks"]
    routes += [f"/drives/{session.drive}/{rest}" for session in sessions for rest in ("history", "files", "dreams")]
    routes += [f"/orgs/{platform.org}/audit?kind={kind}" for kind in ("policy.changed", "drive.erased")]
    return {route: ok(platform.call("GET", route)) for route in routes}


def test_every_stream_that_the_services_make_is_known_as_ours(server):
    async def names():
        async with await nats.connect(nats_server.settings_in(server.log.parent / "data/nats")["nats_url"]) as client:
            return await streams.names(client), [info.config.name for info in await client.jetstream().streams_info()]

    ours, every = asyncio.run(names())
    assert ours == sorted(every), "Name a stream MEMREPO_… and a bucket memrepo-…, or no backup will hold it."


def test_a_backup_has_all_that_a_drive_keeps_beside_git():
    assert set(Ledger.model_fields) == {"format", "receipts", "save_records"}, (
        "Add the new field in memrepo_drive.backup."
    )


def make_backup(parent):
    with layout.new_backup(parent) as draft:
        draft.write("drives/ab/notes.bundle", b"notes")
        times = dict.fromkeys(("started_at", "finished_at"), "2030-01-01T00:00:00Z")
        fields = {"drives": 1, "unreadable": [], "messages": 0, "stores": {}}
        return draft.finish(layout.Manifest(format=1, version="0", **times, **fields))


def test_only_a_finished_backup_counts_and_the_newest_are_kept(tmp_path):
    (tmp_path / "mine.partial").mkdir()
    (tmp_path / "20200101T000000.000Z.partial").mkdir()
    (tmp_path / "20200101T000000.000Z.partial/manifest.json").touch()
    with pytest.raises(CannotStart, match="no finished backup"):
        layout.find(tmp_path)
    with layout.new_backup(tmp_path), pytest.raises(CannotStart, match="Another backup"):
        make_backup(tmp_path)
    backups = [make_backup(tmp_path) for _ in range(3)]
    layout.prune(tmp_path, 2)
    assert set(tmp_path.iterdir()) == {*backups[1:], tmp_path / "mine.partial", tmp_path / ".lock"}
    assert layout.find(tmp_path)[0] == backups[2]
    assert {path.stat().st_mode & 0o077 for path in (backups[2], *backups[2].rglob("*"))} == {0}


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("drives/ab/notes.bundle", "nodes", "notes.bundle is missing or has changed"),
        ("SHA256SUMS", "", "SHA256SUMS is missing or has changed"),
        ("manifest.json", "{", "manifest.json is missing or has changed"),
        ("manifest.json", '{"format": 2}', "newer than this memrepo"),
    ],
)
def test_a_backup_that_has_changed_or_is_of_a_later_format_is_refused(tmp_path, name, content, complaint):
    (make_backup(tmp_path) / name).write_text(content)
    with pytest.raises(CannotStart, match=complaint):
        layout.verify(*layout.find(tmp_path), lambda *_: None)


@processes
def test_a_restore_into_a_file_asks_for_another_folder(tmp_path):
    (tmp_path / "file").touch()
    printed = memrepo("restore", make_backup(tmp_path), "--data-dir", tmp_path / "file", status=1)
    assert printed.endswith("Choose another --data-dir.\n")


@processes
@pytest.mark.parametrize("nodes", [1, 3])
def test_a_restored_cluster_is_the_same_and_goes_on(tmp_path, nodes):
    port, backups = free_port(), tmp_path / "backups"
    with Platform(f"http://127.0.0.1:{port}") as platform, Receiver() as receiver:
        with Cluster(tmp_path / "old") as old:
            *_, dreaming = start_all(old, port)
            hook = ok(platform.call("POST", "/webhooks", {"url": receiver.url}), 201)
            ada, off, gone = (platform.open(user=user) for user in ("ada", "off", "gone"))
            gone.tell("Remember that Quuxley is the vet.", "And again")
            ada.save(remember("Sees Dr Zorblatt"))
            ada.tell("Remember that the cat is called Tom.", said("tool", "Zorblatt's page\nand its footer"))
            gone.tell("Leaves a gap in the transcripts")
            dream = ada.dream()
            ada.erase(text="Zorblatt")
            first = ada.save(remember("Likes tea"), write("large.txt", "a line\n" * 100_000), key="once")
            stale = Clone(ada, tmp_path)
            stale.write("pushed.md", "Pushed before\n").git("add", ".")
            stale.git("commit", "-m", "One")
            stale.git("push")
            ada.save(forget(ada.id_of("Likes tea")))
            ada.tell("Remember that the dog is called Rex.")
            off.save(remember("Kept while off"))
            ok(platform.switch({"personal": False}, "off"))
            ok(platform.switch({"dreaming": {"monthly_tokens": 7}, "max_drive_bytes": 10**7}))
            ok(platform.call("DELETE", f"/orgs/{platform.org}/users/gone"), 204)
            with watching(platform) as events:
                last = ada.save(remember("Likes jam"))["revision"]
                assert events.revisions(1) == [last]
            platform.team("support", ada="write")
            host = platform.open(teams=["support"])
            team, guest = host.on("support"), host.invite("bob")
            team.save(remember("Refunds need a ticket"))
            before = seen_by(platform, [ada, team])

            # An erasure and a deletion that cannot end yet.
            erased, leaving = platform.open(user="erased"), platform.open(org="leaving")
            erased.save(remember("Half erased"), remember("Stays"))
            dreaming.child.send_signal(signal.SIGSTOP)
            deletion = platform.call("DELETE", "/orgs/leaving").headers["Location"].partition("/v1")[2]
            old.inspect(lambda js: queue_erasure(js, erased.drive, "Half erased"))
            printed = memrepo("backup", backups, settings=old.environment())
            before[f"/orgs/{platform.org}/users"] = ok(platform.call("GET", f"/orgs/{platform.org}/users"))
            assert "already holds memory" in memrepo("restore", backups, settings=old.environment(), status=1)
            assert ada.tip() == last
        assert "Copying drives: 7 of 7" in printed
        path, _ = layout.find(backups)
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=path, check=True)
        assert not [name for name in (b"Zorblatt", b"Quuxley") if name in bytes_in(path)]
        (line,) = [line for line in layout.index(path) if (line.org, line.user) == (platform.org, "off")]
        git(tmp_path, "clone", "--quiet", path / line.bundle, "plain")
        git(tmp_path / "plain", "fsck", "--strict")
        assert "Kept while off" in (tmp_path / "plain/MEMORY.md").read_text()
        assert [line.drive for line in layout.index(path) if line.team == "support"] == [team.drive]

        with Cluster(tmp_path / "new", nodes) as new:
            memrepo("restore", backups, settings=new.environment())
            for node in new.nodes:
                node.kill()
                node.start()
            for node in new.nodes:
                node.join()
            start_all(new, port)
            assert seen_by(platform, [ada, team]) == before
            assert before[f"/orgs/{platform.org}"] in ok(platform.call("GET", "/orgs"))["orgs"]
            # The latest of these may be in the backup only as records that are yet to be counted.
            counts = {"sessions": 5, "saves": 8, "messages": 6, "dreams": 1}
            eventually(lambda: {what: total(platform.usage(), what) for what in counts} == counts)
            assert (team.save(remember("Escalate after a day"))["author"], guest.texts()) == ("ada", [])
            assert {info.config.num_replicas for info in new.inspect(lambda js: js.streams_info())} == {nodes}
            refused(off.get("/files"), 403, "memory_off")
            with watching(platform, after=events.ids[-1], session=ada.session) as events:
                assert ada.save(remember("Likes tea"), write("large.txt", "a line\n" * 100_000), key="once") == first
                stale.write("MEMORY.md", stale.read() + "\nA last line\n").git("commit", "-am", "Two")
                stale.git("push")
                assert events.revisions(1) == [ada.tip()]
            assert "Likes tea" not in ada.texts()
            refused(ada.saving(remember("More"), base=dream["card"]["revision"]), 409, "unknown_base")

            ada.tell("Remember that the fish is called Wanda.")
            learned = [entry["text"] for action in ada.dream()["actions"] for entry in action["after"]]
            assert [name for name in ("Tom", "Rex", "Wanda") if name in str(learned)] == ["Rex", "Wanda"]
            assert ada.review(dream, "undo")["status"] == "undone"
            assert b"and its footer" in unzipped(platform.call("GET", f"/orgs/{platform.org}/users/ada/export").content)
            eventually(lambda: ada.tip() in [event["data"].get("revision") for event in receiver.accepted])
            headers, body = receiver.requests[-1][-2:]
            assert Webhook(hook["secret"]).verify(body, headers)
            eventually(lambda: erased.texts() == ["Stays"])
            eventually(lambda: ok(platform.call("GET", deletion))["status"] != "running")
            assert leaving.get("/files").status_code in (401, 404)
            platform.clone(ada.drive, tmp_path)


@processes
def test_a_backup_of_serve_goes_into_another_that_runs_and_a_cut_off_restore_serves_nothing(tmp_path):
    port, backups = free_port(), tmp_path / "backups"
    for name in ("old", "new"):
        (tmp_path / name).mkdir()
    with Platform(f"http://127.0.0.1:{port}") as platform:
        with serving(tmp_path / "old", port=port):
            sessions = [platform.open(user=str(number)) for number in range(40)]
            tips = [session.save(remember("Likes tea"))["revision"] for session in sessions]
            memrepo("backup", backups, "--data-dir", tmp_path / "old/data")
        memrepo("backup", backups, "--data-dir", tmp_path / "old/data", "--keep", 1)
        assert len(list(backups.glob("2*"))) == 1
        with serving(tmp_path / "new", port=port) as new:
            restore = ["restore", str(backups), "--data-dir", str(tmp_path / "new/data")]
            with subprocess.Popen([*COMMAND, *restore], env=environment({}), stderr=subprocess.PIPE) as cut_off:
                next(line for line in cut_off.stderr if line.startswith(b"Restoring drives"))
                cut_off.kill()
            refused(platform.opening(), 503, "unavailable")
            assert "not finished" in memrepo("doctor", *restore[2:], status=1)
            memrepo(*restore)
            new.wait_until_ready()
            assert [session.tip() for session in sessions] == tips
            assert "ok      drives        40 of 40" in memrepo("doctor", *restore[2:])


@processes
@pytest.mark.parametrize("moment", ["Copying messages", "Copying drives"])
def test_an_erasure_and_a_dream_in_the_middle_of_a_backup_are_in_it_whole(cluster, tmp_path, moment):
    gateway, *running = start_all(cluster)
    with Platform(gateway.url) as platform:
        sessions = [platform.open(user=str(number)) for number in range(6)]
        for session in sessions:
            session.tell("Remember that Zorblatt is the vet.")
            assert session.dream()["status"] == "applied"
        once = threading.Lock()

        def progress(stage, *_):
            if stage == moment and once.acquire(blocking=False):
                for session in sessions:
                    session.erase(text="Zorblatt")
                # Its event is published after the backup began, and may be copied from both the log and the events.
                sessions[0].save(remember("Counts once"))
                eventually(lambda: total(platform.usage(), "saves"))

        async def back_up():
            async with await nats.connect(cluster.url) as client:
                with layout.new_backup(tmp_path / "backups") as draft:
                    await create.take(client, draft, None, progress)

        asyncio.run(back_up())
        for process in (gateway, *running):
            process.stop()
        with Cluster(tmp_path / "new") as new:
            memrepo("restore", tmp_path / "backups", settings=new.environment())
            start_all(new, gateway.port)
            erased = []
            for user, session in enumerate(sessions):
                (dream,) = session.dreams()["dreams"]
                assert dream["card"]["revision"] in [card["revision"] for card in session.history()]
                held = unzipped(platform.call("GET", f"/orgs/{platform.org}/users/{user}/export").content)
                erased.append("Zorblatt" not in session.read()["content"])
                assert erased[-1] == (b"Zorblatt" not in held)
            assert any(erased)
            sessions[0].save(remember("Is counted after all that was restored"))
            size = sum(len(session.read()["content"]) for session in sessions)
            eventually(lambda: platform.usage()["stored_bytes"] == size)
            assert total(platform.usage(), "saves") == len({"Counts once"} & set(sessions[0].texts())) + 1


@processes
def test_a_backup_under_saves_and_snapshots_has_each_drive_at_one_of_its_revisions(cluster, tmp_path):
    gateway, *_ = cluster.start_all(snapshot_records=2)
    stop = threading.Event()
    with Platform(gateway.url) as platform, ThreadPoolExecutor() as pool:
        sessions = [platform.open(user=str(number)) for number in range(4)]

        def save(session):
            numbers = takewhile(lambda _: not stop.is_set(), count())
            return [session.save(remember(f"Lesson {number}"))["revision"] for number in numbers]

        saving = [pool.submit(save, session) for session in sessions]
        try:
            eventually(lambda: all(len(session.texts()) > 5 for session in sessions))
            for _ in range(2):
                memrepo("backup", tmp_path / "backups", settings=cluster.environment())
        finally:
            stop.set()
        for path in (tmp_path / "backups").glob("2*"):
            for line in layout.index(path):
                saves = saving[int(line.user)].result().index(line.revision) + 1
                git(tmp_path, "clone", "--quiet", path / line.bundle, "clone")
                git(tmp_path / "clone", "fsck", "--strict")
                assert git(tmp_path / "clone", "rev-list", "--count", "main") == f"{saves + 1}\n"
                assert len(json.loads((path / layout.ledger_of(line.drive)).read_text())["receipts"]) == saves
                shutil.rmtree(tmp_path / "clone")


@processes
def test_a_damaged_drive_is_named_and_keeps_no_other_from_being_backed_up(cluster, tmp_path):
    gateway, *_ = cluster.start_all(snapshot_records=1)
    backups, settings = tmp_path / "backups", cluster.environment()
    with Platform(gateway.url) as platform:
        damaged, _ = platform.open(), platform.open(user="bob")
        damaged.save(remember("Likes tea"))
        eventually(lambda: cluster.inspect(lambda js: BlobStore.named(js, blob_names.STORE).names(damaged.drive)))
    memrepo("backup", backups, settings=settings)
    cluster.inspect(lambda js: BlobStore.named(js, blob_names.STORE).delete(f"{damaged.drive}.*"))
    assert "lacks 1 drives" in memrepo("backup", backups, "--keep", 1, settings=settings, status=1)
    assert len(list(backups.glob("2*"))) == 2
    assert "--partial" in memrepo("restore", backups, "--check", status=1)
    assert "Checked 1 drives" in memrepo("restore", backups, "--check", "--partial")
    assert f"fault   drives        {damaged.drive}" in memrepo("doctor", settings=settings, status=1)
