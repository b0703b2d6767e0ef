"""Estimates the memory that a dream's inputs take. Large ones take turns, since two may not fit at once."""

from contextlib import AsyncExitStack

from memrepo_runtime.fairness import FairQueue

SMALL_BYTES = 64 << 20
# Measured bytes of memory for each character, and for each line of a note or each message.
_PER_CHAR, _PER_LINE = 4, 1_200


class MemoryBudget(AsyncExitStack):
    """The budget of one dream or explanation. Leaving its block ends the turn, if it took one."""

    def __init__(self, large: FairQueue) -> None:
        super().__init__()
        self._large, self._bytes = large, 0

    async def spend(self, chars: int, lines: int) -> None:
        """Count a page of inputs, and wait for a turn if they have become large with it."""
        before, self._bytes = self._bytes, self._bytes + chars * _PER_CHAR + lines * _PER_LINE
        if before <= SMALL_BYTES < self._bytes:
            await self.enter_async_context(self._large.turn())
