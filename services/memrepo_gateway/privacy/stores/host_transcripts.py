"""What the transcripts of the sessions that mounted a drive quote of it, for when all of the drive goes.

Those transcripts are other people's, so they stay. They lose the lines that quote any line that the drive ever held,
unless the session's own user said them.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import ErasedPart, Target
from memrepo_contracts.messages import Actor
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.transcripts import MessageRedactor, Scrubber, TranscriptStore, message_fingerprints
from memrepo_notes.erasure import quotes_in
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import Locks


@dataclass(frozen=True)
class HostTranscriptData(DriveDataStore):
    streams = ()

    bus: Bus
    transcripts: TranscriptStore
    mounted_by: MountedBy
    note_use: NoteUseRecorder
    locks: Locks

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the transcripts are other users'."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Act in the first sweep of `all`, while the drive still has its lines. Other erasures know theirs."""
        if erasure.target.all and not erasure.rewritten:
            part = 0
            async for quotes in self._quotes(erasure.actor, erasure.drive):
                fingerprints = await asyncio.to_thread(message_fingerprints, erasure.drive, quotes)
                record, operation = NoteUse(fingerprints=sorted(fingerprints)), f"{erasure.operation}.hosts"
                await self.note_use.erased(erasure.drive, record, operation, part, is_all=False)
                await self._scrub(erasure.drive, quotes)
                part += 1

    async def delete(self, deletion: DriveDeletion) -> None:
        async for quotes in self._quotes(deletion.actor, deletion.drive):
            await self._scrub(deletion.drive, quotes)

    async def _quotes(self, actor: Actor, drive: str) -> AsyncIterator[list[str]]:
        """Yield the drive's lines a part at a time, if any session has mounted it."""
        if await self.mounted_by.sessions_of(drive):
            reply = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=Target(all=True), with_lines=True))
            with await self.bus.staging.take(reply.parts) as parts:
                while data := await asyncio.to_thread(parts.readline):
                    yield quotes_in(ErasedPart.model_validate_json(data).lines)

    async def _scrub(self, drive: str, quotes: list[str]) -> None:
        redactor, hosts = MessageRedactor(Target(all=True, quotes=quotes), []), await self.mounted_by.sessions_of(drive)
        for host in hosts:
            await self.transcripts.fence(host.drive, host.id)
            async with self.locks.hold(f"transcripts.{host.drive}"):
                await Scrubber(self.transcripts, redactor, host.drive, host.id).scrub(after=0)
        for host_drive in {host.drive for host in hosts}:
            await self.transcripts.mark_erased(host_drive)
