"""What the transcripts of the sessions that mounted a drive quote of it, for when all of the drive goes.

Those transcripts are other people's, so they stay. They lose the lines that quote any line that the drive ever held,
unless the session's own user said them. From before that until the drive is empty, the screen stores only those users'
words, so no later message and no line that is saved meanwhile needs another pass.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import ErasedPart, Target
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.transcripts import MessageRedactor, Scrubber, TranscriptStore
from memrepo_notes.erasure import quotes_in
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class HostTranscriptData(DriveDataStore):
    streams = ()

    bus: Bus
    transcripts: TranscriptStore
    mounted_by: MountedBy
    clock: Clock

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the transcripts are other users'."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Act for `all` in the first sweep, while the drive has its lines. Other erasures reach hosts anyway."""
        if erasure.target.all and not erasure.rewritten:
            await self._scrub(erasure.actor, erasure.drive)

    async def delete(self, deletion: DriveDeletion) -> None:
        # Nothing of the drive will be left to screen later messages by, so the sessions keep the time.
        update = {"mount_deleted": self.clock()}
        for host in await self.mounted_by.sessions_of(deletion.drive):
            # It may have been deleted meanwhile.
            with suppress(Problem):
                await self.mounted_by.sessions.change(host.id, lambda old: old.model_copy(update=update))
        await self._scrub(deletion.actor, deletion.drive)

    async def _scrub(self, actor: Actor, drive: str) -> None:
        """Scrub what is stored. The screen must be in place, and so must precede the listing of the sessions."""
        if not (hosts := await self.mounted_by.sessions_of(drive)):
            return
        for host in hosts:
            await self.transcripts.fence(host.drive, host.id)
        find = FindInDrive(actor=actor, drive=drive, target=Target(all=True), with_lines=True)
        with await self.bus.staging.take((await self.bus.ask(find)).parts) as parts:
            while part := await asyncio.to_thread(parts.readline):
                target = Target(all=True, quotes=quotes_in(ErasedPart.model_validate_json(part).lines))
                redactor = MessageRedactor(target, [], {host.id for host in hosts if host.unnamed_role == "user"})
                for host in hosts:
                    await Scrubber(self.transcripts, redactor, host.drive, host.id).scrub(after=0)
        for host_drive in {host.drive for host in hosts}:
            await self.transcripts.mark_erased(host_drive)
