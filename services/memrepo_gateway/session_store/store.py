"""The stored sessions.

A session's id is its member's key, a slot and a salt. The slot comes from `external_id`, so opening the same one twice
finds one record. The salt is new each time that a slot is filled, so the tokens and children of a deleted session do
not come back with its successor.
"""

import re
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.drive import Project
from memrepo_contracts.messages import Access, Actor, Origin, least
from memrepo_contracts.problems import Problem, Reason
from memrepo_gateway.session_store.stored_mounts import StoredMount
from memrepo_notes.context.recall import SHORT_HASH_CHARS, short_hash, split_hashes
from memrepo_notes.lazy import lazy
from memrepo_runtime.single_flight import SingleFlight
from memrepo_runtime.storage.stores import Stores, Table
from memrepo_runtime.storage.stream import Stream

BUCKET = "memrepo-sessions"
# `active_at` may be behind by this much, so that resuming a session again and again writes nothing.
ACTIVE_SECONDS = 60

_SLOT, _SALT = 13, 5
_ID = re.compile(rf"([a-z2-7]{{{ids.MEMBER_LENGTH}}})([a-z2-7]{{{_SLOT}}})[a-z2-7]{{{_SALT}}}")
# A change made through another gateway must be seen here within a second.
_FRESH_SECONDS = 0.75
_MAX_KNOWN = 10_000
# These keep a record far below what one message of NATS holds.
_MAX_PROJECTS, _MAX_GIVEN = 500, 20_000


class StoredSession(BaseModel, frozen=True):
    format: Literal[1] = 1
    id: str
    org: str
    user: str
    drive: str
    origin: Origin
    external_id: str | None
    source: str
    access: Access
    ancestors: tuple[str, ...]
    backfill: bool
    started_at: datetime
    start_given: bool = False  # by the platform, so it also dates the messages that have no time
    ended_at: datetime | None = None
    reason: Reason | None = None  # why memory was off when it was last opened
    first_serial: int = 0  # its commits, and its children's, all come after this one
    revision: str | None = None  # what it last loaded
    serial: int | None = None
    active_at: float = 0
    messages: int = 0
    saves: int = 0
    refusals: int = 0
    teams: tuple[str, ...] = ()  # as they were last asked for
    mounts: tuple[StoredMount, ...] = ()  # all that it has had
    had_guest: bool = False
    names_user: bool = False  # whom the platform has given as the `author` of a message, since it was shared
    names_others: bool = False
    project: str | None = None
    project_path: str | None = None  # of its note, when that was last loaded
    earlier_projects: tuple[tuple[str | None, float], ...] = ()  # each with the time at which the session left it
    given: str = ""  # the marks of the entries that it has had in a context or by recall, one after another

    def active(self, now: float) -> "StoredSession":
        return self if now - self.active_at < ACTIVE_SECONDS else self.model_copy(update={"active_at": now})

    def in_project(self, project: str | None, now: float) -> "StoredSession":
        if project == self.project:
            return self
        if len(self.earlier_projects) >= _MAX_PROJECTS:
            raise Problem("too_large", f"A session changes 'project' at most {_MAX_PROJECTS} times. Open a new one.")
        earlier = (*self.earlier_projects, (self.project, now))
        return self.model_copy(update={"project": project, "project_path": None, "earlier_projects": earlier})

    def with_note(self, project: Project | None) -> "StoredSession":
        return (
            self.model_copy(update={"project_path": project.path}) if project and project.id == self.project else self
        )

    @property
    def projects(self) -> list[str | None]:
        """All that it has had, in order. A stored message names its project by its place here."""
        return [*(project for project, _ in self.earlier_projects), self.project]

    def project_at(self, at: datetime | None) -> int:
        """Return the place in `projects` of the one that it had at this time, or has now."""
        return sum(at is None or left <= at.timestamp() for _, left in self.earlier_projects)

    def having(self, entries: Iterable[str]) -> "StoredSession":
        """Return the session once it has been given the entries with these ids or keys."""
        given = "".join(dict.fromkeys([*split_hashes(self.given), *map(short_hash, entries)]))[
            -_MAX_GIVEN * SHORT_HASH_CHARS :
        ]
        return self if given == self.given else self.model_copy(update={"given": given})


@dataclass(frozen=True)
class SessionChain:
    """A session with its ancestors, which bound what it may do."""

    session: StoredSession
    ancestors: tuple[StoredSession | None, ...]  # None for one that was deleted

    @lazy
    def ended(self) -> bool:
        return any(session is None or session.ended_at for session in (self.session, *self.ancestors))

    @property
    def orphaned(self) -> bool:
        return None in self.ancestors

    @lazy
    def actor(self) -> Actor:
        own = self.session
        everyone = [own, *filter(None, self.ancestors)]
        return Actor(
            kind="session",
            home=own.drive,
            session=own.id,
            ancestors=own.ancestors,
            origins=tuple(sorted({session.origin for session in everyone})),
            access=least(*(session.access for session in everyone)),
            source=own.source,
            project=own.project,
            loaded=own.serial,
        )

    @property
    def mounts(self) -> list[StoredMount]:
        """Those in effect: a guest's that was shared with this very session, and a team's that all of them have."""
        return [mount for mount in self.session.mounts if mount.is_mounted and self.may_have(mount)]

    def may_have(self, mount: StoredMount) -> bool:
        wanted = mount.drive, mount.generation, True
        return mount.kind == "guest" or all(
            ancestor and any((one.drive, one.generation, one.is_mounted) == wanted for one in ancestor.mounts)
            for ancestor in self.ancestors
        )

    def actor_on(self, mount: StoredMount) -> Actor:
        actor = self.actor
        return actor.model_copy(
            update={"mounted": mount.generation, "access": least(actor.access, mount.access), "loaded": mount.serial}
        )

    def actor_on_drive(self, drive: str | None) -> Actor | None:
        """Return the session's actor on the session's own drive or a mounted one, and None for any other drive."""
        if drive == self.session.drive:
            return self.actor
        return next((self.actor_on(mount) for mount in self.mounts if mount.drive == drive), None)

    @property
    def hears_others(self) -> bool:
        """A message without an author may be a guest's, or a parent's agent quoting another drive."""
        return self.session.had_guest or any(one.had_guest or one.mounts for one in filter(None, self.ancestors))


