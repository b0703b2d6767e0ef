"""What commit 772699b wrote, as `support/released/make.py` had it do."""

import json
import tarfile
from pathlib import Path

import pytest

from scripts.launch import serving
from tests.support.cluster import memrepo
from tests.support.disks import Disks
from tests.support.platform import Platform, eventually, ok, remember, total
from tests.support.released import make
from tests.support.visitor import Visitor, viewer

BILLING = "git.example/acme/billing"


@pytest.fixture
def folder(tmp_path):
    with tarfile.open(Path(make.__file__).with_name("772699b.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def before(folder):
    return json.loads((folder / "answers.json").read_text())


def files_of(session):
    return {path: session.read(path)["content"] for path in session.paths()}


def is_within(old, new):
    """Whether an answer has all that it had. It may have gained fields."""
    if isinstance(old, dict):
        return all(key in new and is_within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_within, old, new))
    return old == new


def check_adoption(platform, **given):
    session = platform.open(project=f"https://{BILLING}.git", task="Move the ledger off Postgres", **given)
    assert session.project == {"id": BILLING, "path": "projects/billing.md"}
    assert [word in session.context for word in ("in cents", "in Postgres", "with bun")] == [True, True, False]
    assert ok(session.get("/projects"))["projects"] == [session.project | {"entries": 2}]
    return session


@pytest.mark.parametrize("source", ["data folder", pytest.param("backup", marks=pytest.mark.processes)])
def test_an_earlier_versions_memory_opens_unchanged_is_adopted_and_keeps_its_dreams(folder, before, source):
    if source == "backup":
        (folder / "data").rename(folder / "unused")
        memrepo("restore", folder / "backups", "--data-dir", folder / "data")
    with serving(folder, make.SETTINGS) as server, Platform(server.url) as platform:
        platform.org = "acme"
        assert [org["org"] for org in ok(platform.call("GET", "/orgs"))["orgs"]] == ["acme"]
        resumed = platform.open(external_id="first")
        assert (resumed.session, resumed.revision, resumed.project) == (before["sessions"][0], before["revision"], None)
        assert files_of(resumed) == before["files"]
        owners = [
            *ok(platform.call("GET", "/orgs/acme/users"))["users"],
            ok(platform.teaming("platform", method="GET")),
        ]
        files = [file for one in owners for file in ok(platform.call("GET", f"/drives/{one['drive']}/files"))["files"]]
        eventually(lambda: platform.usage()["stored_bytes"] == sum(file["size"] for file in files))
        assert total(platform.usage(), "sessions") == 0
        applied, held = before["dreams"]["applied"], before["dreams"]["held"]
        for dream in (applied, held):
            assert is_within(dream, resumed.dreamed(dream))

        session = check_adoption(platform, teams=["platform"])
        assert "second approval" in session.on("platform").context
        with Visitor(platform) as visitor:
            base = f"/memory/{session.drive[16:]}/drives/{before['team'][16:]}"
            cookie = {"Cookie": f"__Secure-memrepo={viewer(platform)['token']}"}
            page = visitor.open(f"{base}/files/projects/billing.md", headers=cookie)
            assert ("by ada" in page.text, "data-day" in page.all("time")[0]) == (True, True)
            page = visitor.open(f"/memory/{session.drive[16:]}/drives/personal/dreams", headers=cookie)
            assert all(action["reason"] in page.text for action in (*applied["actions"], *held["actions"]))
        note = f"---\nproject: {BILLING}\n---\n{before['files']['projects/billing.md']}"
        assert files_of(session) == before["files"] | {"projects/billing.md": note}
        assert session.save(remember("Taxes are rounded once"))["files"][0]["path"] == "projects/billing.md"

        assert session.review(held, "approve")["status"] == "applied"
        assert session.review(applied, "undo")["status"] == "undone"
        assert sorted(session.texts()) == [
            "Likes small pull requests",
            "The staging database is reset every Sunday",
            "likes small pull requests.",
        ]
        session.tell("Hello")
        assert session.dream()["status"] != "failed"
        platform.clone(session.drive, folder)
    assert '"level": "error"' not in server.log.read_text()


@pytest.mark.parametrize("name", ["export.zip", "drive.bundle"])
def test_an_earlier_versions_export_is_imported_and_adopted(platform, session, folder, before, name):
    ok(platform.call("POST", f"/drives/{session.drive}/import", content=(folder / name).read_bytes()))
    assert files_of(session) == before["files"]
    check_adoption(platform)


@pytest.mark.processes
def test_a_backup_and_a_restore_clear_what_an_earlier_version_left_on_disk(folder):
    erased, kept = "in Postgres", "in cents"
    with serving(folder, make.SETTINGS) as server, Platform(server.url) as platform:
        platform.org = "acme"
        platform.open().erase(text=erased)
    assert Disks(folder / "data").giving_back([erased])
    memrepo("backup", folder / "new-backups", "--data-dir", folder / "data")
    (folder / "data").rename(folder / "old-data")
    memrepo("restore", folder / "new-backups", "--data-dir", folder / "data")
    assert list(Disks(folder / "data").giving_back([erased, kept])) == [kept]
    with serving(folder, make.SETTINGS) as server, Platform(server.url) as platform:
        platform.org = "acme"
        platform.open().erase(text=kept)
    assert Disks(folder / "data").giving_back([erased, kept]) == {}
