"""Gathers all that is held on a user into a zip. One transcript, or one page of dreams, is in memory at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import IO

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor
from memrepo_contracts.policy import LookUpMember
from memrepo_gateway.privacy.export_archive import ExportArchive
from memrepo_gateway.privacy.stores import DriveDataStore, DriveExport
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class Exporter:
    bus: Bus
    stores: Sequence[DriveDataStore]
    clock: Clock

    async def export(self, actor: Actor, org: str, user: str, into: IO[bytes]) -> None:
        """Write the zip into the file `into`."""
        drive, now = ids.drive_of(org, user), datetime.fromtimestamp(self.clock(), UTC)
        member = await self.bus.ask(LookUpMember(actor=actor, drive=drive))
        with ExportArchive(into, now) as archive:
            export = DriveExport(actor, org, drive, member, archive)
            for store in self.stores:
                await store.export(export)
            about = {"format": 1, "exported_at": now, "org": org, "user": user, "drive": drive}
            await export.add_json("export.json", {**about, "revision": export.revision})
