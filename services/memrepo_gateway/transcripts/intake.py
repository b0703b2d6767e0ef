"""Accepts a session's messages if they may feed a dream, and removes them with the session."""

import asyncio
from dataclasses import dataclass
from datetime import UTC, datetime

from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import DreamSchedule, UsageRecorder
from memrepo_gateway.session_store import SessionCounters, SessionStore, StoredSession, no_such_session
from memrepo_gateway.transcripts.fingerprints import Fingerprints
from memrepo_gateway.transcripts.messages import Messages, PlainMessage, TranscriptMessage, plain
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner
from memrepo_runtime.service import Clock


@dataclass(frozen=True)
class TranscriptIntake:
    bus: Bus
    sessions: SessionStore
    transcripts: TranscriptStore
    usage: UsageRecorder
    schedule: DreamSchedule
    counters: SessionCounters
    fingerprints: Fingerprints
    secret_scanner: SecretScanner
    clock: Clock

    async def accept(self, session_id: str, body: Messages) -> int:
        """Store the messages, without credentials or erased text, and return how many were new.

        Nothing is stored while memory is off, or for a session that may not save.
        """
        chain = await self.sessions.require(session_id)
        session, actor = chain.session, chain.actor
        if session.reason or chain.orphaned:
            return 0
        try:
            await self.bus.ask(Decide(actor=actor, drive=session.drive, action="read"))
        except Problem as problem:
            if problem.code not in ("memory_off", "forbidden"):
                raise
            return 0
        await self.usage.reported(session, body.used)
        # What a session may not save itself, it may not save by way of a dream.
        if actor.access != "write" or not body.messages:
            return 0
        erasures = []
        for drive in (session.drive, *(mount.drive for mount in session.mounts)):
            usage = await self.usage.written(drive)
            erasures.append((drive, usage.erased, set(usage.fingerprints)))
        hears_others = chain.hears_others
        if hears_others:
            await self._note_authors(session, body)

        def clean(message: TranscriptMessage) -> PlainMessage:
            def mask(text: str) -> str:
                for drive, at, erased in erasures:
                    if (message.at or session.started_at).timestamp() < at:
                        text = self.fingerprints.without(drive, erased, text)
                return self.secret_scanner.mask(text)

            return plain(message, session.user, mask)._replace(unnamed=hears_others and message.author is None)

        messages = await asyncio.to_thread(lambda: list(map(clean, body.messages)))
        accepted = await self.transcripts.add(session, messages, datetime.fromtimestamp(self.clock(), UTC))
        if await self.sessions.find(session_id) is None:
            await self.transcripts.delete(session)
            raise no_such_session()
        self.counters.add(session_id, "messages", accepted)
        await self.schedule.mark(session.drive, [session.id])
        return accepted

    async def _note_authors(self, session: StoredSession, body: Messages) -> None:
        """Record whether the platform names the user, or others, as authors in this session."""
        named = {message.author for message in body.messages if message.role == "user"} - {None}
        seen = {"names_user": session.user in named, "names_others": bool(named - {session.user})}
        if news := {name: True for name, is_so in seen.items() if is_so and not getattr(session, name)}:
            await self.sessions.change(session.id, lambda old: old.model_copy(update=news))

    async def delete_session(self, session_id: str) -> None:
        """Delete the session's record and its transcript."""
        session = (await self.sessions.require(session_id)).session
        # The transcript goes first, so that a failure leaves a session to delete again. It is deleted once more
        # afterwards, for messages that arrived meanwhile.
        await self.transcripts.delete(session)
        await self.sessions.delete(session_id)
        await self.transcripts.delete(session)
