"""Turns messages as a platform sends them into plain, masked text, filed under the role that really said it."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    InstanceOf,
    StringConstraints,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from memrepo_contracts import ids
from memrepo_contracts.activity import Role
from memrepo_contracts.messages import Body
from memrepo_gateway.transcripts.formats import ReadMessage, calls_in, match_calls, read_message, texts_by_role

# These keep a message's calls within the room that its text leaves in a record.
_MAX_CALLS, _TOOL_NAME = 64, re.compile(r"[ -~]{0,128}")
_NAME = re.compile(r"[!-~]{1,128}")


def _in_range(moment: datetime) -> datetime:
    if not 1970 <= moment.year < 9999:
        raise ValueError("is out of range")
    return moment


Moment = Annotated[AwareDatetime, Field(strict=False), AfterValidator(_in_range)]
Unanswered = Literal["session", "any"]


class TranscriptMessage(BaseModel):
    """A message as OpenAI, Anthropic, Gemini, Bedrock, the AI SDK, LangChain or pydantic-ai writes it.

    The simplest has a `role` and a `content`. Any of them may be given an `id`, `at` and `author`.
    """

    model_config = ConfigDict(strict=True, json_schema_extra={"additionalProperties": True})

    role: str | None = Field(None, description="`user`, `assistant`, `tool` or `system`, or a format's name for one.")
    content: Any = Field(None, description="Text, or content blocks.")
    id: str | int | None = Field(None, description="A repeated one counts once.")
    at: Moment | None = Field(None, description='With its offset, which says what day "yesterday" was.')
    author: str | None = Field(None, description="One other than the session's user teaches nothing.")
    unanswered: Unanswered | None = Field(
        None, description="It has no reply yet, and a run that failed may have sent it: in this session, or in any."
    )
    read: SkipJsonSchema[InstanceOf[ReadMessage]]

    @model_validator(mode="before")
    @classmethod
    def _from_any_format(cls, given: Any) -> dict[str, object]:
        read = read_message(given)
        # A framework stamps an unanswered message anew when it loads a front end's history.
        at = read.at if given.get("at") is None and not given.get("unanswered") else given.get("at")
        own = {name: given.get(name) for name in ("author", "unanswered")}
        return {"role": read.role, "id": read.id, "at": at, "read": read, **own}


class Messages(Body):
    messages: list[TranscriptMessage] = Field([], fail_fast=True)
    used: list[Annotated[str, StringConstraints(max_length=4_096)]] = Field(
        [], max_length=10_000, fail_fast=True, description="The notes that were read in a checkout."
    )

    @model_validator(mode="after")
    def _match_calls(self) -> Self:
        match_calls((message.read for message in self.messages), {})
        return self


class PlainMessage(NamedTuple):
    id: str | None  # a hash of the platform's id
    at: datetime | None
    texts: dict[Role, str]
    calls: dict[str, str]  # as `calls_in` returns them
    unnamed: bool = False  # it has no author, in a session where that need not mean its user
    name: str | int | None = None  # the platform's id itself, to show the message by
    unanswered: Unanswered | None = None


def id_of(message: TranscriptMessage) -> str | None:
    return None if message.id is None else ids.hashed("message", str(message.id), length=16)


def plain(
    message: TranscriptMessage, user: str, mask: Callable[[str], str], mask_own: Callable[[str], str] | None = None
) -> PlainMessage:
    """Return the message's text by role, masked. An author other than `user` gets the role `other`.

    `mask_own` is for the user's own words, and for the message's id.
    """
    mask_own = mask_own or mask
    role, is_own = message.read.role, message.author in (None, user)
    texts = texts_by_role(
        message.read.pieces, role if role == "tool" or is_own else "other", "user" if is_own else "other"
    )
    calls = list(calls_in(message.read).items())[-_MAX_CALLS:]
    return PlainMessage(
        id_of(message),
        message.at,
        {speaker: mask_own(text) if speaker == "user" else mask(text) for speaker, text in texts.items()},
        {key: mask(name) for key, name in calls if _TOOL_NAME.fullmatch(name)},
        name=message.id if _NAME.fullmatch(own := str(message.id)) and mask_own(own) == own else None,
        unanswered=message.unanswered,
    )
