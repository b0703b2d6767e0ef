"""Compact forms of what a drive's history knows about entries. That is never dropped, so it must be small.

As objects, an id takes about 200 bytes and a tombstone up to 750. As text they take little more than their characters.
The two packed classes are stored in the drive's log, so their field names and their text must not change.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from memrepo_notes.diff.tombstones import Tombstone
from memrepo_notes.markdown import KEY_LENGTH

# A save with no more items than this keeps them as objects.
FEW = 256
_ITEM = re.compile(r"[^\n]+")


@dataclass(frozen=True, slots=True)
class PackedIds:
    """Entry ids, one on each line."""

    packed: str

    @classmethod
    def of(cls, ids: Iterable[str]) -> "PackedIds":
        return cls("".join([f"{one}\n" for one in ids]))

    def __iter__(self) -> Iterator[str]:
        return (found[0] for found in _ITEM.finditer(self.packed))

    def __len__(self) -> int:
        return self.packed.count("\n")


@dataclass(frozen=True, slots=True)
class PackedTombstones:
    """Tombstones, one on each line: the id, a digit of flags, and each successor's id followed by 1 if it is sure."""

    packed: str

    @classmethod
    def of(cls, tombstones: Iterable[Tombstone]) -> "PackedTombstones":
        def line(one: Tombstone) -> str:
            heirs = "".join(f" {heir}{sure:d}" for heir, sure in one.heirs.items())
            return f"{one.entry} {one.forgotten + 2 * one.relinked + 4 * one.late}{heirs}\n"

        return cls("".join(map(line, tombstones)))

    def __iter__(self) -> Iterator[Tombstone]:
        return (tombstone for _, tombstone in self.placed())

    def __len__(self) -> int:
        return self.packed.count("\n")

    def placed(self) -> Iterator[tuple[int, Tombstone]]:
        """Yield each tombstone with the place at which `at` finds it."""
        return ((found.start(), _tombstone(found[0])) for found in _ITEM.finditer(self.packed))

    def at(self, place: int) -> Tombstone:
        return _tombstone(self.packed[place : self.packed.index("\n", place)])


def _tombstone(line: str) -> Tombstone:
    entry, digit, *heirs = line.split(" ")
    flags, successors = int(digit), {heir[:-1]: heir[-1] == "1" for heir in heirs}
    return Tombstone(entry, bool(flags & 1), successors, bool(flags & 2), bool(flags & 4))


class EntryTable:
    """A map from entry ids to numbers, at about 35 bytes for each. A key finds the latest id that begins with it."""

    def __init__(self) -> None:
        self._buckets: dict[str, bytearray] = {}
        self._bytes = 0

    @property
    def memory_bytes(self) -> int:
        return self._bytes * 9 // 8 + 150 * len(self._buckets)

    def put(self, entry: str, number: int) -> None:
        row = f"\n{entry} {number:x};".encode()
        self._buckets.setdefault(entry[:3], bytearray()).extend(row)
        self._bytes += len(row)

    def get(self, id_or_key: str) -> int | None:
        bucket = self._buckets.get(id_or_key[:3])
        if not (bucket and id_or_key.isascii()):
            return None
        at = bucket.rfind(f"\n{id_or_key}{'' if len(id_or_key) == KEY_LENGTH else ' '}".encode())
        return None if at < 0 else int(bucket[bucket.index(b" ", at) + 1 : bucket.index(b";", at)], 16)
