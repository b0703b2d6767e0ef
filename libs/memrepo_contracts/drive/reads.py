"""Requests that list, read and search a drive's files."""

from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Entry, Hit, OpenConflict
from memrepo_contracts.drive.base import DriveRequest

ALL_PROJECTS = "*"


class FileSize(BaseModel):
    path: str
    size: int


class FileList(BaseModel):
    revision: str
    files: list[FileSize]
    next: str | None


class ListFiles(DriveRequest[FileList]):
    """Returns a page of the paths and sizes at a revision."""

    channel = "memrepo.drive.{partition}.list"
    reply = FileList

    revision: str | None
    limit: int
    cursor: str | None


class FileContent(BaseModel):
    revision: str
    path: str
    content: str
    encoding: Literal["utf-8", "base64"]
    charset: str | None = Field(description="The encoding that the file's text is in; null for a binary file.")
    entries: list[Entry]
    conflicts: list[OpenConflict] = Field([], description="Those that are open, with a version in this file.")


class FileAtSerial(FileContent):
    """A file as the gateway gets it, with the serial of its revision. Callers are not shown that."""

    serial: int


class ReadFile(DriveRequest[FileAtSerial]):
    """Returns a file and its entries."""

    channel = "memrepo.drive.{partition}.read"
    reply = FileAtSerial

    path: str
    revision: str | None


class Hits(BaseModel):
    revision: str
    hits: list[Hit]
    indexing: bool = Field(False, description="True while ranking by meaning is still catching up.")


class Match(BaseModel):
    """Why a line was found."""

    words: list[str] = Field(description="Those of its words that match the query, as they are written in it.")
    is_weak: bool = Field(description="It may have been found by chance.")


class HitsAtSerial(Hits):
    serial: int
    matches: list[Match] = Field([], description="One for each hit, if they were asked for.")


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


class ConflictList(BaseModel):
    revision: str
    conflicts: list[OpenConflict] = Field(description="Those that are open, oldest first.")


class ListConflicts(DriveRequest[ConflictList]):
    """Returns the open conflicts."""

    channel = "memrepo.drive.{partition}.conflicts"
    reply = ConflictList
