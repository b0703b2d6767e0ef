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
        drives = dict.fromkeys((*chain.drives_had, *(drive for one in chain.everyone for drive in one.deleted_drives)))
        return {drive: await self._note_use.written(drive) for drive in drives}

    @asynccontextmanager
    async def fingerprints(self, records: dict[str, NoteUse], since: float) -> AsyncIterator[dict[str, NoteUse]]:
        """Yield each drive's fingerprints of what may have been erased since this time. They last for the block."""
        known = dict(records)
        paged = [drive for drive, one in records.items() if one.pages and since < max(one.paged, one.emptied)]
        async with self._paged.turn() if paged else nullcontext():
            for drive in paged:
                known[drive] = await self._note_use.pages.read(drive, records[drive], for_import=False)
            yield known
            known.clear()


class MessageScreen:
    """Takes what was erased from any of a session's drives out of the texts of one upload."""

    def __init__(self, chain: SessionChain, known: dict[str, NoteUse], overtaking: set[str]) -> None:
        """The messages are older than the latest erasure of each drive in `overtaking`, whatever their times."""
        session, self._existing = chain.session, set(chain.drives_had)
        self._own, self._known, self._overtaking = session.drive, known, overtaking
        self.has_erasures = any(record.erased for record in known.values())

        def erased_in(drive: str, record: NoteUse, is_own: bool) -> ErasedInMessages:
            min_inside = _MIN_INSIDE_HOSTS_WORDS if is_own and drive != session.drive and not is_team(drive) else 0
            return ErasedInMessages(drive, record, session.id, session.source, min_inside)

        self._erased = cache(lambda drive, is_own: erased_in(drive, known[drive], is_own))
        self._erased_earlier = cache(lambda drive, is_own: erased_in(drive, for_hosts.erasures(known[drive]), is_own))
        self._quoted = cache(lambda drive: QuotedLines(salt_of(drive), for_hosts.quotes(known[drive])))

    def without(self, text: str, said: float, *, may_be_own: bool, is_own: bool) -> str:
        """Screen a text that was `said` then or later. The flags say whether these are the words of the session's user.

        Those are no copy of an emptied drive's lines, of which some are common words.
        """
        for drive, record in self._known.items():
            is_overtaken = drive in self._overtaking
            if drive in self._existing and (is_overtaken or said < record.erased):
                text = self._erased(drive, may_be_own).without(text)
            if drive != self._own and (is_overtaken or said < record.emptied):
                text = self._erased_earlier(drive, may_be_own).without(text)
                text = text if is_own else self._quoted(drive).without(text)
        return text


def erased_between(before: dict[str, NoteUse], after: dict[str, NoteUse]) -> set[str]:
    """Return the drives from which something was erased between two readings of their records."""
    both = before.keys() & after.keys()
    return {at for at in both if any(getattr(before[at], name) != getattr(after[at], name) for name in _OF_ERASURES)}
