"""Requests to the drive service. Each goes to the copy that holds the drive's partition."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from memrepo_contracts.cards import Card, Cards, Entry, Hit, Imported, ImportFormat, OpenConflict, Reversal
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.erasure import Compared, Found, Rewritten, Target
from memrepo_contracts.ids import DriveId, partition_of
from memrepo_contracts.messages import ActorKind, Readiness, Reply, Request, StagedFile

ALL_PROJECTS = "*"

How = Literal["context", "recall", "search", "read"]

_BINARY = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Project(BaseModel):
    id: str
    path: str | None = Field(description="The project's note, which its first save makes. Null without access.")


class ListedProject(Project):
    entries: int = Field(description="How many are in its note and in the folder of the same name.")


class ProjectList(BaseModel):
    revision: str
    projects: list[ListedProject]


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


class Relevant(BaseModel):
    entry: Entry
    score: float
    place: str = Field(description="This and `lines` are a `memrepo_notes.context.recall.Excerpt`.")
    lines: str


class RelevantEntries(BaseModel):
    serial: int
    found: list[Relevant]


class FileSize(BaseModel):
    path: str
    size: int


class FileList(BaseModel):
    revision: str
    files: list[FileSize]
    next: str | None


class FileContent(BaseModel):
    revision: str
    path: str
    content: str
    encoding: Literal["utf-8", "base64"]
    charset: str | None = Field(description="The encoding that the file's text is in; null for a binary file.")
    entries: list[Entry]
    conflicts: list[OpenConflict] = Field([], description="Those that are open, with a version in this file.")


class ConflictList(BaseModel):
    revision: str
    conflicts: list[OpenConflict] = Field(description="Those that are open, oldest first.")


class Hits(BaseModel):
    revision: str
    hits: list[Hit]
    indexing: bool = Field(False, description="True while ranking by meaning is still catching up.")


class FileAtSerial(FileContent):
    """A file as the gateway gets it, with the serial of its revision. Callers are not shown that."""

    serial: int


class Match(BaseModel):
    """Why a line was found."""

    words: list[str] = Field(description="Those of its words that match the query, as they are written in it.")
    is_weak: bool = Field(description="It may have been found by chance.")


class HitsAtSerial(Hits):
    serial: int
    matches: list[Match] = Field([], description="One for each hit, if they were asked for.")


class StampedEntry(BaseModel):
    id: str
    added: str | None
    sources: list[str]


class Teacher(BaseModel):
    """Someone who taught an entry in a drive that is not their own."""

    drive: str = Field(description="Their own drive, which is all that the commit says.")
    at: float
    name: str | None = Field(None, description="Null once they are deleted.")


class Provenance(BaseModel):
    at: datetime | None = Field(description="The moment of `added`. Null for a day that came with the entry.")
    teachers: list[Teacher]


class FoundProvenance(BaseModel):
    entries: dict[str, Provenance] = Field(description="By id. Ask again for those that are missing.")


class EntryWhereabouts(BaseModel):
    entry: Entry = Field(description="As it is now, or as it last was.")
    fate: Literal["same", "revised", "merged", "forgotten", "removed"]
    revision: str | None = Field(None, description="The commit that forgot or removed it.")


class PathWhereabouts(BaseModel):
    path: str = Field(description="Where it is now, or where it last was.")
    revision: str | None = Field(None, description="The commit that deleted it.")


class PathsWhereabouts(BaseModel):
    paths: dict[str, PathWhereabouts] = Field(description="Without those that never were, or that were erased.")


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


class Tips(BaseModel):
    """The commits that git's advertisement names."""

    tip: str
    known: list[str] = Field(description="For a push: commits that need not be sent.")


class Notes(BaseModel):
    model_config = _BINARY

    revision: str
    serial: int
    epoch: int
    limits: dict[str, int]
    files: dict[str, bytes] = Field({}, description="In order. A file that is not Markdown comes empty.")
    other_bytes: int = Field(0, description="The size of those that come empty.")
    sources: dict[str, list[str]] = Field({}, description="By entry id, the sources of entries whose lines name none.")
    more: bool = False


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


class Reversals(BaseModel):
    by_serial: dict[int, Reversal]


class AppliedPlan(BaseModel):
    """The result of merging a dream's steps."""

    card: Card
    serial: int
    skipped: list[int] = Field(description="The steps that came to nothing, counted through all rounds.")


class DriveRequest(Request[Reply]):
    drive: DriveId

    @property
    def subject(self) -> str:
        return self.channel.format(partition=partition_of(self.drive))


class LoadContext(DriveRequest[Loaded]):
    """Returns the context that a session starts with."""

    channel = "memrepo.drive.{partition}.load"
    reply = Loaded

    has_task: bool = False
    max_bytes: int | None = Field(None, description="Counts only if it is below the service's own limit.")


