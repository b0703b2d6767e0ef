"""The event loop's default executor, which makes every call of `asyncio.to_thread` wait for its organization's turn.

Python runs one thread at a time, so more threads finish an organization's work no sooner. Each only makes everyone
else, the event loop included, wait longer for the interpreter. Bulk work therefore gets one thread for each
organization. Other work gets a few, so that one user's long request does not hold up their colleagues.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import ParamSpec, TypeVar

from memrepo_runtime.fairness.fair_queue import FairQueue
from memrepo_runtime.fairness.tenant import current_tenant

_THREADS, _PER_ORG = 24, 6
_BULK_THREADS = 8

P = ParamSpec("P")
T = TypeVar("T")


class FairThreads(ThreadPoolExecutor):
    """Pass one to `loop.set_default_executor`. It refuses nothing, since its work is part of what was admitted."""

    def __init__(self) -> None:
        super().__init__(_THREADS + _BULK_THREADS, "memrepo")
        self._ordinary = FairQueue("threads", _THREADS, per_org=_PER_ORG)
        self._bulk = FairQueue("bulk threads", _BULK_THREADS, per_org=1)

    def submit(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(self._run(partial(work, *args, **kwargs)), asyncio.get_running_loop())

    async def _run(self, work: Callable[[], T]) -> T:
        async with (self._bulk if current_tenant().is_bulk else self._ordinary).turn():
            running = asyncio.wrap_future(super().submit(work))
            try:
                return await asyncio.shield(running)
            except asyncio.CancelledError:
                # A thread cannot be stopped, so it keeps its slot until it ends.
                await asyncio.gather(running, return_exceptions=True)
                raise
