"""The image, built with buildah and run in a chroot as its own user."""

import json
import os
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from scripts.deploy_tools import BASE, program
from scripts.launch import KEY, free_port
from tests.deploy.tools import ROOT, run
from tests.support.cluster import Cluster
from tests.support.platform import Platform, eventually, git, ok, remember

pytestmark = [pytest.mark.deploy, pytest.mark.timeout(1800)]

_MAX_ADDED_MEGABYTES = 400


class Buildah:
    def __init__(self, folder):
        self.options = [f"--root={folder}/root", f"--runroot={folder}/run", "--storage-driver=vfs"]

    def __call__(self, *arguments):
        return run("buildah", *self.options, *arguments).strip()

    def add_base(self):
        """Add an image that stands in for the default base, and trusts the same certificate authorities as the host."""
        base = self("from", "scratch")
        self("add", base, BASE, "/")
        self("copy", base, ssl.get_default_verify_paths().cafile, "/trusted.pem")
        settings = {name: value for name, value in os.environ.items() if name.startswith(("HF_HUB_", "HF_ENDPOINT"))}
        settings |= {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "PIP_CERT": "/trusted.pem"}
        settings |= {"SSL_CERT_FILE": "/trusted.pem"}
        self("config", *(f"--env={name}={value}" for name, value in settings.items()), base)
        self("commit", "--rm", base, "base")

    @contextmanager
    def running(self, container, command, settings, folder):
        (folder / "tmp").mkdir(parents=True)
        (folder / "tmp").chmod(0o1777)
        options = [f"--env=MEMREPO_{name}={value}" for name, value in settings.items()]
        options += ["--isolation=chroot", f"--volume={folder}/tmp:/tmp", container, "--", *command]
        with (folder / "log").open("wb") as log:
            child = subprocess.Popen(
                [program("buildah"), *self.options, "run", *options], stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        try:
            yield child
        finally:
            child.terminate()
            child.wait(60)


@pytest.fixture
def buildah(tmp_path):
    buildah = Buildah(tmp_path)
    yield buildah
    buildah("rm", "--all")
    buildah("rmi", "--all")


def is_ready(port):
    try:
        return httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False).is_success
    except httpx.TransportError:
        return False


def files_in(root):
    return {path: path.lstat() for path in root.rglob("*") if path.is_file() and not path.is_symlink()}


def test_the_image_serves_saves_search_pages_and_git_and_writes_only_to_tmp(buildah, tmp_path):
    buildah.add_base()
    buildah(
        "build", "--isolation=chroot", "--build-arg=BASE=base", "-t", "memrepo", "-f", ROOT / "deploy/Dockerfile", ROOT
    )
    config = json.loads(buildah("inspect", "--type=image", "memrepo"))["OCIv1"]["config"]
    assert config["User"] == "10001:10001"
    container = buildah("from", "memrepo")
    root = Path(buildah("mount", container))
    before = files_in(root)
    added = (sum(stat.st_size for stat in before.values()) - BASE.stat().st_size) >> 20
    print(f"The image adds {added} MiB to its base.")
    assert added < _MAX_ADDED_MEGABYTES

    ports = {name: free_port() for name in ("policy", "drive", "dreaming", "session-gateway")}
    with Cluster(tmp_path) as cluster, ExitStack() as stack:
        settings = {"NATS_URL": cluster.url, "API_KEY": KEY, "TOKEN_SECRET": "a secret"}
        for name, port in ports.items():
            command = [*config["Entrypoint"], "run", name, f"--port={port}"]
            child = stack.enter_context(buildah.running(container, command, settings, tmp_path / name))
            eventually(lambda child=child, port=port: child.poll() is not None or is_ready(port), 120)
            assert child.poll() is None, (tmp_path / name / "log").read_text()
        platform = stack.enter_context(Platform(f"http://127.0.0.1:{ports['session-gateway']}"))

        session = platform.open()
        session.save(remember("Is allergic to peanuts"), remember("Deploys on Fridays"))
        assert "Is allergic to peanuts" in platform.open().context
        eventually(lambda: session.search("food intolerance")[:1] == ["Is allergic to peanuts"], 60)
        assert platform.call("GET", f"/orgs/{platform.org}/users/ada/export").status_code == 200
        with httpx.Client(follow_redirects=True, trust_env=False) as browser:
            viewer = ok(platform.call("POST", "/viewers", {"org": platform.org, "user": "ada"}), 201)
            assert "Is allergic to peanuts" in browser.get(viewer["url"]).text

        remote = session.git_url.replace("://", f"://agent:{session.token}@")
        git(tmp_path, "clone", "--quiet", remote, "checkout")
        (tmp_path / "checkout" / "pushed.md").write_text("- Came by git\n")
        git(tmp_path / "checkout", "add", ".")
        git(tmp_path / "checkout", "-c", "user.name=Agent", "-c", "user.email=agent@example", "commit", "-m", "Add")
        git(tmp_path / "checkout", "push")
        assert (platform.clone(session.drive, tmp_path) / "pushed.md").exists()
        bundle = platform.call("GET", f"/drives/{session.drive}/export").content
        other = platform.open(user="bob")
        ok(platform.call("POST", f"/drives/{other.drive}/import", content=bundle))
        assert "pushed.md" in other.paths()
        assert session.dream()["status"] in ("applied", "unchanged")

    after = files_in(root)
    assert [path for path in after if path not in before or after[path].st_mtime != before[path].st_mtime] == []
