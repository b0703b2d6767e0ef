"""Requests that change a drive's notes."""

from pydantic import Field

from memrepo_contracts.cards import Card
from memrepo_contracts.changes import ChangeSet
from memrepo_contracts.drive.base import WriteRequest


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
