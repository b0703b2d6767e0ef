"""Shows the words that a dream's actions rest on.

A report has only the place of those words. They are read from the transcript whenever the report is shown, so what is
deleted, erased or expired there is gone here too. The place is shown only while the message is as it was, since it
would otherwise tell how much was erased, and where.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from memrepo_contracts.activity import Role
from memrepo_contracts.dreams import Action, Dream, Evidence, Passage, Quote
from memrepo_gateway.auth import AuditWriter, Caller
from memrepo_gateway.session_store import SessionStore, StoredSession, is_of
from memrepo_gateway.transcripts.records import whole_messages
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_notes.text import PassageFinder, cut, excerpt_of
from memrepo_runtime.storage import Stored

# An action with no stored place is matched by the words of this many of its entries.
_MAX_ENTRIES = 5
_SPEAKERS: tuple[Role, ...] = ("user", "assistant")


class _CitedIn(NamedTuple):
    dream: Dream
    action: Action
    evidence: Evidence
    passage: Passage | None


@dataclass(frozen=True)
class EvidenceQuoter:
    sessions: SessionStore
    transcripts: TranscriptStore
    audit: AuditWriter

    async def add_quotes(self, caller: Caller, drive: str, dreams: Sequence[Dream]) -> None:
        """Set the `quote` of the dreams' evidence, for a key with content or the user whose sessions those are."""
        if not (caller.key.content if caller.key else caller.viewer and caller.viewer.drive == drive):
            return
        by_session = defaultdict[str, list[_CitedIn]](list)
        for dream in dreams:
            for action in (*dream.actions, *dream.discarded, *dream.skipped):
                for evidence in action.evidence:
                    passage, evidence.passage = evidence.passage, None
                    if is_of(evidence.session, drive) and not evidence.off_the_record:
                        by_session[evidence.session].append(_CitedIn(dream, action, evidence, passage))
        for session, cited in by_session.items():
            chain = await self.sessions.find(session)
            if chain and not chain.orphaned:
                await self._quote_session(chain.session, cited)
        if any(one.evidence.quote for cited in by_session.values() for one in cited):
            await self.audit.record(caller, "notes.read", drive=drive, via="messages")

    async def _quote_session(self, session: StoredSession, cited: list[_CitedIn]) -> None:
        """Read the cited messages where they were. Only for one that is not there as it was, search the transcript."""
        wanted = {(one.evidence.message, role) for one in cited for role in _SPEAKERS}
        positions = {one.passage.position for one in cited if one.passage and one.passage.position}
        records = await self.transcripts.records_for(session, wanted, positions)
        if rest := await asyncio.to_thread(_quote, cited, session, records, is_whole=False):
            records = await self.transcripts.records_for(session, wanted)
            await asyncio.to_thread(_quote, rest, session, records, is_whole=True)


def _quote(
    cited: list[_CitedIn], session: StoredSession, records: Sequence[Stored], *, is_whole: bool
) -> list[_CitedIn]:
    """Set the quotes, and return those that need more of the transcript than these records, unless it `is_whole`."""
    messages = {
        (one.number, session.unnamed_role if one.parts[0].unnamed else one.role): one for one in whole_messages(records)
    }
    finder, rest = cache(PassageFinder), []
    for one in cited:
        dream, action, evidence, passage = one
        role: Role = passage.role if passage else "user"
        message = messages.get((evidence.message, role))
        # A session whose whole transcript has gone may number its later messages from 0 again.
        if message is None or message.accepted > (dream.finished_at or message.accepted):
            rest.append(one)
            continue
        text = "".join(cut(part.text, part.muted) for part in message.parts if not part.mute)
        if passage and passage.chars == len(text):
            spans, evidence.passage = passage.spans, passage
        elif not is_whole:
            rest.append(one)
            continue
        else:
            # An erasure has moved the words or taken them, or the report is from before places were stored.
            entries = (action.after or action.before)[:_MAX_ENTRIES]
            spans = [span for entry in entries for span in finder(text).closest(entry.text)]
        if spans and role in ("user", "assistant"):
            evidence.quote = Quote(role=role, text=excerpt_of(text, spans))
    return rest
