"""`memrepo serve` and `memrepo run`: starting, stopping, and the errors at start-up."""

import asyncio
import os
import re
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import nats
import pytest

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_cli.main import main
from scripts.launch import COMMAND, environment, free_port, serving
from tests.support.platform import Platform, eventually, ok, remember


def fails(folder, *arguments, **settings):
    """Run the command, check that it fails, and return its one line of output."""
    result = subprocess.run(
        [*COMMAND, *arguments], env=environment(settings), cwd=folder, capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1, result.stderr
    (line,) = [line for line in result.stderr.splitlines() if not line.startswith("{")]
    return line


@pytest.fixture
def refusal(monkeypatch, capfd, tmp_path):
    """Like `fails`, but in this process, which is much quicker. It is for errors that come before anything starts."""

    def run(*arguments, **settings):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(os, "environ", environment(settings))
        monkeypatch.setattr(sys, "argv", ["memrepo", *arguments])
        with pytest.raises(SystemExit) as stop:
            main()
        assert capfd.readouterr() == ("", "")
        (line,) = stop.value.code.splitlines()
        return line

    return run


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def test_the_port_of_a_nats_server_that_has_yet_to_start_is_given_to_no_other(tmp_path):
    program = nats_program.require()
    servers = [NatsServer(program, tmp_path) for _ in range(500)]
    assert len({urlsplit(server.url).port for server in servers}) == len(servers)
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind(("127.0.0.1", urlsplit(servers[0].url).port))

    async def start():
        async with servers[0].running(), await nats.connect(servers[0].url) as client:
            return client.is_connected

    assert asyncio.run(start())


@pytest.mark.processes
def test_serve_makes_a_key_shows_it_once_and_leaves_nothing_running(tmp_path):
    no_key = {"MEMREPO_API_KEY": ""}
    with serving(tmp_path, no_key) as server, Platform(server.url) as platform:
        request = eventually(lambda: re.search(r"curl .*?}'", server.log.read_text(), re.DOTALL))[0]
        answer = subprocess.run(request, shell=True, capture_output=True, text=True, check=True).stdout
        token, drive = (re.search(f'"{name}":"(.*?)"', answer)[1] for name in ("token", "drive"))
        nats = int((tmp_path / "data/nats/pid").read_text())
        server.child.kill()
        eventually(lambda: not is_running(nats))

        with serving(tmp_path, no_key, server.port) as again:
            ok(platform.call("POST", f"/drives/{drive}/changes", {"changes": [remember("One")]}, token))
            nats = int((tmp_path / "data/nats/pid").read_text())
            os.kill(again.child.pid, signal.SIGTERM)
            assert again.child.wait(30) == 0
            assert not is_running(nats)
    key = tmp_path / "data" / "api-key"
    assert server.log.read_text().count(key.read_text().strip()) == 1
    assert key.stat().st_mode & 0o077 == 0
    assert '"sync_interval": "always"' in (tmp_path / "data/nats/server.conf").read_text()


def test_a_second_serve_on_a_folder_is_refused_and_the_first_goes_on(server, session, refusal):
    folder = server.log.parent / "data"
    assert f"already using the folder {folder}" in refusal("serve", "--data-dir", str(folder), "--port", "0")
    session.save(remember("Still here"))


def test_a_taken_port_is_named(refusal, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: address already in use" in refusal("serve", "--port", port)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "settings", "named"),
    [
        (
            ["serve"],
            {"PATH": "/nowhere", "XDG_CACHE_HOME": "/nowhere", "MEMREPO_NATS_SERVER": ""},
            "memrepo install-nats",
        ),
        (["serve"], {"MEMREPO_NATS_SERVER": "true"}, "2.10 or later"),
        (["serve"], {"MEMREPO_MAX_FILE_BYTES": "lots"}, "MEMREPO_MAX_FILE_BYTES"),
        (["serve", "--data-dir", "/dev/null/data"], {}, "--data-dir"),
        (["run", "policy"], {"MEMREPO_NATS_URL": "nats://me:pa/ss@[::1"}, "MEMREPO_NATS_URL: must be like"),
        (["run", "drive"], {"PATH": "/nowhere"}, "git"),
        (["run", "policy"], {}, "MEMREPO_NATS_URL is not set"),
        (["run", "session-gateway"], {"MEMREPO_NATS_URL": "nats://127.0.0.1"}, "MEMREPO_TOKEN_SECRET is not set"),
    ],
)
def test_what_is_missing_is_named_in_one_line_and_nothing_is_made(refusal, tmp_path, arguments, settings, named):
    assert named in refusal(*arguments, "--port", "0", **settings)
    assert not list(tmp_path.iterdir())


@pytest.mark.processes
def test_a_bus_that_is_not_there_is_named_without_its_password(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    line = fails(tmp_path, "run", "policy", "--port", "0", MEMREPO_NATS_URL=f"nats://me:hunter2@{address}")
    assert address in line
    assert "hunter2" not in line
