"""Lets a drive that was loaded from a tip cache know what it does not know.

A tip cache leaves out the drive's receipts, and its save records if they are many. In their place it lists a short hash
of each operation and each entry that they concern. A request that meets one of those raises `HistoryNeeded`, and runs
again once the history is loaded. Any other request gets the answer that the whole drive would give.
"""

import struct
from bisect import bisect_left
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from zlib import crc32

import numpy as np

from memrepo_drive.git import HistoryNeeded
from memrepo_drive.log import Receipt
from memrepo_notes.diff import HistoryIndex, KnownEdits, SaveRecord, Tombstone
from memrepo_notes.files import key_in

# What a hash stands for. These and the hash function are stored, and must not change.
_OPERATION, _REMOVED, _HAS_SOURCE = "o", "r", "s"
_HEAD = struct.Struct("<q")


class Omitted:
    """What a tip cache has left out: the serial of the last removal, or -1, and then the sorted 32-bit hashes."""

    def __init__(self, data: bytes = _HEAD.pack(-1)) -> None:
        self.data = data
        (self.last_removal,) = _HEAD.unpack_from(data)
        self._hashes = np.frombuffer(data, "<u4", offset=_HEAD.size)

    @classmethod
    def of(cls, receipts: Iterable[Receipt], records: Sequence[SaveRecord]) -> "Omitted":
        """Describe these receipts and save records."""
        hashes, with_source = [_hash(_OPERATION, receipt.operation) for receipt in receipts], set[int]()
        for record in records:
            for tombstone in record.tombstones:
                hashes.append(_hash(_REMOVED, key_in(tombstone.entry)))
                if _hash(_HAS_SOURCE, key_in(tombstone.entry)) in with_source:
                    with_source.update(_hash(_HAS_SOURCE, key_in(heir)) for heir in tombstone.heirs)
            for entries in (record.taught, record.seconded) if record.source else ():
                with_source.update(_hash(_HAS_SOURCE, key_in(entry)) for entry in entries)
        last_removal = max((record.serial for record in records if record.tombstones), default=-1)
        return cls(_HEAD.pack(last_removal) + np.unique(np.array([*hashes, *with_source], "<u4")).tobytes())

    def check_operation(self, operation: str) -> None:
        """Raise `HistoryNeeded` if the operation may have a receipt that was left out."""
        self.check(_OPERATION, operation)

    def check(self, kind: str, name: str) -> None:
        wanted = _hash(kind, name)
        at = bisect_left(self._hashes, wanted)
        if at < len(self._hashes) and self._hashes[at] == wanted:
            raise HistoryNeeded


def moves_and_conflicts(records: Iterable[SaveRecord]) -> list[SaveRecord]:
    """Return what a tip cache keeps of save records that it leaves out."""
    return [
        replace(record, tombstones=(), taught=(), seconded=(), repeated=(), absorbed={}, pushed=(), replaced={})
        for record in records
        if record.moves or record.conflicts
    ]


class PartialHistory(HistoryIndex):
    """An index of the moves, the conflicts and the newer save records, which refuses to answer from the others."""

    def __init__(self, omitted: Omitted) -> None:
        self._omitted = omitted
        super().__init__()

    def sources(self, id_or_key: str) -> tuple[str, ...]:
        self._omitted.check(_HAS_SOURCE, key_in(id_or_key))
        return super().sources(id_or_key)

    def tombstone(self, id_or_key: str) -> tuple[SaveRecord, Tombstone] | None:
        if (found := super().tombstone(id_or_key)) is None:
            self._omitted.check(_REMOVED, key_in(id_or_key))
        return found

    def removals_at(self, serial: int) -> list[SaveRecord]:
        if serial <= self._omitted.last_removal:
            raise HistoryNeeded
        return super().removals_at(serial)

    def since(self, serial: int, but: Container[int] = (), of: Iterable[str] | None = None) -> KnownEdits:
        if serial < self._omitted.last_removal:
            raise HistoryNeeded
        return super().since(serial, but, of)

    def serial_before(self, at: float, otherwise: int) -> int:
        if self._omitted.last_removal >= 0:
            raise HistoryNeeded
        return super().serial_before(at, otherwise)


def _hash(kind: str, name: str) -> int:
    return crc32((kind + name).encode(errors="replace"))
