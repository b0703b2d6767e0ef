"""Accepts a session's messages if they may feed a dream."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import compress, count, repeat
from typing import NamedTuple

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import Accepted
from memrepo_gateway.activity import DreamSchedule, Meter, NoteUseRecorder
from memrepo_gateway.session_store import SessionChain, SessionCounters, SessionStore, StoredSession, no_such_session
from memrepo_gateway.transcripts.erasure_screen import ErasureScreen, MessageScreen, erased_between
from memrepo_gateway.transcripts.formats import match_calls
from memrepo_gateway.transcripts.messages import Messages, PlainMessage, TranscriptMessage, id_of, plain
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_gateway.transcripts.unanswered import find_repeats
from memrepo_gateway.transcripts.withholding import Upload, clock_margin, earliest_time
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner
from memrepo_runtime.service import Clock
from memrepo_runtime.spans import Spans, union

_INSTANT = 0.001
# A chat that has no session of its own is looked for in this many of the user's latest.
_RECENT_SESSIONS = 10
# A large erasure has many parts, each of which may overtake an upload.
_MAX_SCREENINGS = 8


class _Screened(NamedTuple):
    """Messages by their places in the request. One that is withheld but stored already is in neither list."""

    kept: Sequence[int]
    dropped: Sequence[int] = ()


@dataclass(frozen=True)
class TranscriptIntake:
    bus: Bus
    sessions: SessionStore
    transcripts: TranscriptStore
    note_use: NoteUseRecorder
    erasures: ErasureScreen
    meter: Meter
    schedule: DreamSchedule
    counters: SessionCounters
    secret_scanner: SecretScanner
    clock: Clock

    async def accept(self, session_id: str, body: Messages) -> Accepted:
        """Store the messages, without credentials or erased text, and return how many were new or were dropped.

        A message is dropped if it may have been said while memory was off, or while the session could not save.
        """
        chain = await self.sessions.require(session_id)
        session, actor = chain.session, chain.actor
        if "automation" in actor.origins or chain.orphaned:
            self.counters.add(session_id, "dropped", len(body.messages))
            return Accepted(accepted=0, dropped=len(body.messages))
        off = await self._off_times(chain)
        if off is not None:
            await self.note_use.reported(session, body.used)
        if not body.messages:
            return Accepted(accepted=0)
        last = await self._leave_out_repeats(session, body) if any(one.unanswered for one in body.messages) else 0
        if not body.messages:
            return Accepted(accepted=0)
        answer = await self._screen_and_store(chain, body.messages, off, last)
        self.counters.add(session_id, "dropped", answer.dropped)
        return answer

    async def _screen_and_store(
        self, chain: SessionChain, messages: list[TranscriptMessage], off: Spans | None, last: float
    ) -> Accepted:
        """Store the messages that pass. Those that an erasure overtakes are screened again."""
        drive, now, answer, done = chain.session.drive, self.clock(), Accepted(accepted=0), 0
        earliest = _earliest_times(chain, messages, now)
        first = records = await self.erasures.records(chain)
        # What a session may not save itself, it may not save by way of a dream.
        off = off if chain.actor.access == "write" else None
        for _ in range(_MAX_SCREENINGS):
            # The messages are older than these erasures, whatever any clock says.
            overtaking = erased_between(first, records)
            async with self.erasures.fingerprints(records, 0 if overtaking else min(map(earliest, messages))) as known:
                own = records[drive]
                if own.cleared != first[drive].cleared:
                    off = None
                if off is not None and (cleared := max(own.cleared, *(one.lost for one in known.values()))):
                    # What may have been said before all was erased went with it. So does what cannot be screened.
                    off = union(off, [(0, cleared - _INSTANT)])
                screened = await self._screen(chain, messages, off, own, last, now)
                places = [at for at in screened.kept if at >= done]
                kept, screen = [messages[at] for at in places], MessageScreen(chain, known, overtaking)
                cleaned = await self._cleaned(chain, kept, screen, earliest)
            new, left = await self._store(chain, cleaned, records) if cleaned else (0, 0)
            start, done = done, places[-left] if left else len(messages)
            answer.accepted += new
            answer.dropped += sum(start <= at < done for at in screened.dropped)
            if not left:
                return answer
            chain = await self.sessions.require(chain.session.id)
            records = await self.erasures.records(chain)
        raise Problem("unavailable", "An erasure is under way. Send the messages again shortly.")

    async def _off_times(self, chain: SessionChain) -> Spans | None:
        """Return the times at which the session had no memory to save to, or None if it has no memory now."""
        if chain.session.reason:
            return None
        try:
            decide = Decide(actor=chain.actor, drive=chain.session.drive, action="read", with_off_times=True)
            return union((await self.bus.ask(decide)).off, chain.unwritable)
        except Problem as problem:
            if problem.code not in ("memory_off", "forbidden"):
                raise
            return None

    async def _leave_out_repeats(self, session: StoredSession, body: Messages) -> float:
        """Take out the unanswered messages that a failed run has sent. Return the time of the session's latest."""
        own, others = await self.transcripts.end_of(session), []
        if any(one.unanswered == "any" and not one.at for one in body.messages):
            recent = await self.sessions.newest(session.drive, _RECENT_SESSIONS + 1, None)
            others = [await self.transcripts.end_of(one.session) for one in recent if one.session.id != session.id]
        if any(end.waiting for end in (own, *others)):
            mask = self.secret_scanner.mask
            messages = await asyncio.to_thread(lambda: [plain(one, session.user, mask) for one in body.messages])
            repeats = find_repeats(messages, own, others)
            body.messages = [one for one, is_repeat in zip(body.messages, repeats, strict=True) if not is_repeat]
        return own.latest

    async def _screen(
        self,
        chain: SessionChain,
        given: list[TranscriptMessage],
        off: Spans | None,
        note_use: NoteUse,
        last: float,
        now: float,
    ) -> _Screened:
        """Leave out the messages that may be from the times in `off`, or all if that is None, and mark them."""
        session, known = chain.session, set(note_use.withheld)
        if off == () and not known:
            return _Screened(range(len(given)))

        def judge() -> tuple[Upload, list[bool]]:
            messages = [plain(message, session.user, str) for message in given]
            upload = Upload(session.drive, session.id, messages, now)
            return upload, [True] * len(given) if off is None else upload.withheld(off, chain.began, known, last)

        upload, withheld = await asyncio.to_thread(judge)
        stored = await self.transcripts.stored(session, (one.id for one in upload.messages))
        dropped = [is_withheld and not is_stored for is_withheld, is_stored in zip(withheld, stored, strict=True)]
        await self.note_use.withheld(
            session.drive, await asyncio.to_thread(upload.marks, dropped, known, chain.unwritable)
        )
        kept = [at for at, is_withheld in enumerate(withheld) if not is_withheld]
        return _Screened(kept, list(compress(count(), dropped)))

    async def _cleaned(
        self,
        chain: SessionChain,
        messages: list[TranscriptMessage],
        screen: MessageScreen,
        earliest: Callable[[TranscriptMessage], float],
    ) -> list[PlainMessage]:
        """Return the messages as they are stored, without credentials or erased text."""
        session, hears_others = chain.session, chain.hears_others
        if hears_others:
            session = await self._note_authors(session, messages)
        read = [message.read for message in messages]
        if missing := match_calls(read, {}):
            match_calls(read, await self.transcripts.calls(session, missing))

        # Screening is slow, and an adapter may send its whole transcript each time.
        stored = await self.transcripts.stored(session, map(id_of, messages)) if screen.has_erasures else repeat(False)

        def clean(message: TranscriptMessage, is_stored: bool) -> PlainMessage:
            said, unnamed = earliest(message), hears_others and message.author is None
            is_users = not unnamed or session.unnamed_role == "user"

            def mask(text: str, as_user: bool = False) -> str:
                if is_stored:
                    return ""
                left = screen.without(text, said, may_be_own=as_user, is_own=as_user and is_users)
                return self.secret_scanner.mask(left)

            return plain(message, session.user, mask, partial(mask, as_user=True))._replace(unnamed=unnamed)

        return await asyncio.to_thread(lambda: list(map(clean, messages, stored)))

    async def _store(
        self, chain: SessionChain, messages: list[PlainMessage], records: dict[str, NoteUse]
    ) -> tuple[int, int]:
        """Store the messages, which these records screened. Return how many were new, and how many were overtaken."""

        async def is_overtaken() -> bool:
            erased = erased_between(records, await self.erasures.records(chain))
            return bool(erased) or await self.sessions.find(session.id) is None

        session, now = chain.session, datetime.fromtimestamp(self.clock(), UTC)
        accepted, left = await self.transcripts.add(session, messages, now, is_overtaken)
        if await self.sessions.find(session.id) is None:
            await self.transcripts.delete(session.drive, session.id)
            raise no_such_session()
        self.counters.add(session.id, "messages", accepted)
        await self.schedule.mark(session.drive, [session.id])
        return accepted, left

    async def _note_authors(self, session: StoredSession, messages: list[TranscriptMessage]) -> StoredSession:
        """Record whether the platform names the user, or others, as authors in this session. Return its record."""
        named = {message.author for message in messages if message.role == "user"} - {None}
        seen = {"names_user": session.user in named, "names_others": bool(named - {session.user})}
        if news := {name: True for name, is_so in seen.items() if is_so and not getattr(session, name)}:
            return await self.sessions.change(session.id, lambda old: old.model_copy(update=news))
        return session


def _earliest_times(
    chain: SessionChain, messages: list[TranscriptMessage], now: float
) -> Callable[[TranscriptMessage], float]:
    """Return a function that gives the earliest time at which a message of this request can have been said."""
    began, margin = chain.began, clock_margin((message.at for message in messages), now)

    def earliest(message: TranscriptMessage) -> float:
        if message.at:
            return min(earliest_time(message.at.timestamp(), margin, began), now)
        return 0 if message.unanswered == "any" else began

    return earliest
