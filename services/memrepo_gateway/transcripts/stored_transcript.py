"""Edits the whole messages of one session, and works out which records that replaces. This module does no I/O.

A record cannot be changed, so clean copies are appended and then the originals are deleted. A line may lie across two
records, and would no longer be found once half of it is gone. So the copies of one edit count only when the last
is stored: the others are `pending`, and a later edit that finds no last copy starts again from the originals.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from memrepo_contracts.activity import Role
from memrepo_gateway.transcripts.records import MessagePart, MessageRecord, TextRecord
from memrepo_notes.erasure import Span, cut
from memrepo_runtime.storage import Stored


@dataclass
class WholeMessage:
    """All that one role said in a message."""

    number: int
    role: Role
    parts: list[tuple[int, MessagePart]] = field(default_factory=list)  # each with the sequence of its record
    said_between: tuple[float, float] = (-math.inf, math.inf)

    @property
    def text(self) -> str:
        return "".join(part.text for _, part in self.parts)


class StoredTranscript:
    def __init__(self, stored: Sequence[Stored], expired_by: float = 0) -> None:
        """`stored` has all of the session's records, in order. Those accepted before `expired_by` are leftovers."""
        self._subjects = {one.sequence: one.subject for one in stored}
        self._records = {
            one.sequence: (MessageRecord if one.subject.endswith(".talk") else TextRecord).model_validate_json(one.data)
            for one in stored
            if one.data
        }
        self._changed: set[int] = set()
        self.accepted = {
            sequence: record.accepted.timestamp()
            for at, record in self._records.items()
            if isinstance(record, MessageRecord)
            for sequence in (at, *record.outputs)
            if sequence in self._records
        }
        # The records that an interrupted edit did not get to delete, and those that have expired but can be read.
        self.leftovers = sorted({*self._leftovers(), *(at for at, when in self.accepted.items() if when < expired_by)})
        for sequence in self.leftovers:
            del self._records[sequence]

    def messages(self) -> list[WholeMessage]:
        """Return the messages in order, and then any texts whose message is no longer there."""
        texts = {at: record for at, record in self._records.items() if not isinstance(record, MessageRecord)}
        talk = {at: record for at, record in self._records.items() if isinstance(record, MessageRecord)}
        parts: list[tuple[int, MessagePart]] = []
        for sequence in sorted(talk, key=lambda at: talk[at].position or at):
            for piece in talk[sequence].pieces:
                if piece.output is None:
                    parts.append((sequence, piece))
                elif piece.output in texts:
                    parts += [(piece.output, part) for part in texts.pop(piece.output).pieces]
        messages = _joined(parts)
        # An upload that was cut off may have left these, and another message then has their number.
        strays = _joined([(sequence, part) for sequence, record in texts.items() for part in record.pieces])
        for record in talk.values():
            accepted, previous = record.accepted.timestamp(), record.previous
            for piece in (piece for piece in record.pieces if (piece.number, piece.role) in messages):
                at = piece.at and min(piece.at.timestamp(), accepted)
                between = (at, at) if at else (previous.timestamp() if previous else -math.inf, accepted)
                messages[piece.number, piece.role].said_between = between
        return [*messages.values(), *strays.values()]

    def edit(self, message: WholeMessage, spans: Sequence[Span], *, mute: Sequence[Span]) -> None:
        """Cut the spans out of the message's text, and keep dreams from reading what is left of those in `mute`."""
        offset = 0
        for sequence, part in message.parts:
            old, text = (part.text, part.muted, part.calls), part.text
            end = offset + len(text)
            new = [(max(start - offset, 0), stop - offset) for start, stop in mute if start < end and stop > offset]
            left = {at: len(cut(text[:at], spans, offset)) for span in (*part.muted, *new) for at in span}
            part.muted = sorted({(left[at], left[to]) for at, to in (*part.muted, *new) if left[at] < left[to]})
            part.text = cut(text, spans, offset)
            offset = end
            # What is erased may be a tool's name.
            part.calls = {} if spans else part.calls
            if (part.text, part.muted, part.calls) != old:
                part.is_cut = True
                self._changed.add(sequence)

    def copies(self) -> list[tuple[int, str, TextRecord]]:
        """Return the sequence and subject of each record to replace, with its copy. Texts precede what names them."""
        copies: list[tuple[int, str, TextRecord]] = []
        for sequence, record in sorted(self._records.items(), key=lambda item: isinstance(item[1], MessageRecord)):
            if sequence in self._changed or any(piece.output in self._changed for piece in record.pieces):
                record.replaces, record.pending = sequence, True
                if isinstance(record, MessageRecord):
                    # The copy keeps the original's position, so a dream does not read its messages twice.
                    record.position = record.position or sequence
                copies.append((sequence, self._subjects[sequence], record))
        if copies:
            copies[-1][2].pending = False
        return copies

    def _leftovers(self) -> list[int]:
        """Return the originals whose copies are complete, and the copies of an edit that is not."""
        copies = {at: record for at, record in self._records.items() if record.replaces}
        complete = max((at for at, record in copies.items() if not record.pending), default=0)
        both = {at: record.replaces for at, record in copies.items() if record.replaces in self._records}
        return sorted({original or 0 if at <= complete else at for at, original in both.items()})


def _joined(parts: list[tuple[int, MessagePart]]) -> dict[tuple[int, Role], WholeMessage]:
    messages: dict[tuple[int, Role], WholeMessage] = {}
    for at, part in parts:
        messages.setdefault((part.number, part.role), WholeMessage(part.number, part.role)).parts.append((at, part))
    return messages


def with_texts_at(record: TextRecord, moved: dict[int, int]) -> TextRecord:
    """Point a record at the copies of its texts. `moved` has their sequences by those of the originals."""
    if isinstance(record, MessageRecord):
        record.outputs = {moved.get(sequence, sequence): size for sequence, size in record.outputs.items()}
        for piece in record.pieces:
            piece.output = moved.get(piece.output or 0, piece.output)
    return record
