"""Collects the lines that an erasure takes. They may be all that a drive ever held, so their text is not in memory."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO

from memrepo_contracts.erasure import ErasedPart
from memrepo_notes.erasure import text_of
from memrepo_notes.markdown import key_of

# The other services index a part at a time, which takes about 45 bytes for each character.
PART_LINES, PART_CHARS = 10_000, 1 << 20
_BUCKETS = 1 << 16


class HashedSet:
    """A set of texts that keeps only a hash of 8 bytes for each."""

    def __init__(self) -> None:
        self._buckets: defaultdict[int, array[int]] = defaultdict(partial(array, "q"))

    def __contains__(self, text: object) -> bool:
        return hash(text) in self._buckets.get(hash(text) % _BUCKETS, ())

    def add(self, text: str) -> bool:
        """Add the text, and return whether it is new."""
        if is_new := text not in self:
            self._buckets[hash(text) % _BUCKETS].append(hash(text))
        return is_new


class ErasedLines:
    """Writes the distinct lines, without bullets and stamps, into a file that has one part on each of its lines."""

    def __init__(self, file: IO[bytes]) -> None:
        self.keys = HashedSet()
        self._file = file
        self._lines, self._texts = HashedSet(), HashedSet()
        self._part, self._chars = ErasedPart(), 0

    def add(self, lines: Iterable[str], *, has_key: Callable[[str], bool]) -> None:
        """Add lines as they stand in a file. `has_key` says whether a line's entry key is erased with it."""
        for line in filter(self._lines.add, lines):
            if not (text := text_of(line)):
                continue
            if len(self._part.lines) >= PART_LINES or self._chars >= PART_CHARS:
                self.flush()
            if self._texts.add(text):
                self._part.lines.append(text)
                self._chars += len(text)
            if has_key(line) and self.keys.add(key := key_of(text)):
                self._part.keys.append(key)

    def flush(self) -> None:
        if self._part != ErasedPart():
            self._file.write(self._part.model_dump_json().encode() + b"\n")
        self._part, self._chars = ErasedPart(), 0

    def parts(self) -> Iterator[list[str]]:
        """Yield the lines, a part at a time. No line may be added afterwards."""
        self.flush()
        self._file.seek(0)
        return (ErasedPart.model_validate_json(part).lines for part in self._file)
