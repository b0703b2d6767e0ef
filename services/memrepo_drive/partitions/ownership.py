"""Keeps this copy's leases.

The leases only route; the log's fence keeps writes safe. Reads rely on them, though: a copy stops answering at a
deadline short of its lease, so one that was paused cannot serve what its successor has forgotten.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive.partitions.leases import Leases
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stores import Table
from memrepo_runtime.telemetry.telemetry import Telemetry

BUCKET, KEY = "memrepo-leases", "partitions"

_BEATS_PER_LEASE = 5
_TRUSTED_SHARE = 0.8


class Ownership:
    def __init__(
        self,
        table: Table[Leases],
        name: str,
        lease_seconds: float,
        take: Callable[[int], Awaitable[None]],
        leave: Callable[[int], Awaitable[None]],
        telemetry: Telemetry,
    ) -> None:
        self._table = table
        self._name = name
        self._lease = lease_seconds
        self._take = take
        self._leave = leave
        self._log = telemetry.log
        self._held: set[int] = set()
        self._deadline = 0.0
        self._seen: dict[str, tuple[int, float]] = {}  # each copy's beat, and for how long we have seen it stand
        self._looked = 0.0
        self._alive: set[str] = {name}  # seen to beat
        self._leases = Leases()
        telemetry.gauge("partitions", "Partitions that this copy holds.").set_function(lambda: len(self._held))

    def holds(self, partition: int) -> bool:
        return partition in self._held and time.monotonic() < self._deadline

    @property
    def all_served(self) -> bool:
        owners = self._leases.owners
        return (
            time.monotonic() < self._deadline
            and all(owner in self._alive for owner in owners)
            and self._held == self._leases.held_by(self._name)
        )

    async def keep(self) -> None:
        while True:
            try:
                renewed = await self.renew()
            except OUTAGE as error:
                self._log.warning("cannot renew the leases", error=type(error).__name__)
                await asyncio.sleep(self._lease / _BEATS_PER_LEASE / 2)
                continue
            await asyncio.sleep(
                self._lease / _BEATS_PER_LEASE * (random.uniform(0.9, 1) if renewed else random.uniform(0, 0.05))
            )

    async def renew(self) -> bool:
        stored, revision = await self._table.read(KEY)
        old = stored or Leases()
        # The revision is a beat that never repeats, even for a copy that was dropped and has come back.
        new = old.without(self._dead(old)).renewed(self._name, revision + 1)
        # What was taken from us, and what we are about to give up, stops before anyone else can start on it.
        await self._drop(self._held - (old.held_by(self._name) & new.held_by(self._name)))
        asked = time.monotonic()
        if not await self._table.swap(KEY, new, revision):
            return False
        self._deadline = asked + self._lease * _TRUSTED_SHARE
        self._leases = new
        if gained := new.held_by(self._name) - self._held:
            for partition in gained:
                await self._take(partition)
                self._held.add(partition)
            self._log.info("took partitions", taken=len(gained), held=len(self._held), of=PARTITIONS)
        return True

    async def resign(self) -> None:
        await self._drop(set(self._held))
        with suppress(*OUTAGE):
            async with asyncio.timeout(2):
                await self._table.change(KEY, lambda old: (old or Leases()).without({self._name}))

    async def _drop(self, partitions: set[int]) -> None:
        if partitions:
            self._held -= partitions
            await asyncio.gather(*map(self._leave, partitions))
            self._log.info("left partitions", left=len(partitions), held=len(self._held), of=PARTITIONS)

    def _dead(self, leases: Leases) -> set[str]:
        # While we could not look, NATS was likely away for all, and nobody could beat.
        now = time.monotonic()
        watched, self._looked = min(now - self._looked, 2 * self._lease / _BEATS_PER_LEASE), now
        seen = {}
        for copy, beat in leases.beats.items():
            last, stood = self._seen.get(copy, (None, 0))
            seen[copy] = (beat, stood + watched if beat == last else 0)
            if last not in (None, beat):
                self._alive.add(copy)
        self._seen = seen
        dead = {copy for copy, (_, stood) in seen.items() if stood > self._lease and copy != self._name}
        self._alive = (self._alive & seen.keys()) - dead | {self._name}
        return dead
