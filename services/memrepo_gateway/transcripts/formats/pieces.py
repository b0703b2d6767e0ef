"""What a message consists of, whichever format it came in."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from memrepo_contracts.activity import Role


class UnknownShape(ValueError):
    """A message, or a block in it, is in none of the known formats."""


@dataclass(slots=True)
class SpokenText:
    """Words of the message's speaker."""

    text: str


@dataclass(slots=True)
class InjectedText:
    """Text that the harness put into the conversation, such as a summary or a reminder."""

    value: object


@dataclass(slots=True)
class ToolUse:
    name: str
    call_id: str | None
    arguments: object


@dataclass(slots=True)
class ToolOutcome:
    """What a tool returned. An attached document counts as one too, since the user did not write it."""

    name: str | None
    call_id: str | None
    value: object
    failed: bool = False


@dataclass(slots=True)
class ApprovalRequest:
    """A question to a person, and not to a program, whether a tool may run."""

    id: str


@dataclass(slots=True)
class ApprovalReason:
    """The reason that came with a yes or a no to a tool. It is the user's only if a person was asked."""

    request_id: str | None
    text: str
    is_typed: bool = False


@dataclass(slots=True)
class OmittedBlock:
    """A block that is known and not kept, such as an image or a model's thinking."""

    kind: str


MessagePiece = SpokenText | InjectedText | ToolUse | ToolOutcome | ApprovalRequest | ApprovalReason | OmittedBlock


@dataclass(slots=True)
class ReadMessage:
    """A message's speaker and pieces, with the id and the time that its own format gives it."""

    role: Role
    pieces: list[MessagePiece]
    id: object = None
    at: datetime | None = None


def first(fields: Mapping[str, Any], *names: str) -> Any:
    """Return the value of the first of these fields that is set, or None."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)


def label(fields: Mapping[str, Any], *names: str) -> str | None:
    """Return the first of these fields that holds a text, such as a name or an id, or None."""
    return next((value for name in names if isinstance(value := fields.get(name), str) and value), None)
