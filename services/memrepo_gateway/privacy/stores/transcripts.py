"""A drive's transcripts. An erasure also reaches the transcripts of the sessions that mounted the drive."""

import asyncio
from weakref import WeakKeyDictionary

from memrepo_contracts.erasure import Erased
from memrepo_contracts.ids import is_team
from memrepo_gateway.mounts import MountedBy
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.transcripts import STREAM, Scrubber, TranscriptStore, subjects_of, whole_messages
from memrepo_notes.erasure import ErasedText
from memrepo_notes.text import RestatementIndex


class TranscriptData(DriveDataStore):
    streams = (STREAM,)

    def __init__(self, transcripts: TranscriptStore, mounted_by: MountedBy) -> None:
        self._transcripts = transcripts
        self._mounted_by = mounted_by
        # A scrubber remembers how far it has read, so an erasure's second sweep reads only what has arrived since.
        self._running: WeakKeyDictionary[DriveErasure, list[Scrubber]] = WeakKeyDictionary()

    async def export(self, export: DriveExport) -> None:
        for session in export.sessions:
            if records := await self._transcripts.records(session):
                messages = await asyncio.to_thread(whole_messages, records)
                await export.add_json(f"transcripts/{session.id}.json", messages)

    async def count(self, erasure: DriveErasure, counts: Erased) -> None:
        # A guest's count leaves out their hosts' transcripts, or it would reveal what those hold.
        for scrubber in await self._scrubbers(erasure, [], with_hosts=is_team(erasure.drive)):
            await scrubber.find()
            counts.messages += len(scrubber.messages)

    async def erase(self, erasure: DriveErasure) -> None:
        if erasure not in self._running:
            # From a host's transcripts, a guest may erase only text that was in the guest's own drive.
            with_hosts = is_team(erasure.drive) or erasure.found.commits > 0
            self._running[erasure] = await self._scrubbers(erasure, erasure.found.lines, with_hosts=with_hosts)
        for scrubber in self._running[erasure]:
            await scrubber.scrub()

    async def delete(self, deletion: DriveDeletion) -> None:
        await self._transcripts.delete_all(deletion.drive)

    async def _scrubbers(self, erasure: DriveErasure, lines: list[str], *, with_hosts: bool) -> list[Scrubber]:
        """Return a scrubber for the drive's own transcripts and, `with_hosts`, for each session that mounted it."""
        drive, target = erasure.drive, erasure.target
        erased_text, restatements = await asyncio.to_thread(
            lambda: (ErasedText(target.texts, target.names), RestatementIndex(lines) if lines else None)
        )
        hosts = await self._mounted_by.sessions_of(drive) if with_hosts else []
        subjects = [subjects_of(drive), *(subjects_of(session.drive, session.id) for session in hosts)]
        return [Scrubber(self._transcripts.stream, own, erased_text, restatements) for own in subjects]
