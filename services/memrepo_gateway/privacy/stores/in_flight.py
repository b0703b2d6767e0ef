"""Text of a drive that is stored only while an operation on the drive is under way."""

from dataclasses import dataclass

from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_runtime.bus import Bus


@dataclass(frozen=True)
class StagedBodyData(DriveDataStore):
    """Erases and deletes a drive's staged bodies: requests and replies that are too large for one bus message."""

    streams = ("MEMREPO_SHELF_TRANSIT",)

    bus: Bus

    async def export(self, export: DriveExport) -> None:
        """Add nothing: a staged body is a passing copy of what another store holds."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Discard all of the drive's staged bodies in the second sweep, when no new one can quote the old history."""
        if erasure.rewritten:
            await self.bus.discard_staged(erasure.drive)

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.bus.discard_staged(deletion.drive)
