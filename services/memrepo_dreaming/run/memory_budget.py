"""Estimates the memory that the inputs of dreams and explanations take, and turns away large ones that do not fit.

Nothing waits here: it would hold a slot that small work needs, and text that may be erased meanwhile.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memrepo_contracts.problems import Problem

# Small work is never turned away, nor is the only large one. Otherwise all that is large must fit in the pool.
SMALL_BYTES, POOL_BYTES = 64 << 20, 512 << 20
# Measured bytes of memory for each character, and for each line of a note or each message.
_PER_CHAR, _PER_LINE = 4, 1_200

Spend = Callable[[int, int], None]  # counts so many more characters and lines


class NoMemory(Problem):
    def __init__(self) -> None:
        super().__init__("busy", "The dreaming service is busy with another large drive. Try again shortly.")


class MemoryBudget:
    def __init__(self) -> None:
        self._large: dict[object, int] = {}
        self._turned_away: set[str] = set()

    def require_room(self, drive: str) -> None:
        """Raise `NoMemory` if the drive did not fit, and no large work has ended since. That saves reading it again."""
        if drive in self._turned_away:
            raise NoMemory

    @contextmanager
    def spending(self, drive: str) -> Iterator[Spend]:
        """Yield a function that counts inputs until the block ends, or raises `NoMemory`."""
        own, size = object(), 0

        def spend(chars: int, lines: int) -> None:
            nonlocal size
            if (size := size + chars * _PER_CHAR + lines * _PER_LINE) <= SMALL_BYTES:
                return
            self._large[own] = size
            if len(self._large) > 1 and sum(self._large.values()) > POOL_BYTES:
                del self._large[own]
                self._turned_away.add(drive)
                raise NoMemory

        try:
            yield spend
        finally:
            if self._large.pop(own, None):
                self._turned_away.clear()
