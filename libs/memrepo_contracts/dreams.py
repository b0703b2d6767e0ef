"""Dreams as callers see them, and the requests to the dreaming service."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.activity import Role, SessionMessage
from memrepo_contracts.cards import Card, Entry
from memrepo_contracts.erasure import Count, FoundInDreams, Target
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import Reply, Request
from memrepo_contracts.orgs import DreamMode, ModelWithheld

Status = Literal["queued", "running", "applied", "unchanged", "held", "discarded", "undone", "failed"]
Trigger = Literal["digest", "manual"]
Kind = Literal["merge", "supersede", "prune", "add", "revise", "move", "archive", "index"]
MessageOutcome = Literal["waiting", "learned", "known", "left_out", "nothing"]


class Cause(BaseModel):
    """A reason that memrepo worded itself, as a code from which a program can word it in another language."""

    code: str
    values: dict[str, int | str] = Field({}, description="The numbers, paths and texts that the sentence names.")


class Passage(BaseModel):
    """Where in a message the words are that an action rests on."""

    role: Role
    spans: list[tuple[int, int]] = Field(description="The start and the end of each part, in characters.")
    chars: int = Field(description="The length of the message then. If an erasure changes that, the spans are stale.")
    position: int = Field(0, description="Where memrepo looks for the message first.")


class Quote(BaseModel):
    role: Role
    text: str


class Evidence(BaseModel):
    """A message that an action rests on. Its words are not stored here, so deleting its session leaves none of them."""

    session: str
    source: str
    message: int = Field(description="Counts the session's messages from 0.")
    at: datetime
    passage: Passage | None = None
    off_the_record: bool = Field(False, description="The user has asked for its session not to be remembered.")
    quote: Quote | None = Field(
        None, description="The words, read from the transcript now. Null once they are gone, or off the record."
    )


class Action(BaseModel):
    number: int = Field(0, description="Names it in an approval. Counts the plan's actions from 0, and never changes.")
    needs: list[int] = Field([], description="In a plan that was held, the actions that it cannot be approved without.")
    kind: Kind
    reason: str
    cause: Cause | None = Field(None, description="Null if a model wrote the reason.")
    before: list[Entry] = []
    after: list[Entry] = []
    paths: list[str] = Field([], description="The notes that it changes, makes, deletes or links.")
    renames: tuple[str, str] | None = Field(None, description="The old and the new path of a note that it moves whole.")
    evidence: list[Evidence] = Field([], description="The messages that it rests on, beside the entries in `before`.")
    by: Literal["rules", "model"] = "rules"


class LeftOut(BaseModel):
    """Something that a dream considered and did not keep."""

    text: str = Field(description="Empty where the user would not want it kept even here.")
    reason: str
    cause: Cause | None = None
    session: str | None = Field(description="Null for a change to the notes that rests on no message.")
    message: int | None


class Spent(BaseModel):
    """The tokens and the time that a dream's calls of the model took."""

    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0


class DreamHead(BaseModel):
    """The fields of a dream that hold nothing that a user wrote."""

    id: str
    status: Status
    trigger: Trigger
    review: bool = Field(False, description="The dream was asked to wait for review.")
    started_at: datetime
    finished_at: datetime | None = None
    model: str | None = None
    model_withheld: ModelWithheld | None = Field(None, description="Why it did only what is certain, despite a model.")
    usage: Spent = Spent()
    error: str | None = Field(None, description="Why it failed, or why a model did not read all that was new.")
    error_cause: Cause | None = None
    held_because: str | None = None
    held_cause: Cause | None = None


class Dream(DreamHead):
    sessions: list[str] = Field([], description="The sessions whose messages the dream read.")
    actions: list[Action] = []
    skipped: list[Action] = Field([], description="Planned, and left out since a session or a deletion came first.")
    discarded: list[Action] = Field([], description="Those that were not chosen when the dream was approved in part.")
    left_out: list[LeftOut] = []
    refused: list[str] = Field([], description="The kinds of fault that were found in what the model proposed.")
    card: Card | None = None


