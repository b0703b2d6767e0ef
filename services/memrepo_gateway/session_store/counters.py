"""Counts each session's messages, saves and refusals, and writes the counts in the background.

The counts go into the session's own record, so they are deleted with it, and a session that is in use does not expire.
"""

import asyncio
from collections import Counter, OrderedDict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from memrepo_contracts.drive import Push, WriteRequest
from memrepo_contracts.messages import Request
from memrepo_contracts.problems import STATUS, Problem
from memrepo_gateway.session_store.records import StoredSession
from memrepo_gateway.session_store.store import SessionStore, is_of
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.tasks import Tasks

# Each write is synced, so a busy session must not make many.
_GATHER_SECONDS = 3
_MAX_SEEN = 20_000

Counted = Literal["messages", "saves", "refusals"]


@dataclass
class _Unwritten:
    counts: Counter[Counted] = field(default_factory=Counter)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class SessionCounters:
    def __init__(self, sessions: SessionStore, tasks: Tasks, clock: Clock) -> None:
        self._sessions = sessions
        self._tasks = tasks
        self._clock = clock
        self._unwritten: dict[str, _Unwritten] = {}
        self._seen: OrderedDict[tuple[str, str, str], None] = OrderedDict()

    def count_refusal(self, request: Request[Any], problem: Problem) -> None:
        """Count a failed request if it is a refused write, or a read that was forbidden."""
        session = request.actor.session
        if session and problem.is_refusal and (request.writes or STATUS[problem.code] == 403):
            self.add(session, "refusals")

    def count_save(self, request: Request[Any]) -> None:
        """Count an answered request if it is a write, and not the retry of one."""
        session = request.actor.session
        if session and request.writes and not self._is_repeat(session, request):
            self.add(session, "saves")

    def add(self, session: str, what: Counted, count: int = 1) -> None:
        if not count:
            return
        if session not in self._unwritten:
            self._unwritten[session] = _Unwritten()
            self._tasks.start(self._write(session))
        self._unwritten[session].counts[what] += count

    async def flush(self, drive: str) -> None:
        """Write the pending counts of the drive's sessions now."""
        await asyncio.gather(*(self._flush(session) for session in self._unwritten if is_of(session, drive)))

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

    async def _write(self, session: str) -> None:
        while self._unwritten[session].counts:
            await asyncio.sleep(_GATHER_SECONDS)
            with suppress(*OUTAGE):
                await self._flush(session)
        del self._unwritten[session]

    async def _flush(self, session: str) -> None:
        unwritten = self._unwritten.get(session) or _Unwritten()
        async with unwritten.lock:
            if counts := unwritten.counts.copy():

                def added(old: StoredSession) -> StoredSession:
                    sums: dict[str, int] = {what: getattr(old, what) + count for what, count in counts.items()}
                    return old.model_copy(update={**sums, "active_at": max(old.active_at, self._clock())})

                # The session may have been deleted.
                with suppress(Problem):
                    await self._sessions.change(session, added)
                unwritten.counts -= counts
