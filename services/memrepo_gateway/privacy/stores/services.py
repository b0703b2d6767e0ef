"""What the other three services hold of a drive. The gateway cannot open their stores, so it asks over the bus."""

import asyncio
import sys
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.dreams import DeleteDreams, EraseFromDreams, ExportDreams
from memrepo_contracts.drive import DeleteDrive, EraseFromDrive, ExportBundle
from memrepo_contracts.messages import Actor
from memrepo_contracts.teams import LeaveTeams, ListTeams
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.privacy.stores.tally import ErasureTally
from memrepo_runtime.bus import Bus

_DREAMS_AT_ONCE = 20


@dataclass(frozen=True)
class DriveHistoryData(DriveDataStore):
    """The notes and their history, in the drive service."""

    streams = ("MEMREPO_LOG_*", "MEMREPO_SHELF_DRIVES")

    bus: Bus

    async def export(self, export: DriveExport) -> None:
        if export.member.has_drive:
            staged = await self.bus.ask(ExportBundle(actor=export.actor, drive=export.drive))
            with await self.bus.staging.take(staged) as bundle:
                export.revision, export.paths = await asyncio.to_thread(export.archive.add_drive, bundle)

    async def count(self, erasure: DriveErasure, tally: ErasureTally) -> None:
        tally.add_lines(erasure.found.lines)

    async def erase(self, erasure: DriveErasure) -> None:
        """Rewrite the history without the target. This is the step between the other stores' two sweeps."""
        erasure.rewritten = await self.bus.ask(
            EraseFromDrive(actor=erasure.actor, drive=erasure.drive, operation=erasure.operation, target=erasure.target)
        )

    async def delete(self, deletion: DriveDeletion) -> None:
        operation = ids.hashed(deletion.drive, deletion.generation, length=24)
        await self.bus.ask(DeleteDrive(actor=deletion.actor, drive=deletion.drive, operation=operation))


@dataclass(frozen=True)
class DreamData(DriveDataStore):
    """The journal of a drive's dreams, with their plans and cards, in the dreaming service."""

    streams = ("KV_memrepo-dreams", "MEMREPO_SHELF_DREAMS")

    bus: Bus

    async def export(self, export: DriveExport) -> None:
        if not export.member.has_drive:
            return
        request = ExportDreams(actor=export.actor, drive=export.drive, limit=_DREAMS_AT_ONCE, cursor=None)
        while True:
            page = await self.bus.ask(request)
            for dream in page.dreams:
                # The place of an action's words has its message's length, which would show how much was erased.
                for action in (*dream.actions, *dream.discarded, *dream.skipped):
                    for evidence in action.evidence:
                        evidence.passage = None
                await export.add_json(f"dreams/{dream.id}.json", dream)
            if page.next is None:
                return
            request.cursor = page.next

    async def trace(self, erasure: DriveErasure) -> None:
        erasure.target.citations = (await self.bus.ask(_from_dreams(erasure, dry_run=True))).citations

    async def count(self, erasure: DriveErasure, tally: ErasureTally) -> None:
        tally.add_dreams(await self.bus.ask(_from_dreams(erasure, dry_run=True)))

    async def erase(self, erasure: DriveErasure) -> None:
        """Remove the target from the dreams. The second sweep also tells them the new revisions of their commits."""
        request = _from_dreams(erasure, dry_run=False)
        if erasure.rewritten:
            request.revisions = erasure.rewritten.dreams
        await self.bus.ask(request)

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.bus.ask(DeleteDreams(actor=deletion.actor, drive=deletion.drive))


@dataclass(frozen=True)
class MembershipData(DriveDataStore):
    """A user's teams and switches, in the policy service."""

    streams = ("KV_memrepo-policy",)

    bus: Bus

    async def export(self, export: DriveExport) -> None:
        request = ListTeams(actor=export.actor, org=export.org, member=export.drive, limit=sys.maxsize, cursor=None)
        if teams := (await self.bus.ask(request)).teams:
            await export.add_json("teams.json", teams)
        await export.add_json("switches.json", export.member.switches)

    async def erase(self, erasure: DriveErasure) -> None:
        """Do nothing: the policy service holds no text of a note or a message."""

    async def delete(self, deletion: DriveDeletion) -> None:
        """Take the user out of their teams. Their own record marks the deletion, so the job removes that last."""
        await leave_teams(self.bus, deletion.actor, deletion.drive)


def _from_dreams(erasure: DriveErasure, *, dry_run: bool) -> EraseFromDreams:
    return EraseFromDreams(
        actor=erasure.actor,
        drive=erasure.drive,
        target=erasure.target,
        lines=erasure.found.lines,
        dry_run=dry_run,
        is_new_epoch=erasure.found.commits > 0,
    )


async def leave_teams(bus: Bus, actor: Actor, drive: str) -> None:
    """Take the drive's user out of all teams. Do nothing for a team's drive."""
    if not ids.is_team(drive):
        await bus.ask(LeaveTeams(actor=actor, member=drive))
