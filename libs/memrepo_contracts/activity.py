"""What the gateway knows of a drive's sessions, as the dreaming service asks for it, and the digest that says when."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.ids import DriveId, hashed
from memrepo_contracts.messages import Message, Request

Role = Literal["user", "assistant", "tool", "system", "other"]

# How many of a drive's latest sessions, and days with a session, are known.
MAX_COUNTED = 1_000
MAX_DIGEST_SESSIONS = 100


class SessionMessage(BaseModel):
    number: int = Field(description="Counts a session's messages from 0.")
    role: Role = Field(description="`other` is anyone but the session's user and its agent.")
    text: str
    at: datetime
    not_before: datetime = Field(description="The session's start, where the platform gave the message no time.")
    position: int = Field(0, description="Where it stands among all of the drive's messages.")
    project: str | None = Field(None, description="The one that the session had at the time.")
    previous: datetime | None = Field(None, description="When the session's request before this one was accepted.")


class Transcript(BaseModel):
    session: str
    source: str
    messages: list[SessionMessage]
    shared: bool = Field(False, description="It had other drives mounted, so its agent may repeat what they hold.")


class Transcripts(BaseModel):
    parts: list[Transcript] = Field(description="As they came. One session, and one long message, may have several.")
    through: int
    more: bool


class Usage(BaseModel):
    format: Literal[1] = 1
    sessions: dict[str, float] = Field({}, description="When those began whose reads we would have seen.")
    unseen: dict[str, bool] = Field({}, description="Of those, the ones that fetched with git and reported no use.")
    days: list[int] = Field([], description="Those since 1970 on which such a session began, in order.")
    notes: dict[str, float] = Field({}, description="When each was last used, by `note_key`.")
    fetched: float = Field(0, description="Of a team's drive: when git last fetched it, which may be for any note.")
    erased: float = Field(0, description="When something was last erased.")
    fingerprints: list[str] = Field([], description="Keyed digests of what was, the latest last.")
    marks: list[str] = Field([], description="The same, as an import is screened by them.")
    others: float = Field(0, description="The latest use that there was no room to keep.")


class ExistingSessions(BaseModel):
    sessions: list[str]


class Done(BaseModel):
    pass


class Digest(Message):
    """The drive was active in the period that has just ended. There is one for a drive and a period."""

    channel = "memrepo.digests.{drive}"

    format: Literal[1] = 1
    drive: DriveId
    due: int = Field(description="The end of the period, in seconds since 1970.")
    sessions: list[str] = Field(
        [],
        description=f"The ids of the first {MAX_DIGEST_SESSIONS} sessions that opened, saved or sent messages in the "
        "period. Only those of the drive's own user are listed, so a team's digest has none.",
    )

    @property
    def subject(self) -> str:
        return self.channel.format(drive=self.drive)


class ReadTranscripts(Request[Transcripts]):
    """A page of the messages that came after a position."""

    channel = "memrepo.gateway.transcripts"
    reply = Transcripts

    drive: DriveId
    since: int = Field(description="Where the reading began.")
    after: int
    with_tools: bool = Field(description="Whether to send tool output, which is cut short, and the agent's long texts.")


class ReadUsage(Request[Usage]):
    """Which notes were used when, and the sessions in which they could have been."""

    channel = "memrepo.gateway.usage"
    reply = Usage

    drive: DriveId


class CheckSessions(Request[ExistingSessions]):
    """Those of the sessions that have not been deleted."""

    channel = "memrepo.gateway.sessions"
    reply = ExistingSessions

    sessions: list[str]


class AskForDigest(Request[Done]):
    """A dream has left something unread, so the drive counts as active in this period."""

    channel = "memrepo.gateway.due"
    reply = Done

    drive: DriveId


def note_key(path: str) -> str:
    """Short enough that a drive's 10,000 fit into one value. Two that collide are both kept."""
    return hashed("note", path, length=8)


DIGESTS = ("MEMREPO_DIGESTS", "memrepo.digests.*")  # the stream and its subjects
REQUESTS: tuple[type[Request[Any]], ...] = (ReadTranscripts, ReadUsage, CheckSessions, AskForDigest)
