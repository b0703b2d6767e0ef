"""Requests about a drive's past: its cards, who taught an entry, and where an entry or a file went."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Cards, Entry
from memrepo_contracts.drive.base import DriveRequest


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


class FindProvenance(DriveRequest[FoundProvenance]):
    """Returns when entries were learned, and who taught them."""

    channel = "memrepo.drive.{partition}.provenance"
    reply = FoundProvenance

    entries: list[StampedEntry]


class EntryWhereabouts(BaseModel):
    entry: Entry = Field(description="As it is now, or as it last was.")
    fate: Literal["same", "revised", "merged", "forgotten", "removed"]
    revision: str | None = Field(None, description="The commit that forgot or removed it.")


class FollowEntry(DriveRequest[EntryWhereabouts]):
    """Returns what has become of an entry, through moves, revisions and merges."""

    channel = "memrepo.drive.{partition}.follow-entry"
    reply = EntryWhereabouts

    entry: str
    path: str | None = Field(description="The note to look in first.")


class PathWhereabouts(BaseModel):
    path: str = Field(description="Where it is now, or where it last was.")
    revision: str | None = Field(None, description="The commit that deleted it.")


class PathsWhereabouts(BaseModel):
    paths: dict[str, PathWhereabouts] = Field(description="Without those that never were, or that were erased.")


class FollowPaths(DriveRequest[PathsWhereabouts]):
    """Returns what has become of files or folders, through moves and merges."""

    channel = "memrepo.drive.{partition}.follow-paths"
    reply = PathsWhereabouts

    paths: list[str]
