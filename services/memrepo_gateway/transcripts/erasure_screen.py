"""Gives an upload the fingerprints of erased text that screen it, and tells whether there are newer ones."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext

from memrepo_contracts.activity import NoteUse
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.session_store import SessionChain
from memrepo_runtime.fairness import FairQueue

_OF_ERASURES = ("erased", "cleared", "pages", "fingerprints", "sentences", "marks")


class ErasureScreen:
    def __init__(self, note_use: NoteUseRecorder) -> None:
        self._note_use = note_use
        # An upload that needs a drive's pages of fingerprints holds them all in memory.
        self._paged = FairQueue("late messages", 2, per_org=1, max_waiting=64)

    async def records(self, chain: SessionChain) -> dict[str, NoteUse]:
        """Return the record of each drive that the session has had, or an ancestor, which may have told it of that."""
        mounts = (mount for session in filter(None, (chain.session, *chain.ancestors)) for mount in session.mounts)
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


def erased_between(before: dict[str, NoteUse], after: dict[str, NoteUse]) -> set[str]:
    """Return the drives from which something was erased between two readings of their records."""
    return {at for at in before if any(getattr(before[at], name) != getattr(after[at], name) for name in _OF_ERASURES)}
