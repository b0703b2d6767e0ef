"""Removes sessions that have been idle for long enough, unless a token, a transcript or a child is still alive.

Every gateway sweeps. A record is removed only at the revision that was read, so a session that is resumed meanwhile is
kept.
"""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

from memrepo_gateway.session_store import ACTIVE_SECONDS, SessionStore, StoredSession
from memrepo_gateway.transcripts import TranscriptStore
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

_LOOK_SECONDS = 0.5
_SWEEP_SECONDS = 3_600
_MAX_SWEPT = 100_000


@dataclass(frozen=True)
class ExpiryWorker:
    sessions: SessionStore
    transcripts: TranscriptStore
    session_seconds: int
    token_seconds: int
    clock: Clock
    telemetry: Telemetry

    async def run(self) -> None:
        """Sweep the sessions about once an hour, until cancelled."""
        seconds, swept = self.session_seconds, 0.0
        while True:
            if (now := self.clock()) - swept >= min(_SWEEP_SECONDS, seconds):
                swept = now
                try:
                    await self._sweep(now - max(seconds, self.token_seconds) - ACTIVE_SECONDS)
                except OUTAGE as error:
                    self.telemetry.log.warning("cannot expire sessions", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _sweep(self, idle_before: float) -> None:
        swept: set[str] = set()
        async with aclosing(self.sessions.oldest_first()) as sessions:
            async for session in sessions:
                if session.active_at >= idle_before:
                    # All that follow were written later.
                    return
                if session.drive not in swept:
                    if len(swept) >= _MAX_SWEPT:
                        swept.clear()
                    swept.add(session.drive)
                    await self._expire(session.drive, idle_before)

    async def _expire(self, drive: str, idle_before: float) -> None:
        stored = await self.sessions.of_drive(drive)
        kept: set[str] = set()
        # Children first, so that each can keep its ancestors.
        for session, revision in sorted(stored, key=lambda pair: -len(pair[0].ancestors)):
            if session.id in kept or await self._is_alive(session, idle_before):
                kept.update(session.ancestors)
            else:
                await self.sessions.expire(session.id, revision)

    async def _is_alive(self, session: StoredSession, idle_before: float) -> bool:
        return session.active_at >= idle_before or await self.transcripts.has(session)
