"""Pauses deliveries to a receiver that fails on every event, except for an occasional probe.

Only an event's first attempt counts against the receiver, so retrying a few events that it always refuses never holds
back the rest. One success ends the pause.
"""

import asyncio
import time

from memrepo_runtime.tasks import wait_for

_FAILURES_TO_PAUSE = 32
# The time between probes is this share of the time since the pause began, within these bounds.
_SHARE, _MIN_SECONDS, _MAX_SECONDS = 0.1, 0.25, 60
_YIELD_SECONDS = 0.1


class CircuitBreaker:
    def __init__(self) -> None:
        self._failed = 0
        self._paused_at = self._next_probe = 0.0
        self._recovered = asyncio.Event()

    @property
    def paused(self) -> bool:
        return self._failed >= _FAILURES_TO_PAUSE

    def failed(self) -> None:
        self._failed += 1
        if self._failed == _FAILURES_TO_PAUSE:
            self._paused_at = time.monotonic()
            self._next_probe = self._paused_at + _MIN_SECONDS
            self._recovered.clear()

    def reset(self) -> None:
        self._failed = 0
        self._recovered.set()

    async def wait_until_allowed(self, *, is_retry: bool) -> None:
        """Return at once unless paused. Otherwise wait until the next probe is due, or the pause ends.

        A new event is a better probe than a retry, so a retry waits slightly longer.
        """
        while self.paused:
            now = time.monotonic()
            if (left := self._next_probe + is_retry * _YIELD_SECONDS - now) <= 0:
                self._next_probe = now + min(max((now - self._paused_at) * _SHARE, _MIN_SECONDS), _MAX_SECONDS)
                return
            await wait_for(self._recovered, left)
