"""Requests for what a session is given: its context, what it recalls, and what it has had."""

from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Entry
from memrepo_contracts.drive.base import DriveRequest

How = Literal["context", "recall", "search", "read"]


class Project(BaseModel):
    id: str
    path: str | None = Field(description="The project's note, which its first save makes. Null without access.")


class ListedProject(Project):
    entries: int = Field(description="How many are in its note and in the folder of the same name.")


class ProjectList(BaseModel):
    revision: str
    projects: list[ListedProject]


class ListProjects(DriveRequest[ProjectList]):
    """Returns the projects that have a note."""

    channel = "memrepo.drive.{partition}.projects"
    reply = ProjectList


class Loaded(BaseModel):
    """The context that a session starts with."""

    revision: str
    serial: int
    epoch: int
    budget: int = Field(description="The bytes that the context had to fit in.")
    context: str
    context_truncated: bool
    keys: list[str] = Field(description="The keys of the entries in the context.")
    room: int = Field(description="The bytes of the budget that are kept for what is recalled.")
    project: Project | None
    notes: list[str] = Field(description="The project's notes that are in the context.")
    awaits_adoption: bool = Field(description="The project's note does not name the project yet.")


class LoadContext(DriveRequest[Loaded]):
    """Returns the context that a session starts with."""

    channel = "memrepo.drive.{partition}.load"
    reply = Loaded

    has_task: bool = False
    max_bytes: int | None = Field(None, description="Counts only if it is below the service's own limit.")


class Relevant(BaseModel):
    entry: Entry
    score: float
    place: str = Field(description="This and `lines` are a `memrepo_notes.context.recall.Excerpt`.")
    lines: str


class RelevantEntries(BaseModel):
    serial: int
    found: list[Relevant]


class FindRelevant(DriveRequest[RelevantEntries]):
    """Returns the entries that bear on a task, of those that the actor's project may be given."""

    channel = "memrepo.drive.{partition}.recall"
    reply = RelevantEntries

    query: str
    limit: int
    given: str = Field("", description="The joined short hashes of the entries that the session has had.")


class GivenFrom(BaseModel):
    """One occasion on which a session was given entries, as in the gateway's `Giving`."""

    how: How
    serial: int
    places: list[str]
    project: str | None
    budget: int
    cut_in: int | None


class GivenAt(BaseModel):
    revision: str
    entries: list[Entry]


class FoundGiven(BaseModel):
    givings: list[GivenAt] = Field(description="One for each that was asked about.")


class FindGiven(DriveRequest[FoundGiven]):
    """Returns the entries that a session was given, as they were then. Each comes once for each way of giving."""

    channel = "memrepo.drive.{partition}.given"
    reply = FoundGiven

    givings: list[GivenFrom]
    given: str = Field(description="As in `FindRelevant`.")
    limit: int = Field(description="For each occasion.")
