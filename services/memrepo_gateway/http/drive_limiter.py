"""Limits how many requests for one drive run at once, so that a burst on one drive does not delay the others."""

import asyncio
from collections import deque

from memrepo_contracts.problems import drive_is_busy

# Twice what the drive service commits in one batch, so that it always has a next batch waiting.
AT_ONCE = 128


class DriveLimiter:
    """Lets a fixed number of requests through for each drive. The rest queue here, where waiting is cheap."""

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._gates: dict[str, _Gate] = {}

    def on(self, drive: str) -> "_Gate":
        """Return the drive's gate, or raise if its queue is full.

        Enter the gate at once with `async with`. That yields True if the request had to queue.
        """
        gate = self._gates.get(drive) or _Gate(self._gates, drive)
        if gate.inside + len(gate.waiting) >= self._max_waiting:
            raise drive_is_busy()
        return gate


class _Gate:
    def __init__(self, gates: dict[str, "_Gate"], drive: str) -> None:
        self._gates = gates
        self._drive = drive
        self.inside = 0
        self.waiting: deque[asyncio.Future[None]] = deque()

    async def __aenter__(self) -> bool:
        self._gates[self._drive] = self
        if self.inside < AT_ONCE:
            self.inside += 1
            return False
        self.waiting.append(waiter := asyncio.get_running_loop().create_future())
        try:
            await waiter
        except asyncio.CancelledError:
            if not waiter.cancelled():
                await self.__aexit__()
            raise
        return True

    async def __aexit__(self, *_: object) -> None:
        """Hand the slot to the next request that still waits, or free it."""
        while self.waiting:
            if not (waiter := self.waiting.popleft()).cancelled():
                waiter.set_result(None)
                return
        self.inside -= 1
        if not self.inside:
            del self._gates[self._drive]
