"""Background tasks, and waiting that can be cancelled reliably."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import Context
from typing import Any, TypeVarTuple

from structlog.typing import FilteringBoundLogger

# Long enough for a cancelled task to clean up.
_CANCEL_AGAIN_SECONDS = 3

Arguments = TypeVarTuple("Arguments")


def raise_if_cancelled() -> None:
    """Raise `CancelledError` if this task has been cancelled. Loops that call NATS call this in every round.

    On Python 3.11 a call to NATS swallows a cancellation that comes together with its answer.
    """
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def after_the_answer(work: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
    """Run bookkeeping that the caller should not wait for, in this trace, as soon as this task next waits."""
    asyncio.get_running_loop().call_soon(work, *arguments)


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Wait until the event is set or the time is up."""
    raise_if_cancelled()
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


class Tasks:
    """A group of background tasks, which are logged if they fail and are ended together."""

    def __init__(self, log: FilteringBoundLogger) -> None:
        self._log = log
        self._running: set[asyncio.Task[None]] = set()

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        # A fresh context, so that long work is not booked to the trace that happened to start it.
        task = asyncio.get_running_loop().create_task(work, context=Context())
        self._running.add(task)
        task.add_done_callback(self._ended)
        return task

    async def close(self, grace: float = 0) -> None:
        """Give the tasks `grace` seconds to finish, then cancel the rest and wait until they have ended."""
        if self._running and grace:
            await asyncio.wait(self._running, timeout=grace)
        while self._running:
            for task in self._running:
                task.cancel()
            await asyncio.wait(self._running, timeout=_CANCEL_AGAIN_SECONDS)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self._log.error("task failed", exc_info=error)