class WriteRequest(DriveRequest[Reply]):
    """A request that makes at most one commit, however often it arrives. `operation` identifies it."""

    writes = True

    operation: str
    keyed: bool = Field(description="The caller chose the id and may send it again for a day.")


class SaveChanges(WriteRequest[Card]):
    """Merges a set of changes into the drive."""

    channel = "memrepo.drive.{partition}.save"
    reply = Card

    save: ChangeSet
    as_read: bool = Field(False, description="Refuse it if it would forget other words than those at its base.")


class SettleConflict(WriteRequest[Card]):
    """Keeps some versions of an open conflict, and forgets the others."""

    channel = "memrepo.drive.{partition}.settle"
    reply = Card

    conflict: str
    keep: list[str]


class MarkContradictions(WriteRequest[Card]):
    """Opens a conflict for each group of entries that a dream found to contradict each other. It changes no note."""

    channel = "memrepo.drive.{partition}.mark"
    reply = Card

    groups: list[list[str]]


class AdoptNote(WriteRequest[Card]):
    """Writes the actor's project into the note that an agent had already made for it."""

    channel = "memrepo.drive.{partition}.adopt"
    reply = Card


class RevertCommit(WriteRequest[Card]):
    """Undoes a commit, merged with what came after it."""

    channel = "memrepo.drive.{partition}.revert"
    reply = Card

    revision: str


class RestoreNote(WriteRequest[Card]):
    """Moves a note out of the archive, and links it from the index."""

    channel = "memrepo.drive.{partition}.restore"
    reply = Card

    path: str


class ApplyPlan(WriteRequest[AppliedPlan]):
    """Merges a dream's steps into the drive."""

    channel = "memrepo.drive.{partition}.apply"
    reply = AppliedPlan

    base: int = Field(description="The serial of the revision that the dream read.")
    epoch: int
    message: str
    rounds: list[list[dict[str, Any]]] = Field(description="Each step is a `memrepo_notes.save.dream_steps.Step`.")


class ListNotes(DriveRequest[Notes]):
    """Returns a page of the notes whose paths sort after `after`, with their content, for a dream."""

    channel = "memrepo.drive.{partition}.notes"
    reply = Notes

    revision: str | None
    after: str


class ListCommits(DriveRequest[Outlines]):
    """Returns a page of the history in outline, back from a revision, for a dream."""

    channel = "memrepo.drive.{partition}.commits"
    reply = Outlines

    revision: str
    removed_since: float | None = Field(description="Commits from this time on come with the entries they removed.")


class FindReverted(DriveRequest[Reversals]):
    """Returns the latest reverting or restoring of each of these dreams' commits. It works while memory is off."""

    channel = "memrepo.drive.{partition}.reverted"
    reply = Reversals

    serials: list[int]


class ListFiles(DriveRequest[FileList]):
    """Returns a page of the paths and sizes at a revision."""

    channel = "memrepo.drive.{partition}.list"
    reply = FileList

    revision: str | None
    limit: int
    cursor: str | None


class ReadFile(DriveRequest[FileAtSerial]):
    """Returns a file and its entries."""

    channel = "memrepo.drive.{partition}.read"
    reply = FileAtSerial

    path: str
    revision: str | None


class Search(DriveRequest[HitsAtSerial]):
    """Returns the entries and other lines that match a query."""

    channel = "memrepo.drive.{partition}.search"
    reply = HitsAtSerial

    query: str
    revision: str | None
    limit: int
    path: str | None = Field(None, description="A prefix of the paths to search.")
    project: str | None = Field(None, description="In place of the actor's own, or `*` for all.")
    with_matches: bool = False


class FindRelevant(DriveRequest[RelevantEntries]):
    """Returns the entries that bear on a task, of those that the actor's project may be given."""

    channel = "memrepo.drive.{partition}.recall"
    reply = RelevantEntries

    query: str
    limit: int
    given: str = Field("", description="The joined short hashes of the entries that the session has had.")


class FindGiven(DriveRequest[FoundGiven]):
    """Returns the entries that a session was given, as they were then. Each comes once for each way of giving."""

    channel = "memrepo.drive.{partition}.given"
    reply = FoundGiven

    givings: list[GivenFrom]
    given: str = Field(description="As in `FindRelevant`.")
    limit: int = Field(description="For each occasion.")


class FindProvenance(DriveRequest[FoundProvenance]):
    """Returns when entries were learned, and who taught them."""

    channel = "memrepo.drive.{partition}.provenance"
    reply = FoundProvenance

    entries: list[StampedEntry]


