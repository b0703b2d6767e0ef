"""Known edits: what saves have recorded about how one revision became another.

Two revisions alone cannot show whether an entry was revised, or was forgotten and another added in its place. The
changes that a writer asked for do show it, so they are recorded as tombstones. Only files that were written whole are
left to guessing.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from memrepo_notes.files import key_in

# At most this many entries with the same text are considered when looking for one that moved.
_MAX_DUPLICATES = 8


@dataclass(frozen=True, slots=True)
class Tombstone:
    """The record of an entry that was forgotten, removed or revised.

    Tombstones are stored in the drive's log, so the field names, such as `heirs` for the successors, must not change.
    """

    entry: str  # the id that it had
    forgotten: bool = False
    heirs: dict[str, bool] = field(default_factory=dict)  # its successors' ids, each with whether that is sure
    relinked: bool = False  # its only change is a link that was updated after a file moved
    late: bool = False  # it comes from a stale save, about an entry that was already gone


class Fate(NamedTuple):
    """What became of an entry over any number of edits. `successors` has every later id, and whether it is sure."""

    entry: str  # the id that it had when it was first removed or revised
    forgotten: bool
    successors: dict[str, bool]


@dataclass
class KnownEdits:
    """The removals, revisions and file moves that are known to lie between two revisions."""

    # By key and then by id. Each tombstone has the number of the call to `add` that brought it, which orders them.
    tombstones: dict[str, dict[str, list[tuple[int, Tombstone]]]] = field(default_factory=dict)
    taught: set[str] = field(default_factory=set)  # keys of entries that a writer explicitly asked to keep
    relinked: set[str] = field(default_factory=set)  # new keys of entries whose links were updated after a move
    moves: dict[str, str] = field(default_factory=dict)  # the old path of a file to its new one
    replaced: dict[str, str] = field(default_factory=dict)  # as in `SaveRecord`
    complete: bool = False  # these are all the edits, so nothing needs guessing
    only: set[str] | None = None  # the keys of the entries that matter, if not all do; no other is followed
    count: int = 0

    @classmethod
    def of_commit(cls, revised: Mapping[str, Sequence[str]], moves: dict[str, str]) -> "KnownEdits":
        """Return the complete edits of one commit, from the revisions and moves in its trailer."""
        edits = cls(moves=moves, complete=True)
        edits.add(*(Tombstone(entry, heirs=dict.fromkeys(successors, True)) for entry, successors in revised.items()))
        return edits

    def add(self, *tombstones: Tombstone) -> None:
        """Record tombstones as one step. They happened at once, so none applies to another's successor."""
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
        """Record file moves that happen at once, after the earlier ones: a to b, then b to c, gives a to c."""
        origins = {now: first for first, now in self.moves.items()}
        for old, new in moves.items():
            if old in origins or old not in self.moves:
                self.moves[origins.get(old, old)] = new

    def all(self) -> list[Tombstone]:
        return [tombstone for _, tombstone in self._rows()]

    def rekeyed(self, keys: Mapping[str, str]) -> "KnownEdits":
        """Return these edits with entry keys replaced as {old key: new key}, for use after links are updated."""

        def renamed(entry: str) -> str:
            key = key_in(entry)
            return keys.get(key, key) + entry[len(key) :]

        if not keys:
            return self
        other = replace(self, tombstones={}, taught={keys.get(key, key) for key in self.taught})
        other.only = self.only and self.only | {keys.get(key, key) for key in self.only}
        for number, tombstone in self._rows():
            entry, successors = (
                renamed(tombstone.entry),
                {renamed(successor): sure for successor, sure in tombstone.heirs.items()},
            )
            if {key_in(successor) for successor in successors} != {key_in(entry)}:
                other._file(number, replace(tombstone, entry=entry, heirs=successors))
        return other

    def fate(self, entry: str, is_another: Callable[[str], bool] = lambda _: False) -> Fate | None:
        """Follow an entry through its revisions, oldest first. Return None if no tombstone concerns it.

        An entry that moved before it was removed has its tombstone under another id. So if there is none for its own
        id, one with the same text is used, unless `is_another` says that its id belongs to a different entry.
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
