"""Holds what all writers of a process share, and lets them take turns on its event loop."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from memrepo_drive.log import EventRelay, Log
from memrepo_drive.settings import DriveSettings
from memrepo_drive.snapshots import VectorStore
from memrepo_drive.writer.policy_cache import PolicyCache
from memrepo_drive.writes import WriteRules
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import DamageGuard
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry

_GIVE_WAY_SECONDS = 0.002
# A request takes about this many event loop iterations from the socket to its writer, and an answer as many back.
_LOOP_ITERATIONS = 6


class WriterDependencies:
    def __init__(
        self,
        settings: DriveSettings,
        log: Log,
        guard: DamageGuard,
        relay: EventRelay,
        cache: Path,
        policy: PolicyCache,
        clock: Clock,
        telemetry: Telemetry,
        holds: Callable[[int], bool],
    ) -> None:
        self.settings = settings
        self.log = log
        self.guard = guard
        self.relay = relay
        self.cache = cache
        self.policy = policy
        self.clock = clock
        self.telemetry = telemetry
        self.busy_writers = 0
        self.write_rules = WriteRules.of(settings)
        self.tasks = Tasks(telemetry.log)
        self.vectors = VectorStore(log, holds, self.tasks, telemetry)
        self.loads = FairQueue("loads", settings.max_cold_loads)
        self.snapshots = FairQueue("snapshots", 3)
        self.append_seconds = telemetry.seconds("append", "Appends to the log, each of a group of saves.")
        self.load_seconds = telemetry.seconds("load", "Loads of a drive from its snapshot and log.")
        self.queue_seconds = telemetry.seconds("queue_wait", "Waits of saves for their drive's writer.")
        self.load_failures = telemetry.counter("load_failures", "Loads of a drive that failed.")
        self.snapshot_failures = telemetry.counter("snapshot_failures", "Snapshots that could not be stored.")
        self.saves = telemetry.counter("saves", "Saves and reverts that were acknowledged.")

    async def give_way(self) -> None:
        """Let other drives run between two jobs of a group.

        A busy drive's neighbour then waits for one job, and not for the whole group.
        """
        for _ in range(_LOOP_ITERATIONS):
            await asyncio.sleep(0)
        if self.busy_writers > 1:
            await asyncio.sleep(_GIVE_WAY_SECONDS)
