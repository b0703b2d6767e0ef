"""Answers "why did it not remember that?" for one session: what it was given, and what became of its messages.

While memory is off for the caller, both answers say so, and show no entry or message.
"""

import asyncio
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby

from memrepo_contracts.activity import NOTE_KEY_CHARS
from memrepo_contracts.dreams import ExplainMessages, MessageToExplain
from memrepo_contracts.drive import FindGiven, GivenFrom
from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem, Reason, bad_cursor
from memrepo_contracts.sessions import ExplainedMessage, ExplainedMessages, GivenEntry, RefusedRequest, SessionActivity
from memrepo_gateway.auth import Caller
from memrepo_gateway.http import DriveClient
from memrepo_gateway.session_store import (
    SessionChain,
    SessionCounters,
    SessionStore,
    StoredSession,
    is_of,
    no_such_session,
)
from memrepo_gateway.transcripts import ExportedMessage, TranscriptStore, whole_messages
from memrepo_notes.erasure import cut
from memrepo_runtime.bus import Bus
from memrepo_runtime.spans import FOREVER

_MAX_GIVEN = 2_000
# The drive's saves wait while it looks entries up, so it is asked for a few revisions at a time.
_GIVINGS_AT_ONCE = 8
_PAGE_CHARS = 1_000_000
_CURSOR = re.compile("[0-9]{1,12}")


@dataclass(frozen=True)
class SessionExplainer:
    bus: Bus
    drives: DriveClient
    sessions: SessionStore
    counters: SessionCounters
    transcripts: TranscriptStore

    async def session_for(self, caller: Caller, session: str) -> SessionChain:
        """Return the session with all that the gateways have noted, to a key with content or to its own user."""
        if caller.viewer is None:
            caller.as_platform()
        elif not is_of(session, caller.viewer.drive):
            raise no_such_session()
        await self.counters.flush_everywhere((await self.sessions.require(session)).session.drive)
        return await self.sessions.require(session)

    async def activity(self, caller: Caller, chain: SessionChain) -> SessionActivity:
        session, given, hidden = chain.session, list[GivenEntry](), 0
        log, off = session.activity, await self._why_off(caller, session.drive)
        for drive in dict.fromkeys(one.drive for one in log.givings):
            try:
                given += await self._given_from(caller, session, drive)
            except Problem as problem:
                if not problem.is_refusal:
                    raise
                hidden += 1
        given.sort(key=lambda entry: entry.at)
        is_long = len(given) > _MAX_GIVEN
        return SessionActivity(
            given=given[: _MAX_GIVEN // 2] + given[-_MAX_GIVEN // 2 :] if is_long else given,
            refusals=_refusals(session),
            truncated=is_long or log.is_cut or session.opened_at == FOREVER,
            hidden_drives=hidden,
            memory_off=off,
        )

    async def messages(self, caller: Caller, chain: SessionChain, limit: int, cursor: str | None) -> ExplainedMessages:
        if cursor and not _CURSOR.fullmatch(cursor):
            raise bad_cursor()
        session = chain.session
        if off := await self._why_off(caller, session.drive):
            return ExplainedMessages(messages=[], next=None, dropped=session.dropped, memory_off=off)
        stored = await asyncio.to_thread(whole_messages, await self.transcripts.records(session))
        page, following = _page([one for one in stored if one.number >= int(cursor or 0)], limit)
        asked = [_to_explain(one, session) for one in page]
        request = ExplainMessages(
            actor=caller.on_drive(session.drive),
            drive=session.drive,
            session=session.id,
            source=session.source,
            is_orphaned=chain.orphaned,
            messages=asked,
        )
        explanations = (await self.bus.ask(request)).explanations if page else []
        messages = [
            ExplainedMessage(
                id=one.number if one.id is None else one.id,
                number=one.number,
                role=said.role,
                text=one.text or "",
                at=said.at,
                **dict(explanation),
            )
            for one, said, explanation in zip(page, asked, explanations, strict=True)
        ]
        return ExplainedMessages(messages=messages, next=following, dropped=session.dropped, memory_off=None)

    async def _why_off(self, caller: Caller, drive: str) -> Reason | None:
        try:
            await self.bus.ask(Decide(actor=caller.on_drive(drive), drive=drive, action="read"))
        except Problem as problem:
            if problem.code != "memory_off":
                raise
            return problem.reason
        return None

    async def _given_from(self, caller: Caller, session: StoredSession, drive: str) -> list[GivenEntry]:
        """Look up what the session was given from one drive. Raise the refusal if the caller may not read that now."""
        actor, givings = caller.on_drive(drive), [one for one in session.activity.givings if one.drive == drive]
        found: dict[tuple[str, str], GivenEntry] = {}
        for start in range(0, len(givings), _GIVINGS_AT_ONCE):
            some = givings[start : start + _GIVINGS_AT_ONCE]
            asked = [
                GivenFrom(**one._asdict() | {"places": one.places.split(), "project": session.projects[one.project]})
                for one in some
            ]
            request = FindGiven(actor=actor, drive=drive, givings=asked, given=session.given, limit=_MAX_GIVEN + 1)
            for giving, answer in zip(some, (await self.drives.ask(caller, request)).givings, strict=True):
                for entry in (entry for entry in answer.entries if (giving.how, entry.id) not in found):
                    found[giving.how, entry.id] = GivenEntry(
                        **dict(entry), drive=drive, how=giving.how, revision=answer.revision, at=_moment(giving.at)
                    )
        return list(found.values())


def exported_activity(sessions: Iterable[StoredSession]) -> dict[str, object]:
    """Return what is stored of each session's activity. `commit` counts a drive's commits from 0."""
    return {
        session.id: {
            "given": [
                {"how": one.how, "at": _moment(one.at), "drive": one.drive, "commit": one.serial}
                | {"entries": [entry for place in one.places.split() if (entry := place[NOTE_KEY_CHARS:])]}
                for one in session.activity.givings
            ],
            "refusals": _refusals(session),
            "dropped_messages": session.dropped,
        }
        for session in sessions
        if session.activity.givings or session.activity.refusals or session.dropped
    }


def _page(messages: Sequence[ExportedMessage], limit: int) -> tuple[list[ExportedMessage], str | None]:
    """Return the first page and the cursor of the next. The roles of one message stay together."""
    page: list[ExportedMessage] = []
    size = 0
    for number, group in groupby(messages, key=lambda one: one.number):
        roles = list(group)
        size += sum(len(one.text or "") for one in roles)
        if page and (len(page) + len(roles) > limit or size > _PAGE_CHARS):
            return page, str(number)
        page += roles
    return page, None


def _to_explain(message: ExportedMessage, session: StoredSession) -> MessageToExplain:
    first, parts = message.parts[0], message.parts
    role = session.unnamed_role if first.unnamed else message.role
    at = message.at or (session.started_at if session.start_given else message.accepted)
    return MessageToExplain(
        number=message.number,
        role=role,
        text="".join(cut(part.text, part.muted) for part in parts if role == "user" and not part.mute),
        at=at,
        not_before=at,
        position=message.position,
        project=session.projects[first.project],
        is_cut=any(part.is_cut or part.mute for part in parts),
    )


def _refusals(session: StoredSession) -> list[RefusedRequest]:
    return [
        RefusedRequest(code=code, at=_moment(at))
        for code, at in sorted(session.activity.refusals, key=lambda one: one[1])
    ]


def _moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
