"""The one retry policy for calls to NATS: try again after a fixed pause, until a deadline."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from memrepo_runtime.errors import OUTAGE

# Long enough for a new cluster, which can take 25 seconds before it places its first stream.
_DEFAULT_SECONDS = 60

T = TypeVar("T")


async def with_retries(
    call: Callable[[], Awaitable[T]],
    seconds: float = _DEFAULT_SECONDS,
    *,
    pause: float = 0.1,
    should_retry: Callable[[Exception], bool] = lambda _: True,
    before_retry: Callable[[], Awaitable[None]] | None = None,
) -> T:
    """Return the call's result, retrying while NATS restarts or elects a leader. The call must be safe to repeat.

    The last error is raised once `seconds` have passed, or as soon as `should_retry` rejects it.
    """
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await call()
        except OUTAGE as error:
            if not should_retry(error) or time.monotonic() > deadline:
                raise
        if before_retry:
            await before_retry()
        await asyncio.sleep(pause)
