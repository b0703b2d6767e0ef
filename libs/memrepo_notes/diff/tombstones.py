"""What is known of how one revision became another.

Two revisions alone cannot tell a revised entry from one forgotten and another added in its place. The changes that
were asked for can, so they are carried along, and only written files are left to guessing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from memrepo_notes.files.entries import key_in

# How many entries with the same text may each be the one that moved.
_MAX_DUPLICATES = 8


@dataclass(frozen=True, slots=True)
class Tombstone:
    """An entry that was forgotten, removed or revised."""

    entry: str  # the id that it had
    forgotten: bool = False
    heirs: dict[str, bool] = field(default_factory=dict)  # the ids that it became, and whether that is sure
    relinked: bool = False  # all that happened is that a link in it followed a move
    late: bool = False  # a stale writer's word on an entry that had left already


class Fate(NamedTuple):
    entry: str  # the id under which it left
    forgotten: bool
    successors: dict[str, bool]


@dataclass
class KnownEdits:
    # By key and id, each with the number of the step that made it.
    tombstones: dict[str, dict[str, list[tuple[int, Tombstone]]]] = field(default_factory=dict)
    taught: set[str] = field(default_factory=set)  # keys of entries that were asked for in so many words
    relinked: set[str] = field(default_factory=set)  # keys that entries got when a link in them followed a move
    moves: dict[str, str] = field(default_factory=dict)  # the old path of a file to its new one
    complete: bool = False  # nothing is left to guess
    count: int = 0

    @classmethod
    def of_commit(cls, revised: Mapping[str, Sequence[str]], moves: dict[str, str]) -> "KnownEdits":
        edits = cls(moves=moves, complete=True)
        edits.add(*(Tombstone(entry, heirs=dict.fromkeys(successors, True)) for entry, successors in revised.items()))
        return edits

    def add(self, *tombstones: Tombstone) -> None:
        """Those of one call happen at once, so none is about what another became."""
        self.count += 1
        for tombstone in tombstones:
            self._file(self.count, tombstone)

    def _file(self, number: int, tombstone: Tombstone) -> None:
        by_id = self.tombstones.setdefault(key_in(tombstone.entry), {})
        by_id.setdefault(tombstone.entry, []).append((number, tombstone))

    def _rows(self) -> Iterator[tuple[int, Tombstone]]:
        return (row for by_id in self.tombstones.values() for rows in by_id.values() for row in rows)

    def revise(self, entry: str, successor: str) -> None:
        self.add(Tombstone(entry, heirs={successor: True}))

    def move(self, moves: Mapping[str, str]) -> None:
        """Adds moves that happen at once, after the earlier ones."""
        origins = {now: first for first, now in self.moves.items()}
        for old, new in moves.items():
            if old in origins or old not in self.moves:
                self.moves[origins.get(old, old)] = new

    def all(self) -> list[Tombstone]:
        return [tombstone for _, tombstone in self._rows()]

    def rekeyed(self, keys: Mapping[str, str]) -> "KnownEdits":
        """The same, for revisions in which these keys have become others."""

        def renamed(entry: str) -> str:
            key = key_in(entry)
            return keys.get(key, key) + entry[len(key) :]

        if not keys:
            return self
        other = replace(self, tombstones={}, taught={keys.get(key, key) for key in self.taught})
        for number, tombstone in self._rows():
            entry, successors = (
                renamed(tombstone.entry),
                {renamed(successor): sure for successor, sure in tombstone.heirs.items()},
            )
            if {key_in(successor) for successor in successors} != {key_in(entry)}:
                other._file(number, replace(tombstone, entry=entry, heirs=successors))
        return other

    def fate(self, entry: str, is_another: Callable[[str], bool] = lambda _: False) -> Fate | None:
        """Follows an entry through its revisions, in the order in which they were made.

        One that moved before it left has a tombstone under another id, so failing its own id its text will do.
        `is_another` rules out the ids that are known to be of other entries with that text.
        """
        forgotten, left_as = False, None
        successors: dict[str, bool] = {}
        pending = [(entry, True, 0)]
        seen = set()
        while pending:
            name, sure, since = pending.pop()
            by_id = self.tombstones.get(key_in(name), {})
            own = [row for row in by_id.get(name, ()) if row[0] > since]
            others = (by_id[other] for other in islice(by_id, _MAX_DUPLICATES) if not is_another(other))
            for number, tombstone in own or [row for rows in others for row in rows if row[0] > since]:
                if (number, id(tombstone), sure) not in seen:
                    seen.add((number, id(tombstone), sure))
                    left_as, forgotten = left_as or tombstone.entry, forgotten or (sure and tombstone.forgotten)
                    for successor, is_sure in tombstone.heirs.items():
                        successors[successor] = successors.get(successor, False) or (sure and is_sure)
                        pending.append((successor, sure and is_sure, number))
        return Fate(left_as, forgotten, successors) if left_as else None
