"""Renews this instance's leases, and starts and stops serving partitions as they come and go.

Leases only route requests; the log's fence keeps writes safe. Reads do rely on them: an instance stops answering
shortly before its lease ends, so one that was paused cannot serve an entry that the next owner has forgotten.
"""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from memrepo_contracts.ids import PARTITIONS
from memrepo_drive.partitions.leases import Leases
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import Table
from memrepo_runtime.telemetry import Telemetry

BUCKET, KEY = "memrepo-leases", "partitions"

_BEATS_PER_LEASE = 5
_TRUSTED_SHARE = 0.8


class Ownership:
    """Holds this instance's leases. It calls `take` for each partition gained, and `leave` for each one lost."""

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
        self._seen: dict[str, tuple[int, float]] = {}  # each instance's heartbeat, and how long it has stood still
        self._last_read = 0.0
        self._alive: set[str] = {name}  # the instances whose heartbeat was seen to change
        self._leases = Leases()
        telemetry.gauge("partitions", "Partitions that this instance holds.").set_function(lambda: len(self._held))

    def holds(self, partition: int) -> bool:
        """Return whether this instance may answer for the partition now."""
        return partition in self._held and time.monotonic() < self._deadline

    @property
    def all_served(self) -> bool:
        """Whether every partition has a live owner, and this instance serves all of its own."""
        owners = self._leases.owners
        return (
            time.monotonic() < self._deadline
            and all(owner in self._alive for owner in owners)
            and self._held == self._leases.held_by(self._name)
        )

    async def run(self) -> None:
        """Renew the leases until cancelled."""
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
        """Try once to renew and rebalance the leases. Return False if another instance wrote the table first."""
        stored, revision = await self._table.read(KEY)
        old = stored or Leases()
        # The revision is a heartbeat that never repeats, even for an instance that was dropped and has come back.
        new = old.without(self._dead(old)).renewed(self._name, revision + 1)
        # Stop serving the partitions that were lost or are being given up, before another instance can take them.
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
        """Give up all partitions, so that the other instances need not wait for the leases to expire."""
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
        """Note the heartbeats, and return the instances whose heartbeat has stood still for a whole lease."""
        # A long gap since the last read does not count: NATS was probably down for all, and nobody could renew.
        now = time.monotonic()
        watched, self._last_read = min(now - self._last_read, 2 * self._lease / _BEATS_PER_LEASE), now
        seen = {}
        for instance, beat in leases.beats.items():
            last, stood = self._seen.get(instance, (None, 0))
            seen[instance] = (beat, stood + watched if beat == last else 0)
            if last not in (None, beat):
                self._alive.add(instance)
        self._seen = seen
        dead = {instance for instance, (_, stood) in seen.items() if stood > self._lease and instance != self._name}
        self._alive = (self._alive & seen.keys()) - dead | {self._name}
        return dead
