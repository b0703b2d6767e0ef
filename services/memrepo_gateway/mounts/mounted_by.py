"""Records which users' sessions have mounted a drive, so that an erasure or a deletion can find those sessions.

The list may name a user who no longer has such a session, but it never misses one who has.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_gateway.session_store import SessionStore, StoredSession
from memrepo_runtime.spans import FOREVER
from memrepo_runtime.storage import Stores, Stream

STREAM, _SUBJECT = "MEMREPO_HOSTS", "memrepo.hosts"


@dataclass(frozen=True)
class MountedBy:
    stream: Stream
    sessions: SessionStore

    @classmethod
    async def open(cls, stores: Stores, sessions: SessionStore) -> "MountedBy":
        return cls(await stores.stream(STREAM, f"{_SUBJECT}.*.*", newest_only=True), sessions)

    async def add(self, drive: str, host: str) -> None:
        """Record that a session of the drive `host` mounts `drive`. Call this before storing the mount."""
        if await self.stream.newest(_subject(drive, host)) is None:
            await self.stream.append(_subject(drive, host), b'{"format":1}')

    async def sessions_of(self, drive: str) -> list[StoredSession]:
        """Return the sessions that have ever mounted the drive, and their descendants.

        Nothing shows what a deleted or expired ancestor had mounted, so a host's sessions that have one are included.
        """
        found: list[StoredSession] = []
        async for sessions in self._sessions_by_host(drive):
            without = {session.id for session in sessions if drive not in session.drives_mounted}
            found += [session for session in sessions if not without.issuperset((session.id, *session.ancestors))]
        return found

    async def has_session(self, drive: str, before: float = FOREVER) -> bool:
        """Return whether a session that began before this time has ever mounted the drive."""
        async for sessions in self._sessions_by_host(drive):
            if any(drive in session.drives_mounted and session.began < before for session in sessions):
                return True
        return False

    async def delete(self, drive: str) -> None:
        """Remove a deleted drive from the list. Its own hosts stay listed if their sessions may yet quote it.

        A guest's mount is named by the guest's user id, so it is also removed from the sessions' records.
        """
        if not ids.is_team(drive):
            for session in await self.sessions_of(drive):
                await self.remove_mount(session.id, drive)
            for host in await self._hosts(drive):
                await self.sessions.shred_old_records(host)
            await self.stream.purge(_subject("*", drive))
        if not await self.has_session(drive):
            await self.stream.purge(_subject(drive, "*"))

    async def remove_mount(self, session_id: str, drive: str) -> None:
        """Remove a deleted guest's mount, with its name, from the session's record."""

        def without(old: StoredSession) -> StoredSession:
            mounts = tuple(mount for mount in old.mounts if mount.drive != drive)
            deleted = {*old.deleted_guests, drive} if mounts != old.mounts else old.deleted_guests
            return old.model_copy(update={"mounts": mounts, "deleted_guests": tuple(sorted(deleted))})

        # The session may have been deleted.
        with suppress(Problem):
            await self.sessions.change(session_id, without)

    async def _sessions_by_host(self, drive: str) -> AsyncIterator[list[StoredSession]]:
        for host in await self._hosts(drive):
            yield [session for session, _ in await self.sessions.of_drive(host)]

    async def _hosts(self, drive: str) -> list[str]:
        return [subject.rpartition(".")[2] for subject in await self.stream.subjects(_subject(drive, "*"))]


def _subject(drive: str, host: str) -> str:
    return f"{_SUBJECT}.{drive}.{host}"
