"""One dream's tokens and seconds, which its concurrent questions share."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.errors import OutOfTokens, OverBudget

_TICK_SECONDS = 0.25


class Budget:
    """It starts whole, even if `spent` holds what an earlier attempt at the dream used."""

    def __init__(self, spent: Spent, tokens: int, seconds: float) -> None:
        self.spent = spent
        self._tokens, self._seconds = tokens, seconds
        self._before, self._began = spent.model_copy(), time.monotonic()
        self._reserved = 0
        self._released = asyncio.Event()

    @property
    def tokens_left(self) -> int:
        now, before = self.spent, self._before
        return max(0, self._tokens - now.input_tokens - now.output_tokens + before.input_tokens + before.output_tokens)

    @property
    def seconds_left(self) -> float:
        return self._began + self._seconds - time.monotonic()

    @asynccontextmanager
    async def reserving(self, prompt: int, least: int, most: int) -> AsyncIterator[int]:
        """Reserve and yield the limit on one model call's output tokens, which is between `least` and `most`.

        Wait while the running calls might leave too few. Raise `OutOfTokens` if the prompt leaves under `least`.
        """
        while self._reserved and self.tokens_left - self._reserved < prompt + most:
            self._released.clear()
            await self._released.wait()
        cap = min(most, self.tokens_left - prompt)
        if cap < least:
            raise OutOfTokens(f"The model did not finish within {self._tokens:,} tokens.")
        self._reserved += cap
        try:
            yield cap
        finally:
            self._reserved -= cap
            self._released.set()

    @asynccontextmanager
    async def timing(self) -> AsyncIterator[None]:
        """End the block when the time is up. Seconds are counted as they pass, since a worker may be killed in it."""
        if self.seconds_left > 0:
            counting = asyncio.create_task(self._keep_counting())
            try:
                async with asyncio.timeout(self.seconds_left):
                    yield
                return
            except TimeoutError:
                pass
            finally:
                counting.cancel()
                self._count_seconds()
        raise OverBudget(f"The model did not finish within {self._seconds:g} seconds.")

    async def _keep_counting(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            self._count_seconds()

    def _count_seconds(self) -> None:
        self.spent.seconds = round(self._before.seconds + time.monotonic() - self._began, 3)
