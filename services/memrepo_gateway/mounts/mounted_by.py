"""Records which users' sessions have mounted a drive, so that an erasure or a deletion can find those sessions.

The list may name a user who no longer has such a session, but it never misses one who has. A deleted drive's
hosts move to a list of their own, so that a later drive of the same name does not reach their sessions.
"""

from contextlib import suppress
from dataclasses import dataclass

from memrepo_contracts import ids
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import LookUpMember, Membership
from memrepo_contracts.problems import Problem
from memrepo_gateway.session_store import SessionStore, StoredSession
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import Stream

STREAM, _SUBJECT = "MEMREPO_HOSTS", "memrepo.hosts"


@dataclass(frozen=True)
class MountedBy:
    bus: Bus
    stream: Stream
    sessions: SessionStore

    @classmethod
    async def open(cls, bus: Bus, sessions: SessionStore) -> "MountedBy":
        return cls(bus, await bus.stores.stream(STREAM, f"{_SUBJECT}.*.*", newest_only=True), sessions)

    async def add(self, drive: str, host: str) -> None:
        """Record that a session of the drive `host` mounts `drive`. Call this before storing the mount."""
        if await self.stream.newest(_subject(drive, host)) is None:
            await self.stream.append(_subject(drive, host), b'{"format":1}')

    async def sessions_of(self, drive: str) -> list[StoredSession]:
        """Return the sessions that have ever mounted the drive, and their descendants. A deleted namesake is another.

        Nothing shows what a deleted or expired ancestor had mounted, so a host's sessions that have one are included.
        """
        if not (hosts := await self._hosts(drive)):
            return []
        owner = await self._owner(drive)

        def is_host(session: StoredSession) -> bool:
            # A repair of the owner's record may give the same drive a new generation.
            generations = {generation for mounted, generation in session.ever_mounted if mounted == drive}
            return owner.generation in generations if owner.was_deleted else bool(generations)

        found: list[StoredSession] = []
        for host in hosts:
            sessions = await self._sessions(host)
            without = {session.id for session in sessions if not is_host(session)}
            found += [session for session in sessions if not without.issuperset((session.id, *session.ancestors))]
        return found

    async def has_session(self, drive: str, generation: str, by: float) -> bool:
        """Return whether a session that had begun by this time has mounted this generation, be that deleted or not."""
        for listed in (drive, _deleted(drive)):
            for host in await self._hosts(listed):
                sessions = await self._sessions(host)
                if any((drive, generation) in one.ever_mounted and one.began <= by for one in sessions):
                    return True
        return False

    async def generation_of(self, drive: str) -> str | None:
        """Return the drive's present generation, or None once its deletion is done."""
        return (await self._owner(drive)).generation

    async def delete(self, drive: str) -> None:
        """Record a drive's deletion in its hosts' sessions, and take its user off the lists of hosts."""
        sessions = await self.sessions_of(drive)
        for host in {session.drive for session in sessions}:
            await self.add(_deleted(drive), host)
        for session in sessions:
            await self.mark_deleted(session.id, drive)
        if not ids.is_team(drive):
            for host in await self._hosts(drive):
                await self.sessions.shred_old_records(host)
            await self.stream.purge(_subject("*", drive))
        await self.stream.purge(_subject(drive, "*"))

    async def forget_deleted(self, drive: str) -> None:
        """Remove the list of those who had mounted the drive before it was deleted."""
        await self.stream.purge(_subject(_deleted(drive), "*"))

    async def mark_deleted(self, session_id: str, drive: str) -> None:
        # The session may have been deleted too.
        with suppress(Problem):
            await self.sessions.change(session_id, lambda old: old.after_deletion(drive))

    async def _owner(self, drive: str) -> Membership:
        return await self.bus.ask(LookUpMember(actor=PLATFORM, drive=drive))

    async def _sessions(self, host: str) -> list[StoredSession]:
        return [session for session, _ in await self.sessions.of_drive(host)]

    async def _hosts(self, drive: str) -> list[str]:
        return [subject.rpartition(".")[2] for subject in await self.stream.subjects(_subject(drive, "*"))]


def _deleted(drive: str) -> str:
    return f"deleted-{drive}"


def _subject(drive: str, host: str) -> str:
    return f"{_SUBJECT}.{drive}.{host}"
