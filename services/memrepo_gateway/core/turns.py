import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts.problems import drive_is_busy

# Two of the drive's groups, so that it never runs dry.
_AT_ONCE = 128


class Turns:
    """Lets a burst for one drive through a few at a time. The rest wait here, where waiting costs nothing."""

    def __init__(self, max_waiting: int) -> None:
        self._max_waiting = max_waiting
        self._gates: dict[str, asyncio.Semaphore] = {}
        self._present: Counter[str] = Counter()

    @asynccontextmanager
    async def on(self, drive: str) -> AsyncIterator[bool]:
        """Yields whether the request had to wait."""
        if self._present[drive] >= self._max_waiting:
            raise drive_is_busy()
        gate = self._gates.get(drive) or self._gates.setdefault(drive, asyncio.Semaphore(_AT_ONCE))
        self._present[drive] += 1
        try:
            waits = gate.locked()
            async with gate:
                yield waits
        finally:
            self._present[drive] -= 1
            if not self._present[drive]:
                del self._present[drive], self._gates[drive]
