"""Gives an upload the fingerprints of erased text that screen it, and tells whether there are newer ones."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Final

from memrepo_contracts.activity import NoteUse
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.session_store import StoredSession
from memrepo_runtime.fairness import FairQueue

_OF_MESSAGES: Final = ("fingerprints", "sentences")
_OF_ERASURES = ("erased", "cleared", "pages", *_OF_MESSAGES)


class ErasureScreen:
    def __init__(self, note_use: NoteUseRecorder) -> None:
        self._note_use = note_use
        # An upload that needs a drive's pages of fingerprints holds them all in memory.
        self._paged = FairQueue("late messages", 2, per_org=1, max_waiting=64)

    async def records(self, session: StoredSession) -> dict[str, NoteUse]:
        """Return the record of each drive that the session has had."""
        drives = (session.drive, *(mount.drive for mount in session.mounts))
        return {drive: await self._note_use.written(drive) for drive in drives}

    @asynccontextmanager
    async def fingerprints(self, records: dict[str, NoteUse], since: float) -> AsyncIterator[dict[str, NoteUse]]:
        """Yield each drive's fingerprints of what may have been erased since this time. They last for the block."""
        known = dict(records)
        paged = [drive for drive, record in records.items() if since < record.paged]
        async with self._paged.turn() if paged else nullcontext():
            for drive in paged:
                known[drive] = await self._note_use.pages.read(drive, records[drive], *_OF_MESSAGES)
            yield known
            known.clear()

    async def has_changed(self, session: StoredSession, before: dict[str, NoteUse]) -> bool:
        """Return whether something has been erased since these records were read."""
        records = await self.records(session)
        return any(getattr(records[at], name) != getattr(before[at], name) for at in before for name in _OF_ERASURES)
