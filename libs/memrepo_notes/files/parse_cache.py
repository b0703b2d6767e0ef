"""Bounds the memory of all the parsed notes in a process.

A parsed note is five to a hundred times as large as its file, so a large drive cannot be held parsed. Files report
their parses here, and the oldest are dropped when there are too many. A file whose parse was dropped parses itself
again when it is next asked, so the cache changes only how long things take, and never a result.
"""

import sys
import threading
import time
import weakref
from collections import OrderedDict, deque
from typing import Protocol

from memrepo_notes.markdown import Note

# Measured bytes of memory. A note's characters are held by its blocks twice, by its sections, and by the note.
_PER_NOTE, _PER_SECTION, _PER_BLOCK, _COPIES = 1_000, 350, 290, 4
# A merge goes back and forth between three versions of a note, and would parse a dropped one again for each entry. So
# for some seconds a parse stays even over the limit, as long as all parses together are only a few times its size.
_IN_USE_SECONDS, _IN_USE_TIMES = 30, 4


class Parsed(Protocol):
    def drop_parse(self) -> None: ...


class ParseCache:
    """Tracks the files that hold a parse, without keeping them alive. It is thread-safe."""

    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self._held: OrderedDict[weakref.ref[Parsed], tuple[int, float]] = OrderedDict()  # each one's size and time
        self._total = 0
        # A file may be freed on any thread at any time, even while that thread holds the lock.
        self._freed: deque[weakref.ref[Parsed]] = deque()
        self._lock = threading.Lock()

    @property
    def memory_bytes(self) -> int:
        """The estimated memory of the parses that are held."""
        with self._lock:
            self._forget_freed()
            return self._total

    def add(self, file: Parsed, note: Note) -> None:
        """Count a file's parse, and drop older ones if that exceeds the limit."""
        reference, size = weakref.ref(file, self._freed.append), _memory_of(note)
        with self._lock:
            self._total += size - self._held.pop(reference, (0, 0))[0]
            self._held[reference] = size, time.monotonic()
        self.trim()

    def trim(self) -> None:
        """Drop the oldest parses until the rest fit the limit."""
        while oldest := self._take_surplus():
            if file := oldest():
                file.drop_parse()

    def _take_surplus(self) -> weakref.ref[Parsed] | None:
        with self._lock:
            self._forget_freed()
            if self._total <= self.max_bytes:
                return None
            oldest, (size, added) = next(iter(self._held.items()))
            if self._total <= _IN_USE_TIMES * size and time.monotonic() < added + _IN_USE_SECONDS:
                return None
            del self._held[oldest]
            self._total -= size
            return oldest

    def _forget_freed(self) -> None:
        while self._freed:
            self._total -= self._held.pop(self._freed.popleft(), (0, 0))[0]


def _memory_of(note: Note) -> int:
    sizes = (
        _PER_SECTION + _PER_BLOCK * len(section.body) + _COPIES * sys.getsizeof(section.text)
        for section in note.sections
    )
    return _PER_NOTE + sum(sizes) + 2 * sys.getsizeof(note.front) + 2 * sys.getsizeof(note.tail)


# The drive service sets the limit to what its open drives leave of its memory.
PARSES = ParseCache(128 << 20)
