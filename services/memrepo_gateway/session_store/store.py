"""Stores sessions in a key-value bucket, with a short-lived cache in front.

A session's id is its member's key, a slot and a salt. The slot is a hash of `external_id`, so opening the same one
twice finds one record. The salt is new each time that a slot is filled, so the tokens and children of a deleted session
do not work for the next session in its slot.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Callable

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_gateway.session_store.records import SessionChain, StoredSession
from memrepo_gateway.session_store.start_index import SessionStart, StartIndex
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage import SealingJetStream, SealScope, Stores, Stream, Table

BUCKET = "memrepo-sessions"

_SLOT, _SALT = 13, 5
_ID = re.compile(rf"([a-z2-7]{{{ids.MEMBER_LENGTH}}})([a-z2-7]{{{_SLOT}}})[a-z2-7]{{{_SALT}}}")
# A change made through another gateway must be seen here within a second.
_FRESH_SECONDS = 0.75
_MAX_CACHED = 10_000
_AT_ONCE = 32
# NATS lists no more subjects than this.
_MAX_LISTED = 100_000


def new_id(drive: str, external_id: str | None) -> str:
    """Return an id for a new session, in the slot of its `external_id` or else in a random slot."""
    salted = ids.random(_SLOT + _SALT)
    if external_id is not None:
        salted = ids.hashed("session", external_id, length=_SLOT) + salted[_SLOT:]
    return ids.split_drive(drive)[1] + salted


def slot_of(session_id: str) -> str:
    """Return the part of a session's id that all sessions with its user and its `external_id` share."""
    return session_id[:-_SALT]


def is_of(session_id: str, drive: str) -> bool:
    """Return whether the session belongs to the drive's own user, judging by its id alone."""
    return session_id.startswith(ids.split_drive(drive)[1])


