"""Lets concurrent callers share one call."""

import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """Runs at most one call at a time for each key, so that a burst of requests asks a question once."""

    def __init__(self) -> None:
        self._running: dict[Hashable, tuple[float, asyncio.Task[T]]] = {}

    async def share(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]], *, not_before: float) -> T:
        """Return the result of the running call for this key, or of a new one.

        A call that started before the monotonic time `not_before` is too old to share, and is waited out first.
        """
        while True:
            if key not in self._running:
                task = asyncio.create_task(call())
                self._running[key] = time.monotonic(), task
                task.add_done_callback(lambda done: self._finished(key, done))
            started, task = self._running[key]
            if started >= not_before:
                return await asyncio.shield(task)
            await asyncio.wait([task])

    def _finished(self, key: Hashable, task: asyncio.Task[T]) -> None:
        del self._running[key]
        # Marks a failure as seen, in case all who waited for it have gone.
        if not task.cancelled():
            task.exception()
