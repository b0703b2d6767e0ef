"""Gives an upload the fingerprints that screen it, and scrubs the upload if an erasure overtakes it.

Invariant: an erasure stores its fingerprints before it sweeps the transcripts, and an upload looks at them again after
it is stored. So the sweep finds the upload, or the upload finds the fingerprints.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from typing import Final

from memrepo_contracts.activity import NoteUse
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.session_store import StoredSession
from memrepo_gateway.transcripts.fingerprints import ErasedInMessages
from memrepo_gateway.transcripts.scrubber import rewrite
from memrepo_gateway.transcripts.store import TranscriptStore
from memrepo_gateway.transcripts.stored_transcript import StoredTranscript
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.storage import Locks, with_retries

_OF_MESSAGES: Final = ("fingerprints", "sentences")
_OF_ERASURES = ("erased", "cleared", "pages", *_OF_MESSAGES)
_RETRY_SECONDS = 10


class ErasureScreen:
    def __init__(self, note_use: NoteUseRecorder, transcripts: TranscriptStore, locks: Locks) -> None:
        self._note_use = note_use
        self._transcripts = transcripts
        self._locks = locks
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

    async def catch_up(self, session: StoredSession, before: dict[str, NoteUse], accepted: float) -> None:
        """Screen the messages that were accepted at this time again, if an erasure has followed `before`."""
        await with_retries(lambda: self._catch_up(session, before, accepted), _RETRY_SECONDS)

    async def _catch_up(self, session: StoredSession, before: dict[str, NoteUse], accepted: float) -> None:
        changed = {
            drive: record
            for drive, record in (await self.records(session)).items()
            if any(getattr(record, name) != getattr(before[drive], name) for name in _OF_ERASURES)
        }
        if not changed:
            return
        is_all = session.drive in changed and changed[session.drive].cleared != before[session.drive].cleared
        # This waits for no turn, since a refusal would leave the erased text stored. It needs only the new pages.
        known = [
            (drive, await self._note_use.pages.read(drive, record, *_OF_MESSAGES, first=before[drive].pages))
            for drive, record in changed.items()
        ]

        def edit(transcript: StoredTranscript) -> None:
            erasures = [ErasedInMessages(drive, one, session.id, session.source) for drive, one in known]
            for message in transcript.messages():
                if transcript.accepted.get(message.parts[0][0]) == accepted:
                    text = message.text
                    spans = [(0, len(text))] if is_all else [span for one in erasures for span in one.spans(text)]
                    transcript.edit(message, sorted(spans), mute=[])

        async with self._locks.hold(f"transcripts.{session.drive}"):
            await rewrite(self._transcripts, session.drive, session.id, edit)