class FollowEntry(DriveRequest[EntryWhereabouts]):
    """Returns what has become of an entry, through moves, revisions and merges."""

    channel = "memrepo.drive.{partition}.follow-entry"
    reply = EntryWhereabouts

    entry: str
    path: str | None = Field(description="The note to look in first.")


class FollowPaths(DriveRequest[PathsWhereabouts]):
    """Returns what has become of files or folders, through moves and merges."""

    channel = "memrepo.drive.{partition}.follow-paths"
    reply = PathsWhereabouts

    paths: list[str]


class ListConflicts(DriveRequest[ConflictList]):
    """Returns the open conflicts."""

    channel = "memrepo.drive.{partition}.conflicts"
    reply = ConflictList


class ListProjects(DriveRequest[ProjectList]):
    """Returns the projects that have a note."""

    channel = "memrepo.drive.{partition}.projects"
    reply = ProjectList


class ListCards(DriveRequest[Cards]):
    """Returns a page of the history, newest first."""

    channel = "memrepo.drive.{partition}.history"
    reply = Cards

    limit: int
    cursor: str | None
    revision: str | None = None
    path: str | None = None
    entry: str | None = None
    session: str | None = Field(None, description="Only what this session and its children saved.")
    after: int = Field(0, description="The serial below which there is nothing to find.")
    before: float | None = Field(None, description="Passes over the newest commits, down to this time.")


class ExportBundle(DriveRequest[StagedFile]):
    """Returns the whole repository as a git bundle."""

    channel = "memrepo.drive.{partition}.export"
    reply = StagedFile


class Advertise(DriveRequest[Tips]):
    """Returns the commits to advertise at the start of a fetch or a push."""

    channel = "memrepo.drive.{partition}.advertise"
    reply = Tips

    to_push: bool


class Fetch(DriveRequest[StagedFile]):
    """Runs one round of `git upload-pack --stateless-rpc`, and returns its output."""

    model_config = _BINARY
    channel = "memrepo.drive.{partition}.fetch"
    reply = StagedFile

    negotiation: bytes


class Push(DriveRequest[Card]):
    """Merges a pushed commit into the drive. A commit that the drive already has changes nothing."""

    channel = "memrepo.drive.{partition}.push"
    reply = Card
    writes = True

    operation: str
    head: str = Field(pattern="^[0-9a-f]{40}$")
    pack: StagedFile


class Import(DriveRequest[Imported]):
    """Merges a git bundle, a zip or another product's memory into the drive."""

    model_config = _BINARY
    channel = "memrepo.drive.{partition}.import"
    reply = Imported
    writes = True

    operation: str
    archive: StagedFile
    prefix: str
    dry_run: bool
    skip_secrets: bool
    format: ImportFormat = "auto"
    project: str | None = None
    mem0_user: str | None = None
    epoch: int = Field(description="The drive's epoch before `marks` were read.")
    marks: list[str] = Field(description="Keyed hashes of what was erased from the drive.")
    mark_keys: list[bytes] = Field(description="The keys of those hashes, which are for this drive alone.")


class FindInDrive(DriveRequest[Found]):
    """Returns what an erasure would take out of the drive's history."""

    channel = "memrepo.drive.{partition}.find"
    reply = Found

    target: Target


class CompareMeanings(DriveRequest[Compared]):
    """Returns how close sentences are to entries by the search model, for an erasure to find an entry's evidence."""

    channel = "memrepo.drive.{partition}.compare"
    reply = Compared

    entries: list[str]
    sentences: list[str]


class EraseFromDrive(DriveRequest[Rewritten]):
    """Rewrites the history, and answers once the old one is gone from the log, the snapshots and the cache."""

    channel = "memrepo.drive.{partition}.erase"
    reply = Rewritten

    operation: str
    target: Target


class DeleteDrive(DriveRequest[Rewritten]):
    """Removes the whole history. An empty drive stays, since its newest record is the log's fence."""

    channel = "memrepo.drive.{partition}.delete"
    reply = Rewritten

    operation: str


class CheckDrives(Request[Readiness]):
    """Returns whether every partition has a live owner. Any copy answers."""

    channel = "memrepo.drives.ready"
    reply = Readiness


PARTITIONED: tuple[type[DriveRequest[Any]], ...] = (
    LoadContext, SaveChanges, RevertCommit, RestoreNote, ListFiles, ReadFile, Search, ListCards, ExportBundle,
    AdoptNote, CompareMeanings, FindRelevant, FindGiven, ListProjects, FindProvenance, FollowEntry, FollowPaths,
    ApplyPlan, ListNotes, ListCommits, Advertise, Fetch, Push, Import, FindInDrive, EraseFromDrive, DeleteDrive,
    FindReverted, ListConflicts, SettleConflict, MarkContradictions,
)  # fmt: skip
