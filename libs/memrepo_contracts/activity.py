"""The daily digest, and the dreaming service's requests to the gateway for a drive's transcripts and note use."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.ids import DriveId, hashed
from memrepo_contracts.messages import Done, Message, Request

Role = Literal["user", "assistant", "tool", "system", "other"]

# How many of a drive's latest sessions, and days with a session, are known.
MAX_COUNTED = 1_000
MAX_DIGEST_SESSIONS = 100
NOTE_KEY_CHARS = 8


class SessionMessage(BaseModel):
    """One message of a session's transcript."""

    number: int = Field(description="Counts a session's messages from 0.")
    role: Role = Field(description="`other` is anyone but the session's user and its agent.")
    text: str
    at: datetime
    not_before: datetime = Field(description="The same as `at`, or the session's start if the platform gave no time.")
    position: int = Field(0, description="The message's position among all of the drive's messages.")
    project: str | None = Field(None, description="The session's project at the time.")
    previous: datetime | None = Field(None, description="When the session's request before this one was accepted.")


class Transcript(BaseModel):
    session: str
    source: str
    messages: list[SessionMessage]
    shared: bool = Field(
        False, description="The session had other drives mounted, so its agent may repeat what they hold."
    )


class Transcripts(BaseModel):
    parts: list[Transcript] = Field(description="In order of arrival. A session or a long message may have several.")
    through: int
    more: bool


class NoteUse(BaseModel):
    """Which of a drive's notes were used when, in which sessions they could have been, and what was erased."""

    format: Literal[1] = 1
    sessions: dict[str, float] = Field({}, description="The start time of each session whose reads we can see.")
    unseen: dict[str, bool] = Field({}, description="True for a session that fetched with git and reported no use.")
    days: list[int] = Field([], description="The days on which such sessions began, counted from 1970, in order.")
    notes: dict[str, float] = Field({}, description="When each note was last used, by `note_key`.")
    fetched: float = Field(0, description="When git last fetched a team's drive, which may have been for any note.")
    erased: float = Field(0, description="When something was last erased.")
    fingerprints: list[str] = Field([], description="Hashes of erased text, for screening messages.")
    sentences: list[str] = Field([], description="Short hashes of the sentences of erased entries.")
    cleared: float = Field(0, description="When all was last erased.")
    for_hosts: list[str] = Field([], description="Hashes of all that the drive held, for sessions that had mounted it.")
    emptied: dict[str, float] = Field({}, description="For each generation that has such hashes, when it was emptied.")
    marks: list[str] = Field([], description="Hashes of erased text and files, for screening imports.")
    pages: int = Field(0, description="How many pages have been written with the hashes that had no room here.")
    paged: float = Field(0, description="The time of the latest erasure that has hashes in a page.")
    lost: float = Field(0, description="What was erased before this time may have no hashes any more.")
    recorded: dict[str, tuple[int, int]] = Field(
        {}, description="For the latest erasures, the part that each has reached, and its hashes that are stored."
    )
    withheld: list[str] = Field([], description="Short hashes of messages from times without memory, the latest last.")
    earlier_keys: list[str] | None = Field(
        None, description="The keys of the hashes that release 0.1.0 made. Null until that has been looked into."
    )
    others: float = Field(0, description="The time of the latest use that `notes` had no room for.")


class ExistingSessions(BaseModel):
    sessions: list[str]


class Digest(Message):
    """Says that a drive was active in the period that has just ended. There is one for each drive and period."""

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
    """Returns a page of the drive's messages that came after a position."""

    channel = "memrepo.gateway.transcripts"
    reply = Transcripts

    drive: DriveId
    since: int = Field(description="Where the reading began.")
    after: int
    with_tools: bool = Field(description="Whether to send tool output, which is cut short, and the agent's long texts.")


class ReadNoteUse(Request[NoteUse]):
    """Returns which notes were used when, and the sessions in which they could have been."""

    channel = "memrepo.gateway.usage"
    reply = NoteUse

    drive: DriveId


class CheckSessions(Request[ExistingSessions]):
    """Returns those of the sessions that have not been deleted."""

    channel = "memrepo.gateway.sessions"
    reply = ExistingSessions

    sessions: list[str]


class AskForDigest(Request[Done]):
    """Marks the drive as active in this period, because a dream has left something unread."""

    channel = "memrepo.gateway.due"
    reply = Done

    drive: DriveId


def note_key(path: str) -> str:
    """Return a short hash of a note's path. If two paths collide, both notes count as used."""
    return hashed("note", path, length=NOTE_KEY_CHARS)


DIGESTS = ("MEMREPO_DIGESTS", "memrepo.digests.*")  # the stream and its subjects
REQUESTS: tuple[type[Request[Any]], ...] = (ReadTranscripts, ReadNoteUse, CheckSessions, AskForDigest)
