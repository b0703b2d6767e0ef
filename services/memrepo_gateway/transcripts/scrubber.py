"""Removes what is erased from stored transcripts, one session at a time."""

import asyncio
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass

from memrepo_contracts.erasure import ErasedSentence
from memrepo_gateway.transcripts.records import encode
from memrepo_gateway.transcripts.redactor import MessageRedactor
from memrepo_gateway.transcripts.store import TranscriptStore, subjects_of
from memrepo_gateway.transcripts.stored_transcript import StoredTranscript, with_texts_at
from memrepo_notes.erasure import EntryEvidence
from memrepo_runtime.storage import FIRST_STORED


@dataclass(frozen=True)
class Scrubber:
    """Scrubs the transcripts of a drive, or of one session."""

    store: TranscriptStore
    redactor: MessageRedactor
    drive: str
    session: str = "*"

    async def evidence(self, source: str) -> EntryEvidence:
        """Return what weighs the sentences of the one session, which has this source link."""
        transcript = await self._load(self.session)
        return await asyncio.to_thread(lambda: self.redactor.evidence(self.session, source, transcript.messages()))

    async def find(self) -> AsyncIterator[list[ErasedSentence]]:
        """Yield what `scrub` would remove from each session."""
        for session in (await self._sessions())[0]:
            yield await asyncio.to_thread(self.redactor.redact, session, await self._load(session))

    async def scrub(self, after: int) -> int:
        """Scrub the sessions that have a record after this position, and return the position to go on from."""
        async with self.store.lock(self.drive):
            sessions, through = await self._sessions(after)
            for session in sessions:
                await self._rewrite(session)
        return through

    async def count(self) -> int:
        """Return how many messages there are."""
        sessions, _ = await self._sessions()
        return sum([len({one.number for one in (await self._load(session)).messages()}) for session in sessions])

    async def _sessions(self, after: int = 0) -> tuple[list[str], int]:
        """Return the sessions that have a record after the position, and the position up to which that is so."""
        subjects = subjects_of(self.drive, self.session)
        if through := after:
            changed = []
            async for stored in self.store.stream.after(after, subjects):
                changed.append(stored.subject)
                through = stored.sequence
        else:
            through = (await self.store.stream.bounds())[1]
            changed = await self.store.stream.subjects(subjects)
        return list(dict.fromkeys(subject.split(".")[-2] for subject in changed)), through

    async def _rewrite(self, session: str) -> None:
        """Replace the records of a session that the redactor changes."""
        transcript, stream = await self._load(session), self.store.stream
        for sequence in transcript.leftovers:
            await stream.delete(sequence)
        await asyncio.to_thread(self.redactor.redact, session, transcript)
        moved: dict[int, int] = {}
        for sequence, subject, record in transcript.copies():
            data, first = encode(with_texts_at(record, moved)), transcript.accepted.get(sequence, math.inf)
            moved[sequence] = await stream.append(subject, data, headers={FIRST_STORED: str(first)})
        for sequence in moved:
            await stream.delete(sequence)

    async def _load(self, session: str) -> StoredTranscript:
        records = [stored async for stored in self.store.stream.after(0, subjects_of(self.drive, session))]
        return await asyncio.to_thread(StoredTranscript, records, self.store.expired_by)
