"""Requests that erase from a drive's history, or delete it."""

from pydantic import BaseModel, Field

from memrepo_contracts.drive.base import DriveRequest
from memrepo_contracts.erasure import Compared, Found, Rewritten, Target
from memrepo_contracts.messages import StagedFile


class FoundInDrive(BaseModel):
    found: Found
    parts: StagedFile = Field(description="The lines that go: an `ErasedPart` as JSON on each line of the file.")


class FindInDrive(DriveRequest[FoundInDrive]):
    """Returns what an erasure would take out of the drive's history."""

    channel = "memrepo.drive.{partition}.find"
    reply = FoundInDrive

    target: Target
    lines_after: int | None = Field(None, description="For `all`, list the lines of the commits after this serial.")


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
