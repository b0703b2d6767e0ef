"""Reads the fingerprints of erased text that an upload needs, and screens its messages by them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cache

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.ids import is_team
from memrepo_gateway.activity import NoteUseRecorder, for_hosts
from memrepo_gateway.session_store import SessionChain
from memrepo_gateway.transcripts.fingerprints import ErasedInMessages, salt_of
from memrepo_notes.erasure import QuotedLines
from memrepo_runtime.fairness import FairQueue

_OF_ERASURES = ("erased", "cleared", "emptied", "pages", "fingerprints", "sentences", "marks", "for_hosts")
# A guest's erasure of two letters must not take most of what their host says.
_MIN_INSIDE_HOSTS_WORDS = 3


class ErasureScreen:
    def __init__(self, note_use: NoteUseRecorder) -> None:
        self._note_use = note_use
        # An upload that needs a drive's pages of fingerprints holds them all in memory.
        self._paged = FairQueue("late messages", 2, per_org=1, max_waiting=64)

    async def records(self, chain: SessionChain) -> dict[str, NoteUse]:
        """Return the record of each drive that the session or an ancestor has had, also if that is deleted."""
        drives = {chain.session.drive, *(drive for drive, _ in chain.ever_mounted)}
        return {drive: await self._note_use.written(drive) for drive in sorted(drives)}

    @asynccontextmanager
    async def fingerprints(self, records: dict[str, NoteUse], since: float) -> AsyncIterator[dict[str, NoteUse]]:
        """Yield each drive's fingerprints of what may have been erased since this time. They last for the block."""
        known = dict(records)
        paged = [at for at, one in records.items() if one.pages and since < max([one.paged, *one.emptied.values()])]
        async with self._paged.turn() if paged else nullcontext():
            for drive in paged:
                known[drive] = await self._note_use.pages.read(drive, records[drive], for_import=False)
            yield known
            known.clear()


class MessageScreen:
    """Takes what was erased from any of a session's drives out of the texts of one upload."""

    def __init__(self, chain: SessionChain, known: dict[str, NoteUse], overtaking: set[str]) -> None:
        """The messages are older than the latest erasure of each drive in `overtaking`, whatever their times."""
        session, deleted = chain.session, {mount for one in chain.everyone for mount in one.deleted_mounts}
        self._known, self._overtaking = known, overtaking
        self._existing = sorted({session.drive, *(drive for drive, _ in chain.ever_mounted - deleted)})
        self._emptied = sorted(mount for mount in chain.ever_mounted if mount[1] in known[mount[0]].emptied)
        self.has_erasures = any(record.erased for record in known.values())

        @cache
        def erased(drive: str, generation: str | None, is_own: bool) -> ErasedInMessages:
            record = for_hosts.erasures(known[drive], generation) if generation else known[drive]
            min_inside = _MIN_INSIDE_HOSTS_WORDS if is_own and drive != session.drive and not is_team(drive) else 0
            return ErasedInMessages(drive, record, session.id, session.source, min_inside)

        @cache
        def quoted(drive: str, generation: str) -> QuotedLines:
            return QuotedLines(salt_of(drive), for_hosts.quotes(known[drive], generation))

        self._erased, self._quoted = erased, quoted

    def without(self, text: str, said: float, *, may_be_own: bool, is_own: bool) -> str:
        """Screen a text that was `said` then or later. The flags say whether these are the words of the session's user.

        Those are no copy of an emptied drive's lines, of which some are common words.
        """
        for drive in self._existing:
            if drive in self._overtaking or said < self._known[drive].erased:
                text = self._erased(drive, None, may_be_own).without(text)
        for drive, generation in self._emptied:
            if drive in self._overtaking or said < self._known[drive].emptied[generation]:
                text = self._erased(drive, generation, may_be_own).without(text)
                text = text if is_own else self._quoted(drive, generation).without(text)
        return text


def erased_between(before: dict[str, NoteUse], after: dict[str, NoteUse]) -> set[str]:
    """Return the drives from which something was erased between two readings of their records."""
    both = before.keys() & after.keys()
    return {at for at in both if any(getattr(before[at], name) != getattr(after[at], name) for name in _OF_ERASURES)}
