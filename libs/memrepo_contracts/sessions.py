"""The gateway's HTTP answers about sessions, which the client reads too."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.activity import Role
from memrepo_contracts.cards import Entry
from memrepo_contracts.dreams import DreamPage, Explanation
from memrepo_contracts.drive import How, Project
from memrepo_contracts.messages import Access, Origin
from memrepo_contracts.problems import Code, Reason

Page = Literal["files", "history", "dreams", "admin"]
Interface = Literal["mcp", "git", "rest"]
MountKind = Literal["team", "guest"]


class Mount(BaseModel):
    """A team's or a guest's drive that a session can use beside its own."""

    name: str = Field(description="The team's or the guest's id, with a prefix where another mount has that name.")
    kind: MountKind
    drive: str
    access: Access
    revision: str | None
    context: str | None = Field(description="The drive's own MEMORY.md and project's note. Null without access.")
    context_truncated: bool
    project: Project | None = Field(None, description="The session's project, with its note in this drive.")
    git_url: str


class Mounts(BaseModel):
    mounts: list[Mount]


class GuestMount(Mount):
    instructions: str | None = Field(description="To add to the system prompt, with the context.")


class RecalledEntry(Entry):
    drive: str = Field(description="The session's own drive, or a mount.")


class Recalled(BaseModel):
    context: str = Field(description="To add to the conversation. Empty where nothing new bears on the query.")
    entries: list[RecalledEntry]


class Opened(BaseModel):
    """A session that has been opened or resumed, with its token and its context."""

    session: str
    enabled: bool
    reason: Reason | None
    access: Access
    source: str
    token: str | None = Field(None, repr=False)
    expires_at: datetime | None = None
    drive: str | None = None
    revision: str | None = None
    context: str | None = Field(None, description="MEMORY.md, the project's note and what was recalled.")
    context_truncated: bool = False
    project: Project | None = None
    recalled: list[RecalledEntry] = Field([], description="What `task` has added to the context.")
    instructions: str | None = Field(None, description="For the system prompt.")
    git_url: str | None = None
    mcp_url: str | None = None
    mounts: list[Mount] = []


class ViewerLink(BaseModel):
    url: str = Field(repr=False, description="Signs a browser in to the pages, once.")
    token: str = Field(repr=False)
    expires_at: datetime
    drive: str


class Accepted(BaseModel):
    accepted: int = Field(description="How many messages were new, and are stored.")
    dropped: int = Field(0, description="How many were not stored, since they may be from a time without memory.")


class SessionState(BaseModel):
    session: str
    org: str
    user: str
    origin: Origin
    external_id: str | None
    parent: str | None
    access: Access
    source: str
    reason: Reason | None
    revision: str | None
    started_at: datetime
    ended: bool
    project: Project | None = None


class ChangedSession(SessionState):
    """A session after a change. The added fields are as in `Opened`, and are set only if `project` was sent."""

    context: str | None = None
    context_truncated: bool = False
    instructions: str | None = None
    mounts: list[Mount] = []


class GivenEntry(RecalledEntry):
    """An entry as it was when a session was first given it in this way."""

    how: How
    revision: str
    at: datetime


class RefusedRequest(BaseModel):
    code: Code
    at: datetime


class SessionActivity(BaseModel):
    given: list[GivenEntry] = Field(description="Oldest first, and without what has been erased.")
    refusals: list[RefusedRequest]
    truncated: bool = Field(description="The lists lack some of a long session, or of one from release 0.1.0.")
    hidden_drives: int = Field(description="How many drives' entries are not shown, as the caller may not read them.")
    memory_off: Reason | None = Field(description="Why memory is off now, if that keeps the entries from being shown.")


class ExplainedMessage(Explanation):
    """What one role said in a message, and what the dreams made of it."""

    id: str | int = Field(description="The id that it was sent with, or else its `number`.")
    number: int = Field(description="Counts the session's messages from 0, as a dream's report does.")
    role: Role
    text: str = Field(description="As it is stored. Empty if it was erased, or went to keep the transcript small.")
    at: datetime


class ExplainedMessages(BaseModel):
    messages: list[ExplainedMessage]
    next: str | None
    dropped: int = Field(
        description="How many were sent and not stored, since memory was off or the session could not save. One that "
        "is sent again counts again."
    )
    memory_off: Reason | None = Field(description="Why memory is off now, if that keeps the messages from being shown.")


class Schedule(BaseModel):
    next_at: datetime | None
    waiting_for: Literal["activity", "memory_on", "dreaming_on", "review"] | None = Field(
        description="Why no dream is due."
    )


class Dreams(Schedule, DreamPage):
    pass
