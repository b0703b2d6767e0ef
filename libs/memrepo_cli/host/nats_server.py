"""Runs the private nats-server of `memrepo serve`.

It listens on loopback only, requires a token, syncs every write, and is restarted if it dies.
"""

import asyncio
import fcntl
import json
import os
import secrets
import shutil
import socket
import time
import weakref
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

from memrepo_cli.host.data_dir import write_private
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import logger

# The shell execs the server. A background watcher stops the server when its stdin closes, which happens even if this
# process is killed with SIGKILL.
_EXIT_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill "$$") >/dev/null 2>&1 & exec "$@" </dev/null 3<&-'
_START_SECONDS = 120
_STOP_SECONDS = 15


def config_in(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "server.conf").read_text())
    return config


def settings_in(folder: Path) -> dict[str, Any]:
    """Return the settings for connecting to the server that another process runs in this folder."""
    config = config_in(folder)
    return _settings(f"nats://{config['authorization']['token']}@{config['listen']}")


def _settings(url: str) -> dict[str, Any]:
    """Return the NATS settings for this URL, overriding any that the environment has for another NATS."""
    files = ("nats_credentials_file", "nats_ca_file", "nats_cert_file", "nats_key_file")
    return {"nats_url": url, "nats_replicas": 1, **dict.fromkeys(files)}


def _storage_limit(folder: Path) -> int:
    """Return how many bytes NATS may store: what it holds, and 90% of the free disk.

    Left to itself, NATS allows 75% of the free disk in all, and so refuses every write if it restarts on a disk that is
    half full.
    """
    held = sum(file.stat().st_size for file in folder.glob("jetstream/**/*.blk"))
    return max(held + shutil.disk_usage(folder).free * 9 // 10, 1)


def _reserve_port() -> socket.socket:
    """Return a socket that holds a free port, so that the kernel gives it to nobody else, even during a restart.

    The socket never listens, so nats-server can bind the same port. BSD allows that only beside a wildcard address.
    """
    reservation = socket.socket()
    reservation.bind(("", 0))
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return reservation


class NatsServer:
    def __init__(self, program: Path, folder: Path) -> None:
        self._program = program
        self._folder = folder
        self._token = secrets.token_hex(24)
        reservation = _reserve_port()
        weakref.finalize(self, reservation.close)
        self._port: int = reservation.getsockname()[1]
        self._process: asyncio.subprocess.Process | None = None

    @property
    def url(self) -> str:
        return f"nats://{self._token}@127.0.0.1:{self._port}"

    @property
    def settings(self) -> dict[str, Any]:
        return _settings(self.url)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Start the server, keep it running for the duration of the block, and then stop it."""
        self._folder.mkdir(mode=0o700, exist_ok=True)
        with (self._folder / "lock").open("w") as lock:
            await self._wait_for_previous(lock.fileno())
            supervisor = None
            try:
                await self._start(lock.fileno())
                supervisor = asyncio.create_task(self._supervise(lock.fileno()))
                yield
            finally:
                if supervisor:
                    supervisor.cancel()
                await self._stop()

    async def _wait_for_previous(self, lock: int) -> None:
        """Take the folder's lock.

        Each server inherits the lock, so this waits for one that outlived its `serve` to exit.
        """
        deadline = time.monotonic() + _STOP_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            await asyncio.sleep(0.05)
        raise CannotStart(
            f"An earlier nats-server still uses {self._folder}. Stop it; its id is in the file 'pid' there."
        )

    async def _start(self, lock: int) -> None:
        config = {
            "listen": f"127.0.0.1:{self._port}",
            "authorization": {"token": self._token},
            # By default NATS syncs every two minutes, and a power cut loses what it has acknowledged since.
            "jetstream": {"store_dir": ".", "sync_interval": "always", "max_file_store": _storage_limit(self._folder)},
            "log_file": "server.log",
            "logfile_size_limit": 10 << 20,
            "logfile_max_num": 2,
            "pid_file": "pid",
        }
        write_private(self._folder / "server.conf", json.dumps(config, indent=2))
        process = self._process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _EXIT_WITH_PARENT, "sh", self._program, "--config", "server.conf"),
            cwd=self._folder,
            env={name: value for name, value in os.environ.items() if not name.startswith("MEMREPO_")},
            stdin=asyncio.subprocess.PIPE,
            pass_fds=[lock],
            # Out of reach of Ctrl-C, so that the services stop first.
            start_new_session=True,
        )
        deadline = time.monotonic() + _START_SECONDS
        while process.returncode is None and time.monotonic() < deadline:
            with suppress(OSError):
                _, writer = await asyncio.open_connection("127.0.0.1", self._port)
                return writer.close()
            await asyncio.sleep(0.02)
        raise CannotStart(f"nats-server did not start. Its reason is in {self._folder / 'server.log'}.")

    async def _supervise(self, lock: int) -> None:
        log = logger("nats-server")
        while self._process:
            log.error("nats-server ended; starting it again", status=await self._process.wait())
            await self._stop()
            await asyncio.sleep(0.5)
            with suppress(CannotStart):
                await self._start(lock)

    async def _stop(self) -> None:
        if process := self._process:
            assert process.stdin is not None
            process.stdin.close()
            try:
                await asyncio.wait_for(process.wait(), _STOP_SECONDS)
            except TimeoutError:
                process.kill()
