"""What is known of how one revision became another.

Two revisions alone cannot tell a revised entry from one forgotten and another added in its place. The changes that
were asked for can, so they are carried along, and only written files are left to guessing.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes.entries import key_in


@dataclass(frozen=True, slots=True)
class Tombstone:
    """An entry that was forgotten, removed or revised."""

    entry: str  # the id that it had
    forgotten: bool = False
    heirs: dict[str, bool] = field(default_factory=dict)  # the ids that it became, and whether that is sure
    late: bool = False  # a stale writer's word on an entry that had left already


class Fate(NamedTuple):
    forgotten: bool
    heirs: dict[str, bool]


@dataclass
class Intent:
    # By key, each with the number of the step that made it.
    tombstones: dict[str, list[tuple[int, Tombstone]]] = field(default_factory=dict)
    taught: set[str] = field(default_factory=set)  # keys of entries that were asked for in so many words
    relinked: set[str] = field(default_factory=set)  # keys that entries got when a link in them followed a move
    moves: dict[str, str] = field(default_factory=dict)  # the old path of a file to its new one
    complete: bool = False  # nothing is left to guess
    count: int = 0

    def add(self, *tombstones: Tombstone) -> None:
        """Those of one call happen at once, so none is about what another became."""
        self.count += 1
        for tombstone in tombstones:
            self.tombstones.setdefault(key_in(tombstone.entry), []).append((self.count, tombstone))

    def revise(self, entry: str, heir: str) -> None:
        self.add(Tombstone(entry, heirs={heir: True}))

    def move(self, moves: Mapping[str, str]) -> None:
        """Adds moves that happen at once, after the earlier ones."""
        origins = {now: first for first, now in self.moves.items()}
        for old, new in moves.items():
            if old in origins or old not in self.moves:
                self.moves[origins.get(old, old)] = new

    def all(self) -> list[Tombstone]:
        return [tombstone for rows in self.tombstones.values() for _, tombstone in rows]

    def rekeyed(self, keys: Mapping[str, str]) -> "Intent":
        """The same, for revisions in which these keys have become others."""

        def renamed(entry: str) -> str:
            key = key_in(entry)
            return keys.get(key, key) + entry[len(key) :]

        if not keys:
            return self
        other = replace(self, tombstones={}, taught={keys.get(key, key) for key in self.taught})
        for number, stone in (row for rows in self.tombstones.values() for row in rows):
            entry, heirs = renamed(stone.entry), {renamed(heir): sure for heir, sure in stone.heirs.items()}
            if {key_in(heir) for heir in heirs} != {key_in(entry)}:
                other.tombstones.setdefault(key_in(entry), []).append(
                    (number, replace(stone, entry=entry, heirs=heirs))
                )
        return other

    def fate(self, entry: str, is_another: Callable[[str], bool] = lambda _: False) -> Fate | None:
        """Follows an entry through its revisions, in the order in which they were made.

        One that moved before it left has a tombstone under another id, so failing its own id its text will do.
        `is_another` rules out the ids that are known to be of other entries with that text.
        """
        forgotten, known = False, self.complete
        heirs: dict[str, bool] = {}
        pending = [(entry, True, 0)]
        seen = set()
        while pending:
            name, sure, since = pending.pop()
            later = [row for row in self.tombstones.get(key_in(name), ()) if row[0] > since]
            own = [row for row in later if row[1].entry == name]
            for number, stone in own or [row for row in later if not is_another(row[1].entry)]:
                if (number, sure) not in seen:
                    seen.add((number, sure))
                    known, forgotten = True, forgotten or (sure and stone.forgotten)
                    for heir, is_sure in stone.heirs.items():
                        heirs[heir] = heirs.get(heir, False) or (sure and is_sure)
                        pending.append((heir, sure and is_sure, number))
        return Fate(forgotten, heirs) if known else None
