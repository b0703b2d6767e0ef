"""Which copy of the service holds which partition: one table, which each copy rewrites in turn.

A copy counts up its beat with every write. One whose beat another copy has seen stand still for a whole lease is
dead. No clocks are compared, so they need not agree.
"""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.ids import PARTITIONS


class Leases(BaseModel, frozen=True):
    format: Literal[1] = 1
    beats: dict[str, int] = {}
    owners: tuple[str | None, ...] = (None,) * PARTITIONS

    def held_by(self, copy: str) -> set[int]:
        return {partition for partition, owner in enumerate(self.owners) if owner == copy}

    def without(self, copies: Collection[str]) -> "Leases":
        return Leases(
            beats={copy: beat for copy, beat in self.beats.items() if copy not in copies},
            owners=tuple(None if owner in copies else owner for owner in self.owners),
        )

    def renewed(self, copy: str, beat: int) -> "Leases":
        """With the copy's fair share: it takes only what is free, and gives up what is too much."""
        beats = self.beats | {copy: beat}
        share = PARTITIONS // len(beats) + (sorted(beats).index(copy) < PARTITIONS % len(beats))
        free = [partition for partition, owner in enumerate(self.owners) if owner is None]
        held = {*[*sorted(self.held_by(copy)), *free][:share]}
        owners = (copy if at in held else None if owner == copy else owner for at, owner in enumerate(self.owners))
        return Leases(beats=beats, owners=tuple(owners))
