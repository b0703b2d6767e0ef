"""Counts each session's messages and saves, notes what it reads and is refused, and writes that in the background.

It all goes into the session's own record, so it is deleted with that, and a session that is in use does not expire.
"""

import asyncio
import time
from collections import Counter, OrderedDict
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from memrepo_contracts.drive import FileAtSerial, HitsAtSerial, How, Push, WriteRequest
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import PLATFORM, Message, Request
from memrepo_contracts.problems import STATUS, Code, Problem
from memrepo_gateway.session_store.activity_log import Giving
from memrepo_gateway.session_store.records import StoredSession
from memrepo_gateway.session_store.store import SessionStore, is_of
from memrepo_runtime.bus import Bus
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.tasks import Tasks

# Each write is synced, so a busy session must not make many.
_GATHER_SECONDS = 3
# A write costs a third of a search. So searches and reads wait for the next count, such as the turn's messages.
_GIVEN_SECONDS, _MAX_UNWRITTEN_GIVEN = 60, 50
_MAX_SEEN = 20_000
# Nobody knows how many gateways there are, so the others are given this long to write, and do not answer.
_OTHERS_SECONDS = 0.1

Counted = Literal["messages", "saves", "refusals", "dropped"]


class FlushCounters(Message):
    """Asks every gateway to write what it has pending of a drive's sessions. If it is lost, they do so later."""

    channel = "memrepo.sessions.flush"

    drive: DriveId


@dataclass
class _Unwritten:
    counts: Counter[Counted] = field(default_factory=Counter)
    refusals: list[tuple[Code, float]] = field(default_factory=list)
    # How, from which drive and serial, when, and each entry's path and id. They are hashed when they are written.
    given: list[tuple[How, str, int, float, list[tuple[str, str]]]] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class SessionCounters:
    def __init__(self, bus: Bus, sessions: SessionStore, tasks: Tasks, clock: Clock) -> None:
        self._bus = bus
        self._sessions = sessions
        self._tasks = tasks
        self._clock = clock
        self._unwritten: dict[str, _Unwritten] = {}
        self._seen: OrderedDict[tuple[str, str, str], None] = OrderedDict()

    def count_refusal(self, session: str | None, problem: Problem, *, is_write: bool) -> None:
        """Count a session's failed request if it is a refused write, or a read that was forbidden."""
        if session and problem.is_refusal and (is_write or STATUS[problem.code] == 403):
            self.add(session, "refusals")
            self._pending(session).refusals.append((problem.code, round(self._clock(), 3)))

    def note_given(self, session: str, drive: str, answer: object, only: Container[str] | None = None) -> None:
        """Note the entries that a reply of the drive service has shown the session, or `only` those with these ids."""
        how: How
        if isinstance(answer, HitsAtSerial):
            how, entries = "search", [(hit.path, hit.id) for hit in answer.hits if hit.id]
        elif isinstance(answer, FileAtSerial):
            how, entries = "read", [(entry.path, entry.id) for entry in answer.entries]
        else:
            return
        shown = entries if only is None else [one for one in entries if one[1] in only]
        if shown:
            is_whole_note = how == "read" and len(shown) == len(entries)
            places = [(shown[0][0], "")] if is_whole_note else shown
            self._pending(session).given.append((how, drive, answer.serial, self._clock(), places))

    def count_save(self, request: Request[Any]) -> None:
        """Count an answered request if it is a write, and not the retry of one."""
        session = request.actor.session
        if session and request.writes and not self._is_repeat(session, request):
            self.add(session, "saves")

    def add(self, session: str, what: Counted, count: int = 1) -> None:
        if count:
            self._pending(session).counts[what] += count

    async def flush(self, drive: str) -> None:
        """Write what is pending of the drive's sessions, and of others that have read from it."""
        await asyncio.gather(
            *(
                self._flush(session)
                for session, unwritten in self._unwritten.items()
                if is_of(session, drive) or any(drive == given[1] for given in unwritten.given)
            )
        )

    async def flush_everywhere(self, drive: str) -> None:
        """Flush here, and have the other gateways do the same."""
        await self._bus.announce(FlushCounters(actor=PLATFORM, drive=drive))
        await asyncio.gather(self.flush(drive), asyncio.sleep(_OTHERS_SECONDS))

    def on_flush(self, asked: FlushCounters) -> None:
        async def flush() -> None:
            with suppress(*OUTAGE):
                await self.flush(asked.drive)

        self._tasks.start(flush())

    async def close(self) -> None:
        with suppress(*OUTAGE):
            async with asyncio.timeout(3):
                await asyncio.gather(*map(self._flush, self._unwritten))

    def _is_repeat(self, session: str, request: Request[Any]) -> bool:
        """Return whether this gateway has lately counted the same push or idempotency key."""
        if isinstance(request, Push):
            key = session, request.drive, request.head
        elif isinstance(request, WriteRequest) and request.keyed:
            key = session, request.drive, request.operation
        else:
            return False
        if key in self._seen:
            return True
        self._seen[key] = None
        if len(self._seen) > _MAX_SEEN:
            self._seen.popitem(last=False)
        return False

    def _pending(self, session: str) -> _Unwritten:
        if session not in self._unwritten:
            self._unwritten[session] = _Unwritten()
            self._tasks.start(self._write(session))
        return self._unwritten[session]

    async def _write(self, session: str) -> None:
        unwritten, due = self._unwritten[session], time.monotonic() + _GIVEN_SECONDS
        while unwritten.counts or unwritten.given:
            await asyncio.sleep(_GATHER_SECONDS)
            if unwritten.counts or len(unwritten.given) > _MAX_UNWRITTEN_GIVEN or time.monotonic() > due:
                due = time.monotonic() + _GIVEN_SECONDS
                with suppress(*OUTAGE):
                    await self._flush(session)
        del self._unwritten[session]

    async def _flush(self, session: str) -> None:
        unwritten = self._unwritten.get(session) or _Unwritten()
        async with unwritten.lock:
            counts, refusals, givings = unwritten.counts.copy(), unwritten.refusals.copy(), _givings(unwritten)
            given = len(unwritten.given)

            def added(old: StoredSession) -> StoredSession:
                update: dict[str, object] = {what: getattr(old, what) + count for what, count in counts.items()}
                update |= {"active_at": max(old.active_at, self._clock())} if counts else {}
                return old.model_copy(update=update | {"activity": old.activity.adding(givings, refusals)})

            if counts or givings:
                # The session may have been deleted.
                with suppress(Problem):
                    await self._sessions.change(session, added)
                unwritten.counts -= counts
                del unwritten.refusals[: len(refusals)], unwritten.given[:given]


def _givings(unwritten: _Unwritten) -> list[Giving]:
    """Return one giving for all the searches of a revision, and one for all its reads."""
    merged: dict[tuple[How, str, int], tuple[float, dict[tuple[str, str], None]]] = {}
    for how, drive, serial, at, places in unwritten.given:
        merged.setdefault((how, drive, serial), (at, {}))[1].update(dict.fromkeys(places))
    return [Giving.of_entries(*source, at, places) for source, (at, places) in merged.items()]
