"""Turns messages as a platform sends them into plain, masked text, filed under the role that really said it."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, StringConstraints

from memrepo_contracts import ids
from memrepo_contracts.activity import Role
from memrepo_contracts.messages import Body

_SPOKEN = ("text", "input_text", "output_text")
# Nothing is learned from these, and they are large.
_DROPPED = ("image", "audio", "video", "thinking", "reasoning", "file")
_MAX_DEPTH = 8


def _in_range(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("is out of range")
    return moment


Moment = Annotated[AwareDatetime, Field(strict=False), AfterValidator(_in_range)]


class TranscriptMessage(BaseModel):
    """A message of a session. Other fields are ignored, so a provider's messages can be sent as they are."""

    model_config = ConfigDict(strict=True)

    role: Literal["user", "assistant", "tool", "system"]
    content: str | list[dict[str, Any] | str] | None = Field(description="Text, or content blocks.")
    id: str | int | None = Field(None, description="A repeated one counts once.")
    at: Moment | None = Field(None, description='With its offset, which says what day "yesterday" was.')
    author: str | None = Field(None, description="One other than the session's user teaches nothing.")


class Messages(Body):
    messages: list[TranscriptMessage] = Field([], fail_fast=True)
    used: list[Annotated[str, StringConstraints(max_length=4_096)]] = Field(
        [], max_length=10_000, fail_fast=True, description="The notes that were read in a checkout."
    )


class PlainMessage(NamedTuple):
    id: str | None  # a hash of the platform's id
    at: datetime | None
    texts: dict[Role, str]
    unnamed: bool = False  # it has no author, in a session where that need not mean its user


def plain(message: TranscriptMessage, user: str, mask: Callable[[str], str]) -> PlainMessage:
    """Return the message's text by role, masked. An author other than `user` gets the role `other`."""
    role: Role = message.role if message.role == "tool" or message.author in (None, user) else "other"
    texts: dict[Role, list[str]] = {}
    for speaker, text in _texts(message.content, role, 0):
        texts.setdefault(speaker, []).append(text)
    return PlainMessage(
        None if message.id is None else ids.hashed("message", str(message.id), length=16),
        message.at,
        {speaker: mask("\n\n".join(parts)) for speaker, parts in texts.items()} or {role: ""},
    )


def _texts(content: object, role: Role, depth: int) -> Iterator[tuple[Role, str]]:
    """Yield each text in the content with its role.

    Providers put tool results and fetched documents into a message of the user. Those get the role `tool`.
    """
    if isinstance(content, str):
        yield role, content
    elif depth > _MAX_DEPTH:
        return
    elif isinstance(content, list):
        for block in content:
            yield from _texts(block, role, depth + 1)
    elif isinstance(content, dict):
        kind = str(content.get("type", "text"))
        if kind in _SPOKEN and isinstance(content.get("text"), str):
            yield role, content["text"]
        elif any(word in kind for word in _DROPPED):
            return
        elif (given := content.get("input", content.get("arguments"))) is not None:
            yield "tool", f"{content.get('name', kind)} {given if isinstance(given, str) else _json(given)}"
        else:
            yield from _texts([content.get(name) for name in ("content", "output", "text")], "tool", depth + 1)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
