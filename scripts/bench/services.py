"""The services as separate processes, one copy of each."""

import time
from pathlib import Path

import httpx

from scripts.launch import Process

_MODEL_SECONDS = 60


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

    def restart_drive(self, **settings: str) -> None:
        """Start the drive service anew with nothing on its disk, and wait until it has its search model."""
        self._running["drive"].stop()
        drive = self._running["drive"] = self._start("drive", **settings)
        self.wait()
        deadline = time.monotonic() + _MODEL_SECONDS
        while "search_model_loaded 1" not in httpx.get(f"{drive.url}/metrics", trust_env=False).text:
            if time.monotonic() > deadline:
                raise RuntimeError("The search model has not loaded. Run `memrepo install-model`.")
            time.sleep(0.1)

    def peak_megabytes(self) -> dict[str, float]:
        """Return the most memory that each service has had since its start or `reset_peaks`. Linux only."""
        return {name: process.peak_megabytes() for name, process in self._running.items()}

    def reset_peaks(self) -> None:
        for pid in self.pids.values():
            Path(f"/proc/{pid}/clear_refs").write_text("5")

    def stop(self) -> None:
        for process in self._running.values():
            process.stop()

    def _start(self, name: str, **settings: str) -> Process:
        return Process(["run", name], self._folder / f"{name}.log", self._settings | settings)