def new_id(drive: str, external_id: str | None) -> str:
    salted = ids.random(_SLOT + _SALT)
    if external_id is not None:
        salted = ids.hashed("session", external_id, length=_SLOT) + salted[_SLOT:]
    return ids.split_drive(drive)[1] + salted


def is_of(session_id: str, drive: str) -> bool:
    return session_id.startswith(ids.split_drive(drive)[1])


class SessionStore:
    def __init__(self, table: Table[StoredSession], writes: Stream) -> None:
        self._table = table
        self._writes = writes
        self._known: dict[str, tuple[float, SessionChain | None]] = {}  # each without its ancestors
        self._flights = SingleFlight[SessionChain | None]()

    @classmethod
    async def open(cls, stores: Stores) -> "SessionStore":
        return cls(Table(await stores.bucket(BUCKET), StoredSession), Stream(stores.js, f"KV_{BUCKET}"))

    async def in_slot_of(self, session_id: str) -> tuple[StoredSession | None, int]:
        return await self._table.read(_key(session_id))

    async def store(self, session: StoredSession, revision: int) -> bool:
        """False if another request wrote the slot first."""
        asked = time.monotonic()
        if stored := await self._table.swap(_key(session.id), session, revision):
            self._know(session.id, session, asked)
        return stored

    async def find(self, session_id: str, *, fresh: bool = True) -> SessionChain | None:
        alone = await self._get(session_id, fresh)
        return await self.chain(alone.session, fresh=fresh) if alone and alone.session.ancestors else alone

    async def require(self, session_id: str) -> SessionChain:
        if found := await self.find(session_id):
            return found
        raise no_such_session()

    async def chain(self, session: StoredSession, *, fresh: bool = True) -> SessionChain:
        ancestors = [await self._get(ancestor, fresh) for ancestor in session.ancestors]
        return SessionChain(session, tuple(one.session if one else None for one in ancestors))

    async def change(self, session_id: str, change: Callable[[StoredSession], StoredSession]) -> StoredSession:
        def checked(old: StoredSession | None) -> StoredSession:
            if old is None or old.id != session_id:
                raise no_such_session()
            return change(old)

        asked = time.monotonic()
        session = await self._table.change(_key(session_id), checked)
        self._know(session_id, session, asked)
        return session

    async def delete(self, session_id: str) -> None:
        await self.require(session_id)
        await self._table.delete(_key(session_id))
        self._know(session_id, None, time.monotonic())

    async def delete_all(self, drive: str) -> None:
        """Gateways may go on knowing them for less than a second."""
        await self._writes.purge(_subjects_of(drive))

    async def expire(self, session_id: str, revision: int) -> None:
        """Unless it has been written since this revision."""
        await self._writes.purge(f"$KV.{BUCKET}.{_key(session_id)}", below=revision + 1)

    async def of_drive(self, drive: str) -> list[tuple[StoredSession, int]]:
        """Each with its revision."""
        slots = {stored.subject: stored async for stored in self._writes.after(0, _subjects_of(drive))}
        return [(StoredSession.model_validate_json(one.data), one.sequence) for one in slots.values() if one.data]

    async def oldest_first(self) -> AsyncGenerator[StoredSession, None]:
        """By their last write. On its way it removes the markers that deleted ones have left."""
        async for stored in self._writes.after(0, f"$KV.{BUCKET}.>"):
            if stored.data:
                yield StoredSession.model_validate_json(stored.data)
            else:
                await self._writes.purge(stored.subject, below=stored.sequence + 1)

    async def _get(self, session_id: str, fresh: bool) -> SessionChain | None:
        asked = time.monotonic()
        if not fresh and (known := self._known.get(session_id)) and asked - known[0] < _FRESH_SECONDS:
            return known[1]
        if not _ID.fullmatch(session_id):
            return None
        oldest = asked if fresh else asked - _FRESH_SECONDS
        return await self._flights.share(session_id, lambda: self._read(session_id), not_before=oldest)

    async def _read(self, session_id: str) -> SessionChain | None:
        asked = time.monotonic()
        session = await self._table.get(_key(session_id))
        return self._know(session_id, session if session and session.id == session_id else None, asked)

    def _know(self, session_id: str, session: StoredSession | None, asked: float) -> SessionChain | None:
        if len(self._known) >= _MAX_KNOWN:
            self._known.clear()
        alone = SessionChain(session, ()) if session else None
        # A slow read must not replace what a later write has put here.
        if asked >= self._known.get(session_id, (0, None))[0]:
            self._known[session_id] = (asked, alone)
        return alone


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
