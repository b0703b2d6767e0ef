"""A semaphore whose slots are shared out by organization.

The rules:

1. A free slot goes to the waiting organization that holds the fewest. Those that hold equally many take turns, and an
   organization's own work starts in the order in which it came.
2. No organization holds more than `per_org` slots, and none that holds a slot takes the last free one. Running work is
   never interrupted, so that slot is what lets a quiet organization start at once.
3. An organization is refused as `busy` once the weights of its waiting work add up to `max_waiting`. When those of all
   organizations add up to `_FULL_LINES` times as much, each may have only one piece of work waiting.
"""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import prometheus_client as prometheus

from memrepo_contracts.problems import Problem
from memrepo_runtime.fairness.tenant import current_tenant

_FULL_LINES = 4

# These belong to the process and not to a service, because the services of `memrepo serve` share their threads.
_WAITED = prometheus.Histogram(
    "memrepo_fair_wait_seconds",
    "Waits of heavy work for its turn.",
    ["queue"],
    buckets=(0.001, 0.01, 0.1, 0.5, 1, 5, 15, 60, 300),
)
_WAITING = prometheus.Gauge("memrepo_fair_waiting", "Heavy work that is waiting for its turn.", ["queue"])
_REFUSED = prometheus.Counter("memrepo_fair_refused", "Heavy work that met its organization's full queue.", ["queue"])


def count_refusal(queue: str) -> None:
    """Count a refusal by a queue that is bounded elsewhere."""
    _REFUSED.labels(queue).inc()


class FairQueue:
    def __init__(self, name: str, slots: int, *, per_org: int | None = None, max_waiting: int | None = None) -> None:
        """`name` is a plural noun, for the metrics and the refusal. Without `max_waiting`, nothing is refused."""
        self._name = name
        self._free = slots
        self._per_org = per_org or slots
        self._max_waiting = max_waiting
        self._held = Counter[str]()
        # The organization whose turn is next comes first. Its line has the weight of each piece of work.
        self._lines: dict[str, dict[asyncio.Future[None], int]] = {}
        self._waited, self._waiting, self._refused = _WAITED.labels(name), _WAITING.labels(name), _REFUSED.labels(name)

    @asynccontextmanager
    async def turn(self, weight: int = 1) -> AsyncIterator[None]:
        """Wait for a slot for the current task's organization, and hold it for the duration of the block."""
        self.require_room()
        org, granted = current_tenant().org, asyncio.get_running_loop().create_future()
        self._lines.setdefault(org, {})[granted] = weight
        self._grant()
        try:
            with self._waited.time(), self._waiting.track_inprogress():
                # Shielded, so that a cancelled task's place is given up here alone, and is never granted after that.
                await asyncio.shield(granted)
            yield
        finally:
            if granted.done():
                self._release(org)
            else:
                del self._lines[org][granted]
                if not self._lines[org]:
                    del self._lines[org]

    def require_room(self) -> None:
        """Raise `busy` if the current task's organization has as much work waiting as it may."""
        org = current_tenant().org
        if self._max_waiting is None or org not in self._lines:
            return
        weights = {other: sum(line.values()) for other, line in self._lines.items()}
        if weights[org] >= self._max_waiting or sum(weights.values()) >= _FULL_LINES * self._max_waiting:
            self._refused.inc()
            raise Problem("busy", f"Too many {self._name} of this organization are waiting. Try again shortly.")

    def _release(self, org: str) -> None:
        self._free += 1
        self._held[org] -= 1
        if not self._held[org]:
            del self._held[org]
        if org in self._lines:
            self._lines[org] = self._lines.pop(org)
        self._grant()

    def _grant(self) -> None:
        while self._free and self._lines:
            org = min(self._lines, key=self._held.__getitem__)
            if self._held[org] >= (self._per_org if self._free > 1 else 1):
                return
            self._free -= 1
            self._held[org] += 1
            line = self._lines.pop(org)
            granted = next(iter(line))
            del line[granted]
            granted.set_result(None)
            if line:
                self._lines[org] = line
