"""What the gateway records of a drive's activity for its dreams: which notes were used, and when a dream is due."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from memrepo_contracts.activity import DIGESTS, Digest, NoteUse, note_key
from memrepo_gateway.activity import DreamSchedule, NoteUseRecorder, note_use, schedule
from memrepo_gateway.privacy.stores.host_fingerprints import HostFingerprints
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.transcripts import message_fingerprints, salt_of, sentence_fingerprints
from memrepo_notes.erasure import entry_fingerprints, fingerprints_of
from memrepo_runtime.storage import Stream


@dataclass(frozen=True)
class NoteUseData(DriveDataStore):
    streams = (f"KV_{note_use.BUCKET}",)

    recorder: NoteUseRecorder
    for_hosts: HostFingerprints

    async def export(self, export: DriveExport) -> None:
        if export.member.has_drive:
            used = (await self.recorder.read(export.drive)).notes
            await export.add_json("usage.json", await asyncio.to_thread(_last_used, export.paths, used))

    async def erase(self, erasure: DriveErasure) -> None:
        """Store fingerprints in the first sweep, so that later messages and imports cannot restore the target.

        The second sweep removes the hashes of the erased paths.
        """
        drive, is_all = erasure.drive, erasure.target.all
        if erasure.rewritten is None:
            fingerprints = await asyncio.to_thread(_fingerprints, erasure)
            await self.recorder.erased(drive, fingerprints, erasure.operation, erasure.part, is_all=is_all)
        elif is_all or erasure.found.paths:
            if is_all:
                # Until now, sessions could read the drive, and so could quote it in a message that is yet to arrive.
                await self.recorder.erased(drive, NoteUse(), erasure.operation, erasure.part, is_all=True)
            await self.recorder.forget_notes(drive, None if is_all else erasure.found.paths)
            await self.recorder.shred_old_records(drive)

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.for_hosts.end(deletion.drive)
        await self.recorder.delete(deletion.drive)


@dataclass(frozen=True)
class DreamScheduleData(DriveDataStore):
    streams = (schedule.STREAM, DIGESTS[0])

    schedule: DreamSchedule
    digests: Stream

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the schedule says only that a dream is due."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Do nothing: the schedule and the digests hold no text."""

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.schedule.delete(deletion.drive)
        await self.digests.purge(Digest.channel.format(drive=deletion.drive))


def _fingerprints(erasure: DriveErasure) -> NoteUse:
    """Return a record with the fingerprints that screen messages, and those that screen imports."""
    target, found, key = erasure.target, erasure.found, salt_of(erasure.drive)
    if target.lineage:
        return NoteUse(sentences=sorted(sentence_fingerprints(key, target)), marks=entry_fingerprints(key, found.keys))
    # Every part names all the files.
    names, blobs = ((), ()) if erasure.part else (target.names, found.blobs)
    marks = fingerprints_of(key, target.text, names, blobs, target.quotes, found.lines, ignore_case=target.ignore_case)
    return NoteUse(fingerprints=sorted(message_fingerprints(erasure.drive, target.texts)), marks=marks)


def _last_used(paths: list[str], used: dict[str, float]) -> dict[str, datetime]:
    return {path: datetime.fromtimestamp(at, UTC) for path in paths if (at := used.get(note_key(path)))}
