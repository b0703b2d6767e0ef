"""What is known of how one revision became another.

Two revisions alone cannot tell a revised entry from one forgotten and another added in its place. The changes that
were asked for can, so they are carried along, and only written files are left to guessing.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple


class Fate(NamedTuple):
    forgotten: bool
    heirs: dict[str, bool]  # the keys that the entry became, and whether that is sure


@dataclass
class Intent:
    departed: set[str] = field(default_factory=set)  # keys of entries whose fate is known
    forgotten: set[str] = field(default_factory=set)
    heirs: dict[str, dict[str, bool]] = field(default_factory=dict)
    taught: set[str] = field(default_factory=set)  # keys of entries that were asked for in so many words
    moves: dict[str, str] = field(default_factory=dict)  # the old path of a file to its new one
    complete: bool = False  # nothing is left to guess

    def forget(self, key: str) -> None:
        self.departed.add(key)
        self.forgotten.add(key)
        self.taught.discard(key)

    def revise(self, key: str, heir: str, *, sure: bool = True) -> None:
        self.departed.add(key)
        self.heirs.setdefault(key, {})[heir] = sure

    def alias(self, one: str, other: str) -> None:
        """Two keys of the same entry, before and after a link in it followed a move."""
        self.heirs.setdefault(one, {})[other] = True
        self.heirs.setdefault(other, {})[one] = True

    def move(self, moves: Mapping[str, str]) -> None:
        """Adds moves that happen at once, after the earlier ones."""
        origins = {now: first for first, now in self.moves.items()}
        for old, new in moves.items():
            if old in origins or old not in self.moves:
                self.moves[origins.get(old, old)] = new

    def fate(self, key: str) -> Fate | None:
        reached = {key: True}
        pending = [key] if key in self.heirs else []
        while pending:
            earlier = pending.pop()
            for heir, sure in self.heirs.get(earlier, {}).items():
                sure = sure and reached[earlier]
                if heir not in reached or sure > reached[heir]:
                    reached[heir] = sure
                    pending.append(heir)
        if not self.complete and self.departed.isdisjoint(reached):
            return None
        forgotten = any(sure and other in self.forgotten for other, sure in reached.items())
        del reached[key]
        return Fate(forgotten, reached)