class SessionStore:
    def __init__(self, js: SealingJetStream, table: Table[StoredSession], writes: Stream) -> None:
        self._js = js
        self._table = table
        self._writes = writes
        self._starts = StartIndex(writes, f"$KV.{BUCKET}.started")
        self._cache: dict[str, tuple[float, SessionChain | None]] = {}  # each without its ancestors
        self._reads = SingleFlight[SessionChain | None]()

    @classmethod
    async def open(cls, stores: Stores) -> "SessionStore":
        return cls(stores.js, Table(await stores.bucket(BUCKET), StoredSession), Stream(stores.js, f"KV_{BUCKET}"))

    async def read_slot(self, session_id: str) -> tuple[StoredSession | None, int]:
        """Return the session in the same slot as this id, whatever its salt, and the slot's revision."""
        return await self._table.read(_key(session_id))

    async def store(self, session: StoredSession, revision: int, *, is_new: bool) -> bool:
        """Write the session if its slot is still at `revision`. Return False if another request wrote first."""
        started = time.monotonic()
        indexing = [self._starts.add(SessionStart.of(session))] if is_new else []
        stored, *_ = await asyncio.gather(self._table.swap(_key(session.id), session, revision), *indexing)
        if stored:
            self._remember(session.id, session, started)
        elif is_new:
            await self._starts.remove(session.id)
        return bool(stored)

    async def find(self, session_id: str, *, fresh: bool = True) -> SessionChain | None:
        """Return the session with its ancestors, or None. Unless `fresh`, it may be up to a second old."""
        chain = await self._get(session_id, fresh)
        return await self.chain(chain.session, fresh=fresh) if chain and chain.session.ancestors else chain

    async def require(self, session_id: str) -> SessionChain:
        if found := await self.find(session_id):
            return found
        raise no_such_session()

    async def chain(self, session: StoredSession, *, fresh: bool = True) -> SessionChain:
        ancestors = [await self._get(ancestor, fresh) for ancestor in session.ancestors]
        return SessionChain(session, tuple(one.session if one else None for one in ancestors))

    async def change(self, session_id: str, change: Callable[[StoredSession], StoredSession]) -> StoredSession:
        """Apply `change` to the stored session and return the result. It is called again after a conflict."""

        def checked(old: StoredSession | None) -> StoredSession:
            if old is None or old.id != session_id:
                raise no_such_session()
            return change(old)

        started = time.monotonic()
        session = await self._table.change(_key(session_id), checked)
        self._remember(session_id, session, started)
        return session

    async def delete(self, session_id: str) -> None:
        """Delete the session's record, unless that is gone already. Its slot may then be another session's."""
        if await self.find(session_id) is None:
            return
        await self._table.delete(_key(session_id))
        self._remember(session_id, None, time.monotonic())
        await self._starts.remove(session_id)

    async def delete_all(self, drive: str) -> None:
        """Delete all of the drive's sessions. Gateways may go on using cached copies for under a second."""
        await self._writes.purge(_subjects_of(drive))
        await self._starts.remove_all(ids.split_drive(drive)[1])

    async def delete_stragglers(self, drive: str) -> None:
        """Delete the sessions that were stored after `delete_all`, and wait until no gateway has them cached."""
        had_any = await self._writes.next(0, _subjects_of(drive)) is not None
        await self.delete_all(drive)
        if had_any:
            await asyncio.sleep(_FRESH_SECONDS)

    async def shred_old_records(self, drive: str) -> None:
        """Make the replaced and deleted records of the drive's sessions unreadable in NATS's files."""
        await self._js.rotate(SealScope.of("sessions", drive), (self._writes, _subjects_of(drive)))

    async def expire(self, session_id: str, revision: int) -> None:
        """Remove the session, unless it has been written since this revision."""
        await self._writes.purge(f"$KV.{BUCKET}.{_key(session_id)}", below=revision + 1)
        await self._starts.remove(session_id)

    async def of_drive(self, drive: str) -> list[tuple[StoredSession, int]]:
        """Return all of the drive's sessions, each with its revision."""
        slots = {stored.subject: stored async for stored in self._writes.after(0, _subjects_of(drive))}
        return [(StoredSession.model_validate_json(one.data), one.sequence) for one in slots.values() if one.data]

    async def newest(self, drive: str, count: int, before: SessionStart | None) -> list[SessionChain]:
        """Return the `count` sessions of the drive that started last, or last before another. Only they are read."""
        starts = sorted((one for one in await self._all_starts(drive) if not before or one < before), reverse=True)
        found: list[SessionChain] = []
        while starts and len(found) < count:
            batch = starts[: min(count - len(found), _AT_ONCE)]
            del starts[: len(batch)]
            chains = await asyncio.gather(*(self.find(start.session) for start in batch))
            found += filter(None, chains)
            for start in (start for start, chain in zip(batch, chains, strict=True) if chain is None):
                await self._starts.remove(start.session)
        return found

    async def _all_starts(self, drive: str) -> set[SessionStart]:
        """Return the index's entries for the drive, after adding those that an earlier release or a crash left out."""
        subjects = await self._writes.subjects(_subjects_of(drive))
        if len(subjects) >= _MAX_LISTED:
            return {SessionStart.of(session) for session, _ in await self.of_drive(drive)}
        starts = set(await self._starts.of(ids.split_drive(drive)[1]))
        indexed = {f"$KV.{BUCKET}.{_key(start.session)}" for start in starts}

        async def index(subject: str) -> None:
            if (stored := await self._writes.newest(subject)) and stored.data:
                starts.add(start := SessionStart.of(StoredSession.model_validate_json(stored.data)))
                await self._starts.add(start)
            elif stored:
                await self._writes.purge(subject, below=stored.sequence + 1)

        missing = [subject for subject in subjects if subject not in indexed]
        for at in range(0, len(missing), _AT_ONCE):
            await asyncio.gather(*map(index, missing[at : at + _AT_ONCE]))
        return starts

    async def oldest_first(self) -> AsyncGenerator[StoredSession, None]:
        """Yield all sessions in the order of their last write, and purge the markers of deleted ones."""
        async for stored in self._writes.after(0, f"$KV.{BUCKET}.*.*"):
            if stored.data:
                yield StoredSession.model_validate_json(stored.data)
            else:
                await self._writes.purge(stored.subject, below=stored.sequence + 1)

    async def rewritten_drives(self, seconds: float) -> AsyncGenerator[str, None]:
        """Yield the drives whose sessions were all written again in the last `seconds`, by `shred_old_records`."""
        async for member in self._js.keys.erased_since("sessions", time.time() - seconds):
            async for stored in self._writes.after(0, f"$KV.{BUCKET}.{member}.*"):
                if stored.data:
                    yield StoredSession.model_validate_json(stored.data).drive
                    break

    async def _get(self, session_id: str, fresh: bool) -> SessionChain | None:
        started = time.monotonic()
        if not fresh and (cached := self._cache.get(session_id)) and started - cached[0] < _FRESH_SECONDS:
            return cached[1]
        if not _ID.fullmatch(session_id):
            return None
        oldest = started if fresh else started - _FRESH_SECONDS
        return await self._reads.share(session_id, lambda: self._read(session_id), not_before=oldest)

    async def _read(self, session_id: str) -> SessionChain | None:
        started = time.monotonic()
        session = await self._table.get(_key(session_id))
        return self._remember(session_id, session if session and session.id == session_id else None, started)

    def _remember(self, session_id: str, session: StoredSession | None, started: float) -> SessionChain | None:
        if len(self._cache) >= _MAX_CACHED:
            self._cache.clear()
        chain = SessionChain(session, ()) if session else None
        # A slow read must not replace what a later write has put here.
        if started >= self._cache.get(session_id, (0, None))[0]:
            self._cache[session_id] = (started, chain)
        return chain


def session_ended() -> Problem:
    return Problem("session_ended", "The session has ended. Open a new one.")


def no_such_session() -> Problem:
    return Problem("not_found", "There is no such session. Use the 'session' of the answer that opened it.")


def _subjects_of(drive: str) -> str:
    return f"$KV.{BUCKET}.{ids.split_drive(drive)[1]}.*"


def _key(session_id: str) -> str:
    found = _ID.fullmatch(session_id)
    if found is None:
        raise no_such_session()
    return f"{found[1]}.{found[2]}"
