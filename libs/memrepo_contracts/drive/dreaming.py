"""The requests with which a dream reads a drive and changes it."""

from typing import Any

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Card, Reversal
from memrepo_contracts.drive.base import BINARY, DriveRequest, WriteRequest
from memrepo_contracts.messages import ActorKind


class Notes(BaseModel):
    model_config = BINARY

    revision: str
    serial: int
    epoch: int
    limits: dict[str, int]
    files: dict[str, bytes] = Field({}, description="In order. A file that is not Markdown comes empty.")
    other_bytes: int = Field(0, description="The size of those that come empty.")
    sources: dict[str, list[str]] = Field({}, description="By entry id, the sources of entries whose lines name none.")
    more: bool = False


class ListNotes(DriveRequest[Notes]):
    """Returns a page of the notes whose paths sort after `after`, with their content, for a dream."""

    channel = "memrepo.drive.{partition}.notes"
    reply = Notes

    revision: str | None
    after: str


class Removed(BaseModel):
    path: str
    text: str
    sources: list[str]
    forgotten: bool
    revised: bool = False


class Outline(BaseModel):
    """What a dream needs to know of one commit."""

    serial: int
    at: float
    actor: ActorKind
    undoes: str | None
    paths: list[str]
    keys: list[str] = Field(description="The keys of the entries that it touched; none if they are very many.")
    removed: list[Removed]


class Outlines(BaseModel):
    commits: list[Outline]
    next: str | None


class ListCommits(DriveRequest[Outlines]):
    """Returns a page of the history in outline, back from a revision, for a dream."""

    channel = "memrepo.drive.{partition}.commits"
    reply = Outlines

    revision: str
    removed_since: float | None = Field(description="Commits from this time on come with the entries they removed.")


class Reversals(BaseModel):
    by_serial: dict[int, Reversal]


class FindReverted(DriveRequest[Reversals]):
    """Returns the latest reverting or restoring of each of these dreams' commits. It works while memory is off."""

    channel = "memrepo.drive.{partition}.reverted"
    reply = Reversals

    serials: list[int]


class AppliedPlan(BaseModel):
    """The result of merging a dream's steps."""

    card: Card
    serial: int
    skipped: list[int] = Field(description="The steps that came to nothing, counted through all rounds.")


class ApplyPlan(WriteRequest[AppliedPlan]):
    """Merges a dream's steps into the drive."""

    channel = "memrepo.drive.{partition}.apply"
    reply = AppliedPlan

    base: int = Field(description="The serial of the revision that the dream read.")
    epoch: int
    message: str
    rounds: list[list[dict[str, Any]]] = Field(description="Each step is a `memrepo_notes.save.dream_steps.Step`.")


class MarkContradictions(WriteRequest[Card]):
    """Opens a conflict for each group of entries that a dream found to contradict each other. It changes no note."""

    channel = "memrepo.drive.{partition}.mark"
    reply = Card

    groups: list[list[str]]
