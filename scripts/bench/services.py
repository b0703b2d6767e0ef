"""The services as separate processes, one copy of each."""

from pathlib import Path

from scripts.launch import Process


class Services:
    def __init__(self, folder: Path, nats_url: str) -> None:
        self._folder = folder
        self._settings = {"MEMREPO_NATS_URL": nats_url, "MEMREPO_TOKEN_SECRET": "bench", "MEMREPO_INSTANCE": "bench"}
        self._running = {name: self._start(name) for name in ("policy", "drive", "dreaming", "session-gateway")}
        self.port = self._running["session-gateway"].port

    @property
    def pids(self) -> dict[str, int]:
        return {name: process.child.pid for name, process in self._running.items()}

    def wait(self) -> None:
        for process in self._running.values():
            process.wait_until_ready()

    def restart_drive(self) -> None:
        """With nothing on its disk."""
        self._running["drive"].stop()
        self._running["drive"] = self._start("drive")
        self.wait()

    def stop(self) -> None:
        for process in self._running.values():
            process.stop()

    def _start(self, name: str) -> Process:
        return Process(["run", name], self._folder / f"{name}.log", self._settings)
