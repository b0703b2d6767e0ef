"""Reads the fingerprints of erased text that an upload needs, and screens its messages by them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cache

from memrepo_contracts.activity import NoteUse
from memrepo_contracts.ids import is_team
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.session_store import SessionChain
from memrepo_gateway.transcripts.fingerprints import ErasedInMessages
from memrepo_runtime.fairness import FairQueue

_OF_ERASURES = ("erased", "cleared", "pages", "fingerprints", "sentences", "marks")


class ErasureScreen:
    def __init__(self, note_use: NoteUseRecorder) -> None:
        self._note_use = note_use
        # An upload that needs a drive's pages of fingerprints holds them all in memory.
        self._paged = FairQueue("late messages", 2, per_org=1, max_waiting=64)

    async def records(self, chain: SessionChain) -> dict[str, NoteUse]:
        """Return the record of each drive that the session has had, or an ancestor, which may have told it of that."""
        mounts = (mount for session in chain.everyone for mount in session.mounts)
        drives = dict.fromkeys((chain.session.drive, *(mount.drive for mount in mounts)))
        return {drive: await self._note_use.written(drive) for drive in drives}

    @asynccontextmanager
    async def fingerprints(self, records: dict[str, NoteUse], since: float) -> AsyncIterator[dict[str, NoteUse]]:
        """Yield each drive's fingerprints of what may have been erased since this time. They last for the block."""
        known = dict(records)
        paged = [drive for drive, record in records.items() if since < record.paged]
        async with self._paged.turn() if paged else nullcontext():
            for drive in paged:
                known[drive] = await self._note_use.pages.read(drive, records[drive], for_import=False)
            yield known
            known.clear()


class MessageScreen:
    """Takes what was erased from any of a session's drives out of the texts of one upload."""

    def __init__(self, chain: SessionChain, known: dict[str, NoteUse], overtaking: set[str]) -> None:
        """The messages are older than the latest erasure of each drive in `overtaking`, whatever their times."""
        session, cleared = chain.session, (one.cleared for drive, one in known.items() if drive != chain.session.drive)
        self._emptied = max([chain.mount_deleted, *cleared])
        self._own, self._known, self._overtaking = session.drive, known, overtaking
        self._erased_from = cache(lambda drive: ErasedInMessages(drive, known[drive], session.id, session.source))
        self.has_erasures = any(record.erased for record in known.values())

    def without(self, text: str, said: float, is_own: bool) -> str:
        """Screen a text that was `said` then or later. It `is_own` if these are the words of the session's user."""
        if said < self._emptied and not is_own:
            # It may quote a mounted drive that was deleted or of which all was erased, and that leaves no fingerprints.
            return ""
        for drive, record in self._known.items():
            if drive in self._overtaking or said < record.erased:
                # A guest's erasure of two letters must not take most of what their host says.
                is_guests = drive != self._own and not is_team(drive)
                text = self._erased_from(drive).without(text, inside_words=not (is_own and is_guests))
        return text


def erased_between(before: dict[str, NoteUse], after: dict[str, NoteUse]) -> set[str]:
    """Return the drives from which something was erased between two readings of their records."""
    both = before.keys() & after.keys()
    return {at for at in both if any(getattr(before[at], name) != getattr(after[at], name) for name in _OF_ERASURES)}
