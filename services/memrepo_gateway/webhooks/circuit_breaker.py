"""Spares a receiver that fails on everything.

Only an event's first attempt counts against the receiver, so the retries of a few events that it always refuses never
hold back the rest. One success ends the pause.
"""

import asyncio
import time

from memrepo_runtime.tasks import wait_for

_IN_A_ROW = 32
# Between two probes: a share of the time for which the receiver has been down, within these bounds.
_SHARE, _LEAST_SECONDS, _MOST_SECONDS = 0.1, 0.25, 60
_YIELD_SECONDS = 0.1


class Breaker:
    def __init__(self) -> None:
        self._failed = 0
        self._since = self._next = 0.0
        self._up = asyncio.Event()

    @property
    def paused(self) -> bool:
        return self._failed >= _IN_A_ROW

    def failed(self) -> None:
        self._failed += 1
        if self._failed == _IN_A_ROW:
            self._since = time.monotonic()
            self._next = self._since + _LEAST_SECONDS
            self._up.clear()

    def reset(self) -> None:
        self._failed = 0
        self._up.set()

    async def turn(self, *, is_retry: bool) -> None:
        """A new event is the better probe, so a retry lets it go first."""
        while self.paused:
            now = time.monotonic()
            if (left := self._next + is_retry * _YIELD_SECONDS - now) <= 0:
                self._next = now + min(max((now - self._since) * _SHARE, _LEAST_SECONDS), _MOST_SECONDS)
                return
            await wait_for(self._up, left)
