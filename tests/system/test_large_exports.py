"""What we export, we import: large drives, through separate processes whose peak memory is checked."""

import base64
import random
import sys

import pytest

from memrepo_client import Memrepo
from scripts.launch import KEY
from tests.support.cluster import memrepo
from tests.support.platform import Platform, git, ok, refused, remember, write, zipped

MB = 10**6


def photo(path, chance, size=MB):
    return write(path, base64.b64encode(chance.randbytes(size)).decode(), encoding="base64")


def importing(session, body):
    return session.platform.call("POST", f"/drives/{session.drive}/import", content=body, timeout=300)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads peak memory from /proc.")
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("files", "versions"), [(35, 1), (1, 70)], ids=["35 MB of files", "70 MB of history"])
def test_a_large_drive_comes_back_whole_by_rest_the_client_and_the_command(cluster, tmp_path, files, versions):
    cluster.start("dreaming")
    gateway, _, drive = cluster.start_all()
    chance, bundle = random.Random(0), tmp_path / "memory.bundle"
    with Platform(gateway.url) as platform, Memrepo(gateway.url, KEY) as client:
        ada, bob, cy, di = (platform.open(user=user) for user in ("ada", "bob", "cy", "di"))
        tip = ada.save(remember("Likes tea"))["revision"]
        for number in range(files * versions):
            tip = ada.save(photo(f"photos/{number % files}.jpg", chance), base=tip)["revision"]

        assert ok(importing(bob, client.export_user(platform.org, "ada")))["warnings"] == []
        client.drive(ada.drive).export(bundle)
        assert bundle.stat().st_size > files * versions * MB
        assert client.drive(cy.drive).import_notes(bundle).warnings == []
        settings = {"MEMREPO_URL": gateway.url}
        memrepo("export", bundle, "--org", platform.org, "--user", "ada", settings=settings)
        assert "Warning" not in memrepo("import", bundle, "--org", platform.org, "--user", "di", settings=settings)

        tree = git(platform.clone(ada.drive, tmp_path), "rev-parse", "HEAD^{tree}")
        for other in (bob, cy, di):
            clone = platform.clone(other.drive, tmp_path)
            assert git(clone, "rev-parse", "HEAD^{tree}") == tree
            assert tip in git(clone, "rev-list", "HEAD")
    assert (gateway.peak_megabytes() < 200, drive.peak_megabytes() < 700) == (True, True)


def test_what_is_past_a_limit_is_refused_and_too_long_a_history_is_left_out(cluster):
    limits = {"max_import_bytes": 5 * MB, "max_imported_history_bytes": 2 * MB, "max_drive_bytes": 2 * MB}
    gateway, *_ = cluster.start_all(max_push_bytes=MB, **limits)
    with Platform(gateway.url) as platform:
        ada, bob, chance = platform.open(), platform.open(user="bob"), random.Random(0)
        for body in (bytes(6 * MB), iter([bytes(MB)] * 6)):
            assert "5,000,000 bytes" in refused(importing(bob, body), 413, "too_large")["detail"]
        # Each of these is small as it is sent.
        export = {"export.json": "", "sessions.json": "", "switches.json": "", "history.bundle": bytes(100 * MB)}
        for files in ({f"{number}.bin": bytes(MB) for number in range(3)}, export):
            refused(importing(bob, zipped(files)), 413, "too_large")
        assert bob.history() == []

        for _ in range(3):
            ada.save(photo("photo.jpg", chance), base=ada.tip())
        card = ok(importing(bob, platform.call("GET", f"/drives/{ada.drive}/export").content))
        assert [warning["code"] for warning in card["warnings"]] == ["history_dropped"]
        assert bob.read("photo.jpg")["content"] == ada.read("photo.jpg")["content"]