class DreamPage(BaseModel):
    dreams: list[Dream]
    next: str | None
    model: str | None = Field(None, description="The model that dreams use now.")
    model_withheld: ModelWithheld | None = Field(None, description="Why they cannot use the organization's now.")
    mode: DreamMode = Field("apply", description="The organization's.")
    guidance: str | None = Field(None, description="The organization's, which whoever reviews a dream needs.")
    awaits_review: bool = Field(False, description="So many dreams are held that none starts until one is reviewed.")


class Explanation(BaseModel):
    """What the dreams made of one message."""

    outcome: MessageOutcome
    reason: str
    causes: list[Cause] = Field([], description="One for each sentence of `reason`. A model's own is `as_written`.")
    dream: str | None = Field(None, description="The dream that read it. Null if none has, or it is no longer kept.")


class Explanations(BaseModel):
    explanations: list[Explanation]


class MessageToExplain(SessionMessage):
    is_cut: bool = Field(description="An erasure has taken some of it, or keeps dreams from reading some of it.")


class DreamRequest(Request[Reply]):
    drive: DriveId


class StartDream(DreamRequest[Dream]):
    """Queues a dream, unless one like it is waiting to start."""

    channel = "memrepo.dreaming.start"
    reply = Dream
    writes = True

    dream: str
    review: bool


class ListDreams(DreamRequest[DreamPage]):
    """Returns a page of the recent dreams, newest first."""

    channel = "memrepo.dreaming.list"
    reply = DreamPage

    limit: int
    cursor: str | None


class ExportDreams(ListDreams):
    """Returns a page of the recent dreams for a user's export, even while memory is off."""

    channel = "memrepo.dreaming.export"


class ReadDream(DreamRequest[Dream]):
    """Returns one dream."""

    channel = "memrepo.dreaming.read"
    reply = Dream

    dream: str


class ExplainMessages(DreamRequest[Explanations]):
    """Returns what the dreams made of each of these messages of one session."""

    channel = "memrepo.dreaming.explain"
    reply = Explanations

    session: str
    source: str
    is_orphaned: bool = Field(description="One of the session's ancestors has been deleted.")
    messages: list[MessageToExplain] = Field(description="Only the user's come with their text.")


class ReviewDream(DreamRequest[Dream]):
    """Approves or discards a held dream, or undoes an applied one."""

    channel = "memrepo.dreaming.review"
    reply = Dream
    writes = True

    dream: str
    verdict: Literal["approve", "discard", "undo"]
    actions: list[int] | None = Field(None, description="The numbers of those to approve, if not all.")


class EraseFromDreams(DreamRequest[FoundInDreams]):
    """Stops a running dream, removes the target from the reports, and returns what they held of it."""

    channel = "memrepo.dreaming.erase"
    reply = FoundInDreams

    target: Target
    lines: list[str] = Field([], description="The lines that go from the notes.")
    dry_run: bool = False
    is_new_epoch: bool = Field(False, description="The history was rewritten, so no held dream can be saved any more.")
    revisions: dict[int, str] = Field({}, description="The new ids of the dreams' commits, by serial.")


class WithdrawSessions(DreamRequest[Count]):
    """Removes from the reports what they quote of deleted sessions, and returns how many reports that changed."""

    channel = "memrepo.dreaming.withdraw"
    reply = Count

    deleting: list[str] = Field([], description="Sessions that are about to be deleted.")
    is_expiry: bool = Field(False, description="They are expiring, so only what was left out of them is removed.")


class DeleteDreams(DreamRequest[Count]):
    """Stops a dream that is under way, and deletes the drive's journal and reports."""

    channel = "memrepo.dreaming.delete"
    reply = Count


REQUESTS: tuple[type[Request[Any]], ...] = (
    StartDream,
    ListDreams,
    ExportDreams,
    ReadDream,
    ExplainMessages,
    ReviewDream,
    EraseFromDreams,
    WithdrawSessions,
    DeleteDreams,
)
