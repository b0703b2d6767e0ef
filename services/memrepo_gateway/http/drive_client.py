"""Sends a caller's requests to the drive service and the dreaming service.

REST, MCP, git and the pages all go through `DriveClient.ask`, so they share its guarantees: the caller reaches the
drive, a request that waits does not outlive its session's access, and notes that a platform key reads are in the audit
log before the answer is returned.
"""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, partial

from pydantic import BaseModel

from memrepo_contracts.audit import Via
from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.dreams import Dream, DreamPage, DreamRequest
from memrepo_contracts.drive import (
    ConflictList,
    DriveRequest,
    EntryWhereabouts,
    FileContent,
    FileList,
    FoundGiven,
    FoundProvenance,
    Hits,
    PathsWhereabouts,
    ProjectList,
    SaveChanges,
    Teacher,
)
from memrepo_contracts.messages import PLATFORM, Actor, Reply, Request, StagedFile
from memrepo_contracts.policy import LookUpNames, Name
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import Meter, NoteUseRecorder
from memrepo_gateway.auth import SLOW_SECONDS, AuditWriter, Caller
from memrepo_gateway.session_store import SessionCounters, SessionStore
from memrepo_runtime.bus import Bus

# The replies that show notes, and what the audit log calls reading each.
_SHOWS_NOTES: dict[type[BaseModel], Via] = {
    FileList: "files",
    FileContent: "files",
    ProjectList: "files",
    ConflictList: "files",
    Hits: "search",
    Cards: "history",
    EntryWhereabouts: "history",
    PathsWhereabouts: "history",
    Card: "card",
    Dream: "dreams",
    DreamPage: "dreams",
    FoundGiven: "activity",
}


@dataclass(frozen=True)
class DriveClient:
    bus: Bus
    sessions: SessionStore
    counters: SessionCounters
    note_use: NoteUseRecorder
    meter: Meter
    audit: AuditWriter

    async def ask(self, caller: Caller, request: Request[Reply], *, is_shown_whole: bool = True) -> Reply:
        """Send a request about one drive as the caller, record what it did, and return the reply.

        Whoever shows a session only a part of the reply notes that part with `SessionCounters.note_given`.
        """
        assert isinstance(request, DriveRequest | DreamRequest), "other requests go straight to the bus"
        drive, via = request.drive, _via(request.reply)
        # A session's actor on a mounted drive differs from that on its own: in its access, and in the serial it loaded.
        if (actor := caller.on_drive(drive, content=bool(via) or request.reply is StagedFile)) is not request.actor:
            request.actor = actor
        changes = request.save.changes if isinstance(request, SaveChanges) else ()
        if caller.viewer and any(change.op != "forget" for change in changes):
            raise Problem("forbidden", "A viewer token can only forget. Ask the agent, or use the platform key.")
        answer: Reply = await self._send(request, drive)
        self.counters.count_save(request)
        if actor.session and is_shown_whole:
            self.counters.note_given(actor.session, drive, answer)
        if isinstance(answer, Hits):
            self.meter.searched(drive, caller.drive)
        elif isinstance(answer, Cards):
            await self._name_authors(answer.cards)
        elif isinstance(answer, FoundProvenance):
            await self._name_teachers([teacher for one in answer.entries.values() for teacher in one.teachers])
        elif isinstance(answer, Card) and answer.author_drive:
            # A single card is the reply to a write, so its author is the caller.
            person = caller.chain.session if caller.chain else caller.viewer.person if caller.viewer else None
            answer.author = person.user if person else None
        # A person who looks at a note has not shown that an agent needs it.
        if isinstance(request, DriveRequest) and (request.writes or not caller.viewer):
            self.note_use.saw(drive, answer)
        if caller.key and via:
            await self.audit.record(caller, "notes.read", drive=drive, via=via)
        return answer

    async def _send(self, request: Request[Reply], drive: str) -> Reply:
        """Send the request. A session's access is checked again before each retry, and after a slow read."""
        if request.actor.session is None:
            return await self.bus.ask(request)
        started, recheck = time.monotonic(), partial(self._recheck, request.actor, drive)
        answer = await self.bus.ask(request, recheck=recheck)
        if not request.writes and time.monotonic() - started > SLOW_SECONDS:
            await recheck()
        return answer

    async def _recheck(self, actor: Actor, drive: str) -> None:
        chain = await self.sessions.find(actor.session or "", fresh=False)
        current = chain.actor_on_drive(drive) if chain and not chain.ended else None
        if current is None or current.access != actor.access:
            # A refusal would promise that nothing was saved, but an earlier attempt may have been.
            raise Problem(
                "unavailable", "The session ended or its access changed while this request waited. Send it again."
            )

    async def _name_authors(self, cards: Sequence[Card]) -> None:
        """Set `author` on the cards of commits that users made in a drive other than their own.

        A commit holds only the id of its author's drive, which is a hash. The name is looked up whenever a card is
        shown, so it disappears with its user, and a later user with the same id does not get the credit.
        """
        names = await self._names({card.author_drive for card in cards if card.author_drive})
        for card in cards:
            if card.author_drive and card.at.timestamp() > names[card.author_drive].deleted_at:
                card.author = names[card.author_drive].user

    async def _name_teachers(self, teachers: Sequence[Teacher]) -> None:
        names = await self._names({teacher.drive for teacher in teachers})
        for teacher in teachers:
            if teacher.at > names[teacher.drive].deleted_at:
                teacher.name = names[teacher.drive].user

    async def _names(self, drives: Collection[str]) -> dict[str, Name]:
        if not drives:
            return {}
        found = await self.bus.ask(LookUpNames(actor=PLATFORM, keys=[("user", drive) for drive in drives]))
        return dict(zip(drives, found.names, strict=True))


@cache
def _via(reply: type) -> Via | None:
    return next((via for shown, via in _SHOWS_NOTES.items() if issubclass(reply, shown)), None)
