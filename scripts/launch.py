"""Runs the memrepo command as a child process, as an operator would."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

KEY = "local-platform-key"
COMMAND = (sys.executable, "-m", "memrepo_cli")


def free_port() -> int:
    """Return a free port below those that the kernel hands out, so that no connection takes it before its server."""
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", 10_000 + secrets.randbelow(22_000))) as listener:
            return listener.getsockname()[1]


def environment(settings: Mapping[str, str]) -> dict[str, str]:
    """Return a child's environment: this one without its memrepo and tracing variables, plus `settings`.

    An empty value in `settings` unsets that variable.
    """
    own, installed = ("MEMREPO_", "OTEL_"), ("MEMREPO_NATS_SERVER", "MEMREPO_SEARCH_MODEL")
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(own) or name in installed}
    return {name: value for name, value in (inherited | {"MEMREPO_API_KEY": KEY} | dict(settings)).items() if value}


class Process:
    """A running `memrepo` command that listens on `url` and writes its output to `log`."""

    def __init__(
        self,
        arguments: Sequence[str],
        log: Path,
        settings: Mapping[str, str] | None = None,
        port: int | None = None,
        command: Sequence[str] = COMMAND,
    ) -> None:
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = log
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                [*command, *arguments, "--port", str(self.port)],
                env=environment(settings or {}),
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def wait_until_ready(self, seconds: float = 60) -> "Process":
        deadline = time.monotonic() + seconds
        with httpx.Client(trust_env=False) as client:
            while self.child.poll() is None and time.monotonic() < deadline:
                with suppress(httpx.TransportError):
                    if client.get(f"{self.url}/readyz").status_code == 200:
                        return self
                time.sleep(0.05)
        self.stop()
        raise RuntimeError(f"memrepo did not become ready:\n{self.log.read_text()[-3000:]}")

    def peak_megabytes(self) -> float:
        """Return the most memory that the process has had. Linux only."""
        status = Path(f"/proc/{self.child.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1_024 / 1e6

    def stop(self) -> int:
        self.child.terminate()
        try:
            return self.child.wait(30)
        except subprocess.TimeoutExpired:
            self.child.kill()
            return self.child.wait()


@contextmanager
def serving(
    folder: Path, settings: Mapping[str, str] | None = None, port: int | None = None, command: Sequence[str] = COMMAND
) -> Iterator[Process]:
    """Run `memrepo serve` with its data and its log in the folder, and yield it once it is ready."""
    process = Process(["serve", "--data-dir", str(folder / "data")], folder / "serve.log", settings, port, command)
    try:
        yield process.wait_until_ready()
    finally:
        process.stop()
