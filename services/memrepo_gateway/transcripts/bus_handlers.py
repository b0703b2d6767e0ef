"""Answers the dreaming service's requests for transcripts, note use and sessions, which the gateway stores."""

from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.activity import (
    AskForDigest,
    CheckSessions,
    ExistingSessions,
    ReadNoteUse,
    ReadTranscripts,
    Transcript,
    Transcripts,
)
from memrepo_contracts.messages import Done, Request
from memrepo_contracts.policy import Decide
from memrepo_gateway.activity import DreamSchedule, NoteUseRecorder
from memrepo_gateway.session_store import SessionChain, SessionStore
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_runtime.bus import Bus

_PAGE_CHARS = 200_000
_PAGE_RECORDS = 500


@dataclass(frozen=True)
class DreamInputHandlers:
    bus: Bus
    sessions: SessionStore
    transcripts: TranscriptStore
    note_use: NoteUseRecorder
    schedule: DreamSchedule

    async def answer(self, request: Request[Any]) -> BaseModel:
        match request:
            case ReadTranscripts():
                await self.bus.ask(Decide(actor=request.actor, drive=request.drive, action="read"))
                return await self._page(request)
            case ReadNoteUse():
                return await self.note_use.read(request.drive)
            case CheckSessions():
                return ExistingSessions(
                    sessions=[session for session in request.sessions if await self._find_with_ancestors(session)]
                )
            case AskForDigest():
                await self.schedule.mark(request.drive)
                return Done()
        raise NotImplementedError(type(request))

    async def _page(self, request: ReadTranscripts) -> Transcripts:
        """Return the next page of the drive's messages, leaving out those of deleted sessions."""
        page = Transcripts(parts=[], through=request.after, more=False)
        sessions: dict[str, SessionChain | None] = {}
        size = count = 0
        async with aclosing(self.transcripts.after(request.drive, request.after)) as records:
            async for position, session_id, record in records:
                if size > _PAGE_CHARS or count == _PAGE_RECORDS:
                    page.more = True
                    break
                # A message in a later project than the first may have come since its session was read.
                if session_id not in sessions or any(piece.project for piece in record.pieces):
                    sessions[session_id] = await self._find_with_ancestors(session_id)
                if (chain := sessions[session_id]) and (record.position or position) > request.since:
                    session, shared = chain.session, bool(chain.session.mounts) or chain.hears_others
                    messages = await self.transcripts.messages_in(
                        record, record.position or position, session, with_tools=request.with_tools
                    )
                    page.parts.append(
                        Transcript(session=session.id, source=session.source, messages=messages, shared=shared)
                    )
                    size += sum(len(message.text) + 120 for message in messages)
                page.through, count = position, count + 1
        return page

    async def _find_with_ancestors(self, session_id: str) -> SessionChain | None:
        """Return the session, or None if it or one of its ancestors has been deleted."""
        chain = await self.sessions.find(session_id)
        return chain if chain and not chain.orphaned else None
