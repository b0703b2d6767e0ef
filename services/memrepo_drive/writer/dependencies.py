"""What all writers of a process use, and how they share its one event loop."""

import asyncio
from pathlib import Path

from memrepo_drive.log.event_relay import Relay
from memrepo_drive.log.log import Log
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writer.commit_change import Committer
from memrepo_drive.writer.policy_cache import PolicyCache
from memrepo_runtime.service import Clock
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry.telemetry import Telemetry

_WAY_SECONDS = 0.002
# Of the event loop. A request takes about so many from the socket to its writer, and an answer as many back.
_TURNS = 6


class WriterDependencies:
    def __init__(
        self,
        settings: DriveSettings,
        log: Log,
        relay: Relay,
        cache: Path,
        permits: PolicyCache,
        clock: Clock,
        telemetry: Telemetry,
    ) -> None:
        self.settings = settings
        self.log = log
        self.relay = relay
        self.cache = cache
        self.permits = permits
        self.clock = clock
        self.telemetry = telemetry
        self.at_work = 0  # writers
        self.learner = Committer(settings)
        self.tasks = Tasks(telemetry.log)
        self.loads = asyncio.Semaphore(settings.max_cold_loads)
        self.snapshots = asyncio.Semaphore(2)
        self.append_seconds = telemetry.seconds("append", "Appends to the log, each of a group of saves.")
        self.load_seconds = telemetry.seconds("load", "Loads of a drive from its snapshot and log.")
        self.queue_seconds = telemetry.seconds("queue_wait", "Waits of saves for their drive's writer.")
        self.load_failures = telemetry.counter("load_failures", "Loads of a drive that failed.")
        self.snapshot_failures = telemetry.counter("snapshot_failures", "Snapshots that could not be stored.")
        self.saves = telemetry.counter("saves", "Saves and reverts that were acknowledged.")

    async def give_way(self) -> None:
        """Between the jobs of a group, so that a busy drive's neighbour waits for one of them and not for all."""
        for _ in range(_TURNS):
            await asyncio.sleep(0)
        if self.at_work > 1:
            await asyncio.sleep(_WAY_SECONDS)
