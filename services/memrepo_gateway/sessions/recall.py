"""Recall finds the entries that bear on what the user has just asked, in a session's own drive and its mounts.

A session is given no entry twice. Its record keeps a short hash of each entry that it was given. Queries are not
stored.
"""

import asyncio
import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_contracts.drive import FindRelevant, Relevant
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem
from memrepo_contracts.sessions import Recalled, RecalledEntry
from memrepo_gateway.activity import Meter, NoteUseRecorder
from memrepo_gateway.session_store import Giving, SessionChain, SessionStore, StoredMount, StoredSession, session_ended
from memrepo_notes.context import recall
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock

# Of a longer query, the start and the end are read.
_QUERY_CHARS = 4_000
# So many entries are asked of each drive: enough to fill the budget with short ones.
_ENTRY_BYTES, _MIN_ENTRIES, _MAX_ENTRIES = 50, 20, 500


class RecallCandidate(NamedTuple):
    relevant: Relevant
    drive: str
    mount: str | None
    serial: int


@dataclass(frozen=True)
class Recaller:
    bus: Bus
    sessions: SessionStore
    note_use: NoteUseRecorder
    meter: Meter
    clock: Clock

    async def recall(self, session_id: str, query: str, max_bytes: int) -> Recalled:
        """Return the relevant entries that the session has not had yet, and record them as given."""
        chain = await self.sessions.require(session_id)
        if chain.ended:
            raise session_ended()
        if reason := chain.session.reason:
            raise Problem("memory_off", "Memory was off when this session was opened. Open or resume it again.", reason)
        max_bytes = min(max_bytes, recall.MAX_BYTES)
        found = await self.find(chain, query, max_bytes, chain.session.given)
        recalled = choose_entries(found, chain.session.given, max_bytes)

        def give(now: StoredSession) -> StoredSession:
            nonlocal recalled
            if _reach(now) != _reach(chain.session):
                raise Problem("unavailable", "The session changed while this request waited. Send it again.")
            # Chosen again, since another request of the session may have been given some of them meanwhile.
            recalled = choose_entries(found, now.given, max_bytes)
            return now.with_given((entry.id for entry in recalled.entries), self.givings(found, recalled))

        if recalled.entries:
            await self.sessions.change(session_id, give)
            self.count_as_used(recalled)
        self.meter.searched(chain.session.drive, chain.session.drive)
        return recalled

    async def find(self, chain: SessionChain, query: str, max_bytes: int, given: str) -> list[RecallCandidate]:
        """Return candidates from all of the session's drives.

        A mounted drive that refuses is skipped. A refusal by the session's own drive is raised.
        """
        if len(query) > 2 * _QUERY_CHARS:
            query = f"{query[:_QUERY_CHARS]}\n{query[-_QUERY_CHARS:]}"
        query = query.strip()
        limit = min(max(max_bytes // _ENTRY_BYTES, _MIN_ENTRIES), _MAX_ENTRIES)

        async def ask(actor: Actor, drive: str, mount: str | None) -> list[RecallCandidate]:
            answer = await self.bus.ask(FindRelevant(actor=actor, drive=drive, query=query, limit=limit, given=given))
            return [RecallCandidate(relevant, drive, mount, answer.serial) for relevant in answer.found]

        async def unless_refused(mount: StoredMount) -> list[RecallCandidate]:
            try:
                return await ask(chain.actor_on(mount), mount.drive, mount.name)
            except Problem as problem:
                if not problem.is_refusal:
                    raise
                return []

        own = ask(chain.actor, chain.session.drive, None)
        return [one for found in await asyncio.gather(own, *map(unless_refused, chain.mounts)) for one in found]

    def givings(self, found: Iterable[RecallCandidate], recalled: Recalled) -> list[Giving]:
        """Return what the session's activity is to say of the entries that were chosen from the candidates."""
        return [
            Giving.of_entries("recall", drive, serial, self.clock(), entries)
            for drive, serial in {one.drive: one.serial for one in found}.items()
            if (entries := [(entry.path, entry.id) for entry in recalled.entries if entry.drive == drive])
        ]

    def count_as_used(self, recalled: Recalled) -> None:
        for entry in recalled.entries:
            self.note_use.use(entry.drive, [entry.path])


def choose_entries(candidates: Iterable[RecallCandidate], given: str, max_bytes: int) -> Recalled:
    """Return the best candidates that fit in `max_bytes`, without duplicates or entries that are in `given`."""
    seen, fresh = set(recall.split_hashes(given)), []
    for one in sorted(candidates, key=lambda one: -one.relevant.score):
        if (entry_hash := recall.short_hash(one.relevant.entry.id)) not in seen:
            seen.add(entry_hash)
            fresh.append(one)
    context, taken = recall.within([recall.Excerpt(_place(one), one.relevant.lines) for one in fresh], max_bytes)
    entries = [RecalledEntry(**vars(fresh[at].relevant.entry), drive=fresh[at].drive) for at in taken]
    return Recalled(context=context, entries=entries)


def _place(candidate: RecallCandidate) -> str:
    """Return the label that tells the agent which note, and which mounted drive, an entry is from."""
    shared = recall.SHARED + json.dumps(candidate.mount, ensure_ascii=False) if candidate.mount else ""
    return candidate.relevant.place + shared


def _reach(session: StoredSession) -> object:
    """Return the fields of a session that decide which entries it may be given."""
    return session.project, session.access, session.ended_at, [one.drive for one in session.mounts if one.is_mounted]
