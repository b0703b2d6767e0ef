"""The records in which transcripts are stored, and how to put messages together from them. This module does no I/O."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.activity import Role
from memrepo_notes.erasure import Span
from memrepo_runtime.storage import Stored


class MessagePart(BaseModel):
    """What one role said in a message, or a part of that."""

    number: int
    role: Role
    text: str = ""
    id: str | None = None
    name: str | int | None = None  # as in `PlainMessage`
    is_cut: bool = False  # an erasure has taken some of its text
    at: datetime | None = None
    output: int | None = None  # the sequence of the record that has its text
    muted: list[Span] = []  # the sentences that restate something that was erased, which dreams do not read
    mute: bool = False  # dreams read none of it; only release 0.1.0 set this
    unnamed: bool = False  # as in `PlainMessage`
    project: int = 0  # an index into `StoredSession.projects`
    calls: dict[str, str] = {}  # as in `PlainMessage`; kept only beside the text that has these names too


class TextRecord(BaseModel):
    """Texts that are stored apart from their messages, so that they can be evicted first."""

    format: Literal[1]
    pieces: list[MessagePart]
    replaces: int | None = None  # the record that this is a copy of, less what was erased
    pending: bool = False  # it is a copy that counts only once a later one is stored which is not pending


class MessageRecord(TextRecord):
    """A batch of messages. A long text or a tool's output is not in it, but in a `TextRecord` that it names."""

    position: int | None = None  # in a copy, the original's sequence
    accepted: datetime
    previous: datetime | None = None  # when the session's previous request was accepted
    outputs: dict[int, int] = {}  # the sizes of the records that its pieces name


class ExportedMessage(BaseModel):
    """All that one role said in a message, as a user's export shows it."""

    number: int
    id: str | int | None
    role: Role
    text: str | None  # None if the text was evicted or has expired
    at: datetime | None
    accepted: datetime
    # These are for explaining the message, and are not exported.
    position: int = Field(exclude=True)
    parts: list[MessagePart] = Field(exclude=True)


def whole_messages(records: Sequence[Stored]) -> list[ExportedMessage]:
    """Return a session's messages in order, put together from all of its records."""
    batches: dict[int, MessageRecord] = {}
    outputs: dict[int, deque[MessagePart]] = {}
    for stored in records:
        if stored.subject.endswith(".talk"):
            batch = MessageRecord.model_validate_json(stored.data)
            batches[batch.position or stored.sequence] = batch
        else:
            outputs[stored.sequence] = deque(TextRecord.model_validate_json(stored.data).pieces)
    found: dict[tuple[int, Role], tuple[MessagePart, int, list[MessagePart]]] = {}
    for position, batch in sorted(batches.items()):
        for piece in batch.pieces:
            parts = found.setdefault((piece.number, piece.role), (piece, position, []))[2]
            if piece.output is None:
                parts.append(piece)
            elif output := outputs.get(piece.output):
                parts.append(output.popleft())
    return [
        ExportedMessage(
            number=number,
            id=piece.name,
            role=role,
            text="".join(part.text for part in parts) if parts else None,
            at=piece.at,
            accepted=batches[position].accepted,
            position=position,
            parts=parts or [piece],
        )
        for (number, role), (piece, position, parts) in found.items()
    ]


def encode(record: BaseModel) -> bytes:
    return record.model_dump_json(exclude_defaults=True).encode()
