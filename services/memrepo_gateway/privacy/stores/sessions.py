"""A drive's sessions, and the list of other users' sessions that have mounted the drive."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts.problems import Problem
from memrepo_gateway.mounts import MountedBy, mounted_by
from memrepo_gateway.privacy.stores.interface import DriveDataStore, DriveDeletion, DriveErasure, DriveExport
from memrepo_gateway.session_store import BUCKET, SessionCounters, SessionStore, StoredSession
from memrepo_gateway.sessions import SessionLister, exported_activity, summary
from memrepo_notes.context import short_hash

_AT_ONCE = 32


@dataclass(frozen=True)
class SessionData(DriveDataStore):
    streams = (f"KV_{BUCKET}",)

    sessions: SessionStore
    lister: SessionLister

    async def export(self, export: DriveExport) -> None:
        await self.lister.counters.flush_everywhere(export.drive)
        chains = await self.lister.chains(export.drive)
        export.sessions = [chain.session for chain in chains]
        await export.add_json("sessions.json", await asyncio.to_thread(lambda: list(map(summary, chains))))
        if activity := await asyncio.to_thread(exported_activity, export.sessions):
            await export.add_json("activity.json", activity)

    async def erase(self, erasure: DriveErasure) -> None:
        if erasure.rewritten:
            stored = await self.sessions.of_drive(erasure.drive)
            await _unmark(self.sessions, [session for session, _ in stored], erasure)

    async def delete(self, deletion: DriveDeletion) -> None:
        await self.sessions.delete_stragglers(deletion.drive)
        await self.sessions.shred_old_records(deletion.drive)


@dataclass(frozen=True)
class MountedByData(DriveDataStore):
    streams = (mounted_by.STREAM,)

    mounted_by: MountedBy
    counters: SessionCounters

    async def export(self, export: DriveExport) -> None:
        """Add nothing: the list is about other users' sessions."""

    async def erase(self, erasure: DriveErasure) -> None:
        if erasure.rewritten:
            # This store comes before the drive's own sessions, so the flush serves them too.
            await self.counters.flush_everywhere(erasure.drive)
            await _unmark(self.mounted_by.sessions, await self.mounted_by.sessions_of(erasure.drive), erasure)

    async def delete(self, deletion: DriveDeletion) -> None:
        def without(session: StoredSession) -> StoredSession:
            return session.model_copy(update={"activity": session.activity.without_drive(deletion.drive)})

        if await self.mounted_by.sessions_of(deletion.drive):
            await self.counters.flush_everywhere(deletion.drive)
            await _change_all(self.mounted_by.sessions, await self.mounted_by.sessions_of(deletion.drive), without)
        await self.mounted_by.delete(deletion.drive)


async def _unmark(store: SessionStore, sessions: list[StoredSession], erasure: DriveErasure) -> None:
    """Remove from the sessions' records the erased entries' short hashes, the erased paths, and old revisions."""
    keys, paths, lineage = set(erasure.found.keys), set(erasure.found.paths), erasure.target.lineage
    twins, tip = set(lineage.twins if lineage else ()), erasure.rewritten and erasure.rewritten.revision
    gone = set(map(short_hash, keys))

    def without(session: StoredSession) -> StoredSession:
        # A revision is a hash over the erased text. With the rest of the history, a guess could be tested against it.
        if erasure.found.commits and session.drive == erasure.drive and session.revision != tip:
            session = session.model_copy(update={"revision": None})
        return session.after_erasure(erasure.drive, keys, gone, twins, paths, is_all=erasure.target.all)

    await _change_all(store, sessions, without)


async def _change_all(
    store: SessionStore, sessions: list[StoredSession], without: Callable[[StoredSession], StoredSession]
) -> None:
    """Take something out of the sessions' records, and make the earlier records unreadable."""
    marked = await asyncio.to_thread(lambda: [session for session in sessions if without(session) != session])

    async def change(session: StoredSession) -> None:
        # It may have been deleted meanwhile.
        with suppress(Problem):
            await store.change(session.id, without)

    for at in range(0, len(marked), _AT_ONCE):
        await asyncio.gather(*map(change, marked[at : at + _AT_ONCE]))
    for drive in {session.drive for session in marked}:
        await store.shred_old_records(drive)
