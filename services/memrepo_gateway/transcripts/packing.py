"""Decides how a transcript's messages are packed into records, and which records it loses. This module does no I/O."""

import asyncio
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

from memrepo_contracts.activity import Role
from memrepo_gateway.transcripts.messages import PlainMessage
from memrepo_gateway.transcripts.records import MessagePart, MessageRecord, encode
from memrepo_gateway.transcripts.unanswered import TranscriptEnd
from memrepo_runtime.storage import INLINE_BYTES

KINDS = ("output", "reply", "talk")
# A character takes at most six bytes in JSON.
PIECE_CHARS = INLINE_BYTES // 8
_SHORT_CHARS = 200


@dataclass
class TranscriptIndex:
    """What an append needs to know of a transcript. Every gateway builds the same from the records."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    sequence: int = 0
    count: int = 0
    accepted: datetime | None = None
    size: int = 0
    ids: set[str | None] = field(default_factory=set)
    end: TranscriptEnd = field(default_factory=TranscriptEnd)
    # The position, number of messages and time of each record that this gateway has not seen into the meter.
    unmetered: list[tuple[int, int, float]] = field(default_factory=list)
    records: dict[str, deque[tuple[int, int]]] = field(default_factory=lambda: {kind: deque() for kind in KINDS})

    def add(self, record: MessageRecord, sequence: int, size: int) -> None:
        # An erasure's copy has a position. A message that fills several records counts in the first.
        if not record.position and (new := {piece.number for piece in record.pieces if piece.number >= self.count}):
            self.unmetered.append((sequence, len(new), record.accepted.timestamp()))
        self.sequence, self.count = sequence, max(self.count, record.pieces[-1].number + 1)
        self.accepted = max(self.accepted or record.accepted, record.accepted)
        self.ids.update(piece.id for piece in record.pieces)
        self.end.add(record)
        kinds = {piece.output: kind_of(piece.role) for piece in record.pieces}
        for output, output_size in record.outputs.items():
            self.records[kinds.get(output, "output")].append((output, output_size))
        self.records["talk"].append((sequence, size))
        self.size += size + sum(record.outputs.values())

    def evict(self, limit: int) -> list[int]:
        """Drop the oldest records until the transcript fits `limit`, and return their sequences.

        The newest `talk` record is always kept, since it is the fence for the next append.
        """
        gone = []
        for kind, records in self.records.items():
            while self.size > limit and len(records) > (kind == "talk"):
                sequence, size = records.popleft()
                gone.append(sequence)
                self.size -= size
        return gone


def next_batch(waiting: deque[PlainMessage], known: set[str | None]) -> list[PlainMessage]:
    """Take from `waiting` as many new messages as fit into one record, and at least one if there is any."""
    batch: list[PlainMessage] = []
    taken: set[str | None] = set()
    size = 0
    while waiting:
        message = waiting[0]
        if message.id is None or (message.id not in known and message.id not in taken):
            size += sum(32 + (len(text) if role != "tool" else 0) for role, text in message.texts.items())
            if batch and size > PIECE_CHARS:
                break
            batch.append(message)
            taken.add(message.id)
        waiting.popleft()
    return batch


def is_apart(role: Role, text: str) -> bool:
    return role == "tool" or (role != "user" and len(text) > _SHORT_CHARS)


def kind_of(role: Role) -> str:
    return "output" if role == "tool" else "reply"


def in_records(pieces: list[MessagePart]) -> Iterator[list[MessagePart]]:
    """Split the parts into groups that each fit into one record."""
    group: list[MessagePart] = []
    size = 0
    for piece in pieces:
        weight = len(encode(piece))
        if group and size + weight > INLINE_BYTES:
            yield group
            group, size = [], 0
        group.append(piece)
        size += weight
    if group:
        yield group
