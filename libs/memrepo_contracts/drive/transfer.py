"""Requests that move a whole repository: git's fetch and push, export and import."""

from pydantic import BaseModel, Field

from memrepo_contracts.cards import Card, Imported, ImportFormat
from memrepo_contracts.drive.base import BINARY, DriveRequest
from memrepo_contracts.messages import StagedFile


class Tips(BaseModel):
    """The commits that git's advertisement names."""

    tip: str
    known: list[str] = Field(description="For a push: commits that need not be sent.")


class Advertise(DriveRequest[Tips]):
    """Returns the commits to advertise at the start of a fetch or a push."""

    channel = "memrepo.drive.{partition}.advertise"
    reply = Tips

    to_push: bool


class Fetch(DriveRequest[StagedFile]):
    """Runs one round of `git upload-pack --stateless-rpc`, and returns its output."""

    model_config = BINARY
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


class ExportBundle(DriveRequest[StagedFile]):
    """Returns the whole repository as a git bundle."""

    channel = "memrepo.drive.{partition}.export"
    reply = StagedFile


class Import(DriveRequest[Imported]):
    """Merges a git bundle, a zip or another product's memory into the drive."""

    model_config = BINARY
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
