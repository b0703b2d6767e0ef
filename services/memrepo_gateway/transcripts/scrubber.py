"""Removes erased text from stored transcripts.

A record cannot be changed, so a clean copy is appended and then the original is deleted. The copy keeps the original's
position, so a dream does not read its messages twice.
"""

import asyncio
import re
from dataclasses import dataclass, field

from memrepo_gateway.transcripts.records import MessagePart, MessageRecord, TextRecord, encode
from memrepo_notes.erasure import ErasedText
from memrepo_notes.text import RestatementIndex
from memrepo_runtime.storage import Stored, Stream

_SENTENCE = re.compile(r"[^\n.!?。！？]{1,400}")
_OVERLAP = 4_000


@dataclass
class Scrubber:
    """Scrubs the transcripts under `subjects`. It remembers how far it has read, so a second call is cheap."""

    stream: Stream
    subjects: str
    erased_text: ErasedText
    restatements: RestatementIndex | None  # of the lines that are erased from notes
    messages: set[tuple[str, int]] = field(
        default_factory=set
    )  # the session and number of each one that held erased text
    _through: int = 0
    _ends: dict[str, tuple[int, str]] = field(default_factory=dict)  # the number and end of each subject's last part

    async def find(self) -> list[tuple[Stored, MessageRecord | TextRecord]]:
        """Return the records since the last call that need a clean copy, each with that copy."""
        found: dict[int, tuple[Stored, MessageRecord | TextRecord]] = {}
        outputs: set[int] = set()
        async for stored in self.stream.after(self._through, self.subjects):
            self._through = stored.sequence
            old = (MessageRecord if stored.subject.endswith(".talk") else TextRecord).model_validate_json(stored.data)
            new = old.model_copy(update={"pieces": await asyncio.to_thread(self._clean, stored.subject, old.pieces)})
            if old.replaces in found:
                # An earlier attempt was cut off between the copy and the removal.
                found[old.replaces] = found[old.replaces][0], TextRecord(format=1, pieces=[])
            if new != old or (isinstance(old, MessageRecord) and not outputs.isdisjoint(old.outputs)):
                found[stored.sequence] = stored._replace(data=b""), new
                outputs.add(stored.sequence)
        return list(found.values())

    async def scrub(self) -> None:
        """Replace each record that `find` returns by its clean copy."""
        moved: dict[int, int] = {}
        for stored, record in await self.find():
            if isinstance(record, MessageRecord):
                record.position = record.position or stored.sequence
                record.outputs = {moved.get(sequence, sequence): size for sequence, size in record.outputs.items()}
                for piece in record.pieces:
                    piece.output = moved.get(piece.output or 0, piece.output)
            if record.pieces:
                record.replaces = stored.sequence
                moved[stored.sequence] = await self.stream.append(stored.subject, encode(record))
            await self.stream.delete(stored.sequence)

    def _clean(self, subject: str, pieces: list[MessagePart]) -> list[MessagePart]:
        clean = []
        for piece in pieces:
            text = self.erased_text.without(piece.text)
            number, end = self._ends.get(subject, (-1, ""))
            # A long message is stored in pieces, and the text may lie across two.
            if number == piece.number and self.erased_text.found_in(end + text[:_OVERLAP]):
                text = text.partition("\n")[2]
            self._ends[subject] = piece.number, text[-_OVERLAP:]
            if text != piece.text:
                self.messages.add((subject.split(".")[-2], piece.number))
            # A message that restates erased text is kept but muted, so that no dream learns it again.
            mute = piece.mute or (piece.role != "tool" and self._restates(text))
            is_same = (text, mute) == (piece.text, piece.mute)
            clean.append(piece if is_same else piece.model_copy(update={"text": text, "mute": mute}))
        return clean

    def _restates(self, text: str) -> bool:
        return self.restatements is not None and any(map(self.restatements.of, set(_SENTENCE.findall(text))))
