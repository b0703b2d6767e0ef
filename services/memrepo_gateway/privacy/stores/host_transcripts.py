"""What the transcripts of the sessions that mounted a drive quote of it, for when all of the drive goes.

Those transcripts are other people's, so they stay. They lose the lines that quote any line that the drive ever held,
unless the session's own user said them.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import Target
from memrepo_contracts.problems import Problem
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.privacy.stores.orders import quotes_of_parts
from memrepo_gateway.transcripts import MessageRedactor, Scrubber, TranscriptStore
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
        """Act for `all` in the second sweep, once no session can read the lines. Other erasures reach hosts anyway."""
        if erasure.target.all and erasure.rewritten and erasure.quotes:
            await self._scrub(erasure.drive, erasure.quotes())

    async def delete(self, deletion: DriveDeletion) -> None:
        if hosts := await self.mounted_by.sessions_of(drive := deletion.drive):
            # Nothing of the drive will be left to screen later messages by, so the sessions keep the time.
            for host in hosts:
                await self._mark(host.id)
            find = FindInDrive(actor=deletion.actor, drive=drive, target=Target(all=True), with_lines=True)
            with await self.bus.staging.take((await self.bus.ask(find)).parts) as parts:
                await self._scrub(drive, quotes_of_parts(parts))

    async def _mark(self, session: str) -> None:
        update = {"mount_deleted": self.clock()}
        # It may have been deleted meanwhile.
        with suppress(Problem):
            await self.mounted_by.sessions.change(session, lambda old: old.model_copy(update=update))

    async def _scrub(self, drive: str, parts: AsyncIterator[list[str]]) -> None:
        # A deletion lists them again here, since a child may have begun before its parent was marked.
        hosts = await self.mounted_by.sessions_of(drive)
        for host in hosts:
            await self.transcripts.fence(host.drive, host.id)
        async for quotes in parts:
            redactor = MessageRedactor(Target(all=True, quotes=quotes), [])
            for host in hosts:
                await Scrubber(self.transcripts, redactor, host.drive, host.id).scrub(after=0)
        for host_drive in {host.drive for host in hosts}:
            await self.transcripts.mark_erased(host_drive)
