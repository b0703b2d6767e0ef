import asyncio
import time
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class SingleFlight(Generic[T]):
    """At most one call under way for each key, so that a burst of requests asks a question once."""

    def __init__(self) -> None:
        self._flying: dict[Hashable, tuple[float, asyncio.Task[T]]] = {}

    async def share(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]], *, not_before: float) -> T:
        """The outcome of a call that started no earlier than this monotonic time."""
        while True:
            if key not in self._flying:
                task = asyncio.create_task(call())
                self._flying[key] = time.monotonic(), task
                task.add_done_callback(lambda done: self._landed(key, done))
            started, task = self._flying[key]
            if started >= not_before:
                return await asyncio.shield(task)
            await asyncio.wait([task])

    def _landed(self, key: Hashable, task: asyncio.Task[T]) -> None:
        del self._flying[key]
        # Marks a failure as seen, in case all who waited for it have gone.
        if not task.cancelled():
            task.exception()
