"""Requests to the drive service. Each goes to the copy that holds the drive's partition."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Card, Cards, Entry, Hit
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.ids import DriveId, partition_of
from memrepo_contracts.messages import Readiness, Reply, Request


class Loaded(BaseModel):
    revision: str
    serial: int
    context: str
    context_truncated: bool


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


class Hits(BaseModel):
    revision: str
    hits: list[Hit]
    indexing: bool = False


class DriveRequest(Request[Reply]):
    drive: DriveId

    @property
    def subject(self) -> str:
        return self.channel.format(partition=partition_of(self.drive))


class LoadContext(DriveRequest[Loaded]):
    """What a session starts with."""

    channel = "memrepo.drive.{partition}.load"
    reply = Loaded


class Learning(DriveRequest[Card]):
    """Makes at most one commit, however often it arrives."""

    reply = Card
    writes = True

    operation: str
    keyed: bool = Field(description="The caller chose the id and may send it again for a day.")


class SaveChanges(Learning):
    """Merges a set of changes into the drive."""

    channel = "memrepo.drive.{partition}.save"

    save: ChangeSet


class RevertCommit(Learning):
    """Undoes a commit, merged with what came after it."""

    channel = "memrepo.drive.{partition}.revert"

    revision: str


class ListFiles(DriveRequest[FileList]):
    """The paths and sizes at a revision."""

    channel = "memrepo.drive.{partition}.list"
    reply = FileList

    revision: str | None
    limit: int
    cursor: str | None


class ReadFile(DriveRequest[FileContent]):
    """A file and its entries."""

    channel = "memrepo.drive.{partition}.read"
    reply = FileContent

    path: str
    revision: str | None


class Search(DriveRequest[Hits]):
    """The entries and other lines that match a query."""

    channel = "memrepo.drive.{partition}.search"
    reply = Hits

    query: str
    revision: str | None
    limit: int


class ListCards(DriveRequest[Cards]):
    """The history, newest first."""

    channel = "memrepo.drive.{partition}.history"
    reply = Cards

    limit: int
    cursor: str | None
    revision: str | None = None
    path: str | None = None
    entry: str | None = None
    session: str | None = Field(None, description="Only what this session and its children saved.")
    after: int = Field(0, description="The serial below which there is nothing to find.")


class ExportBundle(DriveRequest[bytes]):
    """The whole repository as a git bundle."""

    channel = "memrepo.drive.{partition}.export"
    reply = bytes


class CheckDrives(Request[Readiness]):
    """Whether every partition has a live owner. Any copy answers."""

    channel = "memrepo.drives.ready"
    reply = Readiness


PARTITIONED: tuple[type[DriveRequest[Any]], ...] = (
    LoadContext, SaveChanges, RevertCommit, ListFiles, ReadFile, Search, ListCards, ExportBundle,
)  # fmt: skip
