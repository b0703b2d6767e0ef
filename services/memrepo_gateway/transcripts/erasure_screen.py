"""Reads the fingerprints of erased text that an upload needs, and screens its messages by them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cache

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.ids import is_team
from memrepo_gateway.activity import NoteUseRecorder, for_hosts
from memrepo_gateway.session_store import SessionChain, StoredSession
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
        """Return the record of each drive that the session has had, or an ancestor, which may have told it of that."""
        mounted = (drive for session in chain.everyone for drive in session.drives_mounted)
        drives = dict.fromkeys((chain.session.drive, *mounted))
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

    def __init__(self, session: StoredSession, known: dict[str, NoteUse], overtaking: set[str]) -> None:
        """The messages are older than the latest erasure of each drive in `overtaking`, whatever their times."""
        self._own, self._known, self._overtaking = session.drive, known, overtaking
        self._erased_from = cache(
            lambda drive, min_inside: ErasedInMessages(drive, known[drive], session.id, session.source, min_inside)
        )
        self._left_by = cache(lambda drive: _screens_for_host(drive, known[drive], session))
        self.has_erasures = any(record.erased for record in known.values())

    def without(self, text: str, said: float, is_own: bool) -> str:
        """Screen a text that was `said` then or later. It `is_own` if these may be the words of the session's user."""
        for drive, record in self._known.items():
            if drive in self._overtaking or said < record.erased:
                is_guests = drive != self._own and not is_team(drive)
                text = self._erased_from(drive, _MIN_INSIDE_HOSTS_WORDS if is_own and is_guests else 0).without(text)
        return text

    def without_emptied(self, text: str, said: float) -> str:
        """Screen a text for the mounted drives that were emptied or deleted. The user's own words need none of this."""
        for drive, record in self._known.items():
            if drive != self._own and record.emptied and (drive in self._overtaking or said < record.emptied):
                quoted, erased = self._left_by(drive)
                text = erased.without(quoted.without(text))
        return text


def _screens_for_host(drive: str, record: NoteUse, session: StoredSession) -> tuple[QuotedLines, ErasedInMessages]:
    quotes, erased = for_hosts.unpacked(record)
    return QuotedLines(salt_of(drive), quotes), ErasedInMessages(drive, erased, session.id, session.source)


def erased_between(before: dict[str, NoteUse], after: dict[str, NoteUse]) -> set[str]:
    """Return the drives from which something was erased between two readings of their records."""
    both = before.keys() & after.keys()
    return {at for at in both if any(getattr(before[at], name) != getattr(after[at], name) for name in _OF_ERASURES)}
