"""What the transcripts of the sessions that mounted a drive quote of it, for when all of the drive goes.

Those transcripts are other people's, so they stay. They lose the lines that quote any line that the drive ever held,
unless the session's own user said them. That is done while the drive still has its lines: first their fingerprints are
stored, which screen the messages that are yet to arrive, and then the stored messages are scrubbed.
"""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import IO

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import ErasedPart, Target
from memrepo_contracts.messages import Actor
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.host_fingerprints import HostFingerprints
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.session_store import StoredSession
from memrepo_gateway.transcripts import MessageRedactor, Scrubber, TranscriptStore
from memrepo_notes.erasure import quotes_in
from memrepo_runtime.bus import Bus


@dataclass(frozen=True)
class HostTranscriptData(DriveDataStore):
    streams = ()

    bus: Bus
    transcripts: TranscriptStore
    mounted_by: MountedBy
    fingerprints: HostFingerprints

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the transcripts are other users'."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Act only for `all`. Other erasures reach hosts anyway.

        Sessions go on saving during the scrub. Their lines get fingerprints at the last moment before the drive is
        emptied, and are scrubbed afterwards, so that a busy drive cannot keep the erasure from ending.
        """
        if not erasure.target.all:
            return
        actor, drive = erasure.actor, erasure.drive
        if erasure.rewritten:
            hosts = await self._fenced_hosts(drive) if erasure.saved_meanwhile else []
            for quotes in erasure.saved_meanwhile:
                await self._scrub(hosts, quotes)
            await self.fingerprints.end(drive)
            return
        # Even a drive without hosts needs fingerprints, since it may get its first before it is empty.
        if generation := await self.mounted_by.generation_of(drive):
            _, parts = await self._lines(actor, drive, after=await self._screen_and_scrub(actor, drive, generation))
            with parts:
                async for quotes in _quotes(parts):
                    await self.fingerprints.add(drive, generation, quotes, set())
                    erasure.saved_meanwhile.append(quotes)

    async def delete(self, deletion: DriveDeletion) -> None:
        if await self.mounted_by.sessions_of(deletion.drive):
            await self._screen_and_scrub(deletion.actor, deletion.drive, deletion.generation)
            await self.fingerprints.add_erasures(deletion.drive, deletion.generation)

    async def _screen_and_scrub(self, actor: Actor, drive: str, generation: str) -> int:
        """Take the drive's lines out of later and of stored messages. Return the serial up to which that is done."""
        await self.fingerprints.begin(drive, generation)
        stored = await self.fingerprints.stored(drive)
        serial, parts = await self._lines(actor, drive, after=0)
        with parts:
            async for quotes in _quotes(parts):
                await self.fingerprints.add(drive, generation, quotes, stored)
            if hosts := await self._fenced_hosts(drive):
                async for quotes in _quotes(parts):
                    await self._scrub(hosts, quotes)
        return serial

    async def _lines(self, actor: Actor, drive: str, after: int) -> tuple[int, IO[bytes]]:
        """Return the drive's serial, and a file with the lines of its commits after another. The caller closes it."""
        reply = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=Target(all=True), lines_after=after))
        return reply.found.commits, await self.bus.staging.take(reply.parts)

    async def _fenced_hosts(self, drive: str) -> list[StoredSession]:
        """Return the sessions to scrub. The fingerprints must be stored by now, for any session that opens later."""
        hosts = await self.mounted_by.sessions_of(drive)
        for host in hosts:
            await self.transcripts.fence(host.drive, host.id)
        return hosts

    async def _scrub(self, hosts: list[StoredSession], quotes: list[str]) -> None:
        unnamed_is_user = {host.id for host in hosts if host.unnamed_role == "user"}
        redactor = MessageRedactor(Target(all=True, quotes=quotes), [], unnamed_is_user)
        for host in hosts:
            await Scrubber(self.transcripts, redactor, host.drive, host.id).scrub(after=0)
        for host_drive in {host.drive for host in hosts}:
            await self.transcripts.mark_erased(host_drive)


async def _quotes(parts: IO[bytes]) -> AsyncIterator[list[str]]:
    parts.seek(0)
    while part := await asyncio.to_thread(parts.readline):
        yield quotes_in(ErasedPart.model_validate_json(part).lines)
