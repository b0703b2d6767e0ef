"""A drive's sessions, and the list of other users' sessions that have mounted the drive."""

import asyncio
from dataclasses import dataclass

from memrepo_gateway.mounts import MountedBy, mounted_by
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.session_store import BUCKET, SessionStore
from memrepo_gateway.sessions import SessionLister, summary


@dataclass(frozen=True)
class SessionData(DriveDataStore):
    streams = (f"KV_{BUCKET}",)

    sessions: SessionStore
    lister: SessionLister

    async def export(self, export: DriveExport) -> None:
        chains = await self.lister.chains(export.drive)
        export.sessions = [chain.session for chain in chains]
        await export.add_json("sessions.json", await asyncio.to_thread(lambda: list(map(summary, chains))))

    async def erase(self, erasure: DriveErasure) -> None:
        """Do nothing: a session's record has short hashes of entries, but none of their text."""

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.sessions.delete_all(deletion.drive)


@dataclass(frozen=True)
class MountedByData(DriveDataStore):
    streams = (mounted_by.STREAM,)

    mounted_by: MountedBy

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the list is about other users' sessions."""

    async def erase(self, erasure: DriveErasure) -> None:
        """Do nothing: the list has only the ids of drives."""

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.mounted_by.delete(deletion.drive)
