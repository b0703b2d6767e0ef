"""The table of which instance holds which partition. Each instance rewrites it by compare-and-swap.

An instance raises its heartbeat counter with every write. It counts as dead once another instance has seen that counter
stand still for a whole lease. No clocks are compared, so they need not agree.
"""

from collections.abc import Collection
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts.ids import PARTITIONS


class Leases(BaseModel, frozen=True):
    format: Literal[1] = 1
    beats: dict[str, int] = {}
    owners: tuple[str | None, ...] = (None,) * PARTITIONS

    def held_by(self, instance: str) -> set[int]:
        return {partition for partition, owner in enumerate(self.owners) if owner == instance}

    def without(self, instances: Collection[str]) -> "Leases":
        """Return the table without these instances, and with their partitions free."""
        return Leases(
            beats={instance: beat for instance, beat in self.beats.items() if instance not in instances},
            owners=tuple(None if owner in instances else owner for owner in self.owners),
        )

    def renewed(self, instance: str, beat: int) -> "Leases":
        """Return the table with the instance's new heartbeat and its fair share of the partitions.

        The instance takes only free partitions, and gives up any beyond its share.
        """
        beats = self.beats | {instance: beat}
        share = PARTITIONS // len(beats) + (sorted(beats).index(instance) < PARTITIONS % len(beats))
        free = [partition for partition, owner in enumerate(self.owners) if owner is None]
        held = {*[*sorted(self.held_by(instance)), *free][:share]}
        owners = (
            instance if at in held else None if owner == instance else owner for at, owner in enumerate(self.owners)
        )
        return Leases(beats=beats, owners=tuple(owners))
