"""What the gateway records of a drive's activity for its dreams: which notes were used, and when a dream is due."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from memrepo_contracts.activity import DIGESTS, Digest, note_key
from memrepo_gateway.activity import DreamSchedule, UsageRecorder, note_usage, schedule
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.transcripts import Fingerprints
from memrepo_notes.erasure import fingerprints_of
from memrepo_runtime.storage import Stream


@dataclass(frozen=True)
class NoteUsageData(DriveDataStore):
    streams = (f"KV_{note_usage.BUCKET}",)

    usage: UsageRecorder
    fingerprints: Fingerprints

    async def export(self, export: DriveExport) -> None:
        if export.member.has_drive:
            used = (await self.usage.read(export.drive)).notes
            await export.add_json("usage.json", await asyncio.to_thread(_last_used, export.paths, used))

    async def erase(self, erasure: DriveErasure) -> None:
        """Store fingerprints of the target in the first sweep, so that later messages and imports cannot restore it."""
        if erasure.rewritten is None:
            await self.usage.erased(erasure.drive, *await asyncio.to_thread(self._fingerprint, erasure))

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.usage.delete(deletion.drive)

    def _fingerprint(self, erasure: DriveErasure) -> tuple[set[str], list[str]]:
        """Return the fingerprints that screen messages, and those that screen imports."""
        target, key = erasure.target, self.fingerprints.import_keys(erasure.drive)[0]
        for_imports = fingerprints_of(key, target.text, target.names, erasure.found.blobs, target.quotes)
        return self.fingerprints.of(erasure.drive, target.texts), for_imports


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


def _last_used(paths: list[str], used: dict[str, float]) -> dict[str, datetime]:
    return {path: datetime.fromtimestamp(at, UTC) for path in paths if (at := used.get(note_key(path)))}
