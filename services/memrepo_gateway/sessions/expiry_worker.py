"""Removes sessions that have been idle for long enough, unless a token, a transcript or a child is still alive.

Every gateway sweeps. A record is removed only at the revision that was read, so a session that is resumed meanwhile is
kept.
"""

import asyncio
from contextlib import aclosing
from dataclasses import dataclass

from memrepo_contracts.dreams import WithdrawSessions
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.problems import Problem
from memrepo_gateway.session_store import ACTIVE_SECONDS, SessionStore, StoredSession
from memrepo_gateway.transcripts import TranscriptStore
from memrepo_runtime.bus import Bus
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.service import Clock
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

_LOOK_SECONDS = 0.5
_SWEEP_SECONDS = 3_600
_REVISIT_SECONDS = 86_400
_SHRED_SECONDS = 60
_MAX_SWEPT = 100_000


@dataclass(frozen=True)
class ExpiryWorker:
    bus: Bus
    sessions: SessionStore
    transcripts: TranscriptStore
    session_seconds: int
    token_seconds: int
    clock: Clock
    telemetry: Telemetry

    async def run(self) -> None:
        """Sweep the sessions about once an hour, and shred expired transcripts once a minute, until cancelled."""
        # A sweep may wait for the dreaming service, and must not hold up the shredding.
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_sweeping())
            tasks.create_task(self._keep_shredding())

    async def _keep_shredding(self) -> None:
        shredded = 0.0
        while True:
            if (now := self.clock()) - shredded >= _SHRED_SECONDS:
                shredded = now
                try:
                    await self.transcripts.shred_expired()
                except OUTAGE as error:
                    self.telemetry.log.warning("cannot shred expired transcripts", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _keep_sweeping(self) -> None:
        seconds, swept, revisited = self.session_seconds, 0.0, 0.0
        idle_seconds = max(seconds, self.token_seconds) + ACTIVE_SECONDS
        while True:
            try:
                if (now := self.clock()) - swept >= min(_SWEEP_SECONDS, seconds):
                    swept = now
                    await self._sweep(now - idle_seconds)
                if now - revisited >= min(_REVISIT_SECONDS, seconds):
                    revisited = now
                    # An erasure writes idle sessions again, which puts them where the sweep would come too late.
                    async for drive in self.sessions.rewritten_drives(idle_seconds):
                        await self._expire(drive, now - idle_seconds)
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
        expired: list[tuple[StoredSession, int]] = []
        # Children first, so that each can keep its ancestors.
        for session, revision in sorted(stored, key=lambda pair: -len(pair[0].ancestors)):
            if session.id in kept or await self._is_alive(session, idle_before):
                kept.update(session.ancestors)
            else:
                expired.append((session, revision))
        if not expired:
            return
        # The reports go first, so that a failure leaves the sessions for the next sweep to find.
        ids = [session.id for session, _ in expired]
        try:
            await self.bus.ask(WithdrawSessions(actor=PLATFORM, drive=drive, deleting=ids, is_expiry=True))
        except Problem as problem:
            self.telemetry.log.warning("cannot expire sessions", drive=drive, error=problem.code)
            return
        for session, revision in expired:
            await self.sessions.expire(session.id, revision)
            if await self.sessions.find(session.id) is None:
                await self.transcripts.drop_key(session)

    async def _is_alive(self, session: StoredSession, idle_before: float) -> bool:
        return session.active_at >= idle_before or await self.transcripts.has(session)
