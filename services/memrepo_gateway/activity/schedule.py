"""Records which drives have been active: one marker for each, filed under the moment at which its period ends.

A marker lists the sessions that were active, for the digest. It names only sessions of the drive's own user, and only
while they exist. So no id outlives its user, whose deletion removes their sessions first and their markers afterwards.
"""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import BaseModel

from memrepo_contracts.activity import MAX_DIGEST_SESSIONS
from memrepo_gateway.activity.periods import Periods
from memrepo_gateway.session_store import SessionStore, is_of
from memrepo_runtime.service import Clock
from memrepo_runtime.storage import Fenced, Stores, Stream

STREAM = "MEMREPO_DUE"
_SUBJECT = "memrepo.due"
_MAX_KNOWN = 100_000


class _DueMarker(BaseModel):
    format: Literal[1] = 1
    sessions: list[str] = []


class _KnownMarker(NamedTuple):
    """What this gateway need not write again for a drive."""

    end: int
    sessions: frozenset[str]


class DreamSchedule:
    def __init__(self, stream: Stream, sessions: SessionStore, periods: Periods, clock: Clock) -> None:
        self._stream = stream
        self._sessions = sessions
        self.periods = periods
        self._clock = clock
        self._marked: dict[str, _KnownMarker] = {}

    @classmethod
    async def open(cls, stores: Stores, sessions: SessionStore, periods: Periods, clock: Clock) -> "DreamSchedule":
        return cls(await stores.stream(STREAM, f"{_SUBJECT}.*.*", newest_only=True), sessions, periods, clock)

    def is_marked(self, drive: str, sessions: Iterable[str] = ()) -> bool:
        """Return whether this gateway knows that `mark` would add nothing in the current period."""
        known = self._marked.get(drive)
        if known is None or known.end <= self._clock():
            return False
        is_full = len(known.sessions) >= MAX_DIGEST_SESSIONS
        return is_full or all(session in known.sessions for session in sessions if is_of(session, drive))

    async def mark(self, drive: str, sessions: Collection[str] = ()) -> None:
        """Record that the drive, and these sessions on it, are active in the current period."""
        if self.is_marked(drive, sessions):
            return
        end = self.periods.end(drive, self._clock())
        own = [session for session in sessions if is_of(session, drive)][:MAX_DIGEST_SESSIONS]
        listed = await self._add_to_marker(_subject(end, drive), await self._existing(own))
        if len(self._marked) >= _MAX_KNOWN:
            self._marked.clear()
        self._marked[drive] = _KnownMarker(end, frozenset(listed))

    async def active_sessions(self, end: int, drive: str) -> list[str] | None:
        """Return the sessions in a marker that have not been deleted since, or None if the marker is gone."""
        stored = await self._stream.newest(_subject(end, drive))
        return await self._existing(_DueMarker.model_validate_json(stored.data).sessions) if stored else None

    async def next_at(self, drive: str) -> int | None:
        """Return when the drive's next dream is due, or None if the drive has not been active."""
        return min((end for end, _ in await self.markers("*", drive)), default=None)

    async def markers(self, end: int | str = "*", drive: str = "*") -> list[tuple[int, str]]:
        """Return the period's end and the drive of each matching marker, earliest first. `*` matches any."""
        found = [subject.split(".") for subject in await self._stream.subjects(_subject(end, drive))]
        return sorted((int(parts[-2]), parts[-1]) for parts in found)

    def forget(self, drive: str) -> None:
        """Drop what this gateway has cached of the drive's marker, which another gateway may have deleted."""
        self._marked.pop(drive, None)

    async def delete(self, drive: str) -> None:
        await self._stream.purge(_subject("*", drive))
        self.forget(drive)

    async def clear(self, end: int, drive: str) -> None:
        """Remove the marker of one period, once its digest has been published."""
        await self._stream.purge(_subject(end, drive))

    async def _add_to_marker(self, subject: str, sessions: list[str]) -> list[str]:
        """Create or extend a marker, behind a fence since other gateways do the same. Return its sessions."""
        while True:
            stored = await self._stream.newest(subject)
            old = _DueMarker.model_validate_json(stored.data).sessions if stored else []
            new = list(dict.fromkeys(old + sessions))[:MAX_DIGEST_SESSIONS]
            with suppress(Fenced):
                if stored is None or new != old:
                    data = _DueMarker(sessions=new).model_dump_json().encode()
                    await self._stream.append(subject, data, stored.sequence if stored else 0)
                return new

    async def _existing(self, sessions: list[str]) -> list[str]:
        found = await asyncio.gather(*(self._sessions.find(session) for session in sessions))
        return [session for session, chain in zip(sessions, found, strict=True) if chain]


def _subject(end: int | str, drive: str) -> str:
    return f"{_SUBJECT}.{end}.{drive}"
