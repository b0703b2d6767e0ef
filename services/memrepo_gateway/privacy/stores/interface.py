"""The interface through which a store's share of a drive is exported, erased and deleted.

Every store that holds something of a drive implements `DriveDataStore` and is in the one list in `app.py`. The export,
erasure and deletion jobs walk that list. To add a store, implement the interface here and put it in the list:
`tests/gateway/test_drive_data_stores.py` fails while NATS has a stream or a bucket that no store names.
"""

import asyncio
from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from memrepo_contracts.erasure import Found, Rewritten, Target
from memrepo_contracts.messages import Actor
from memrepo_contracts.policy import Membership
from memrepo_gateway.privacy.export_archive import ExportArchive
from memrepo_gateway.privacy.stores.tally import ErasureTally
from memrepo_gateway.session_store import StoredSession


@dataclass
class DriveExport:
    """One user's export while it is being written."""

    actor: Actor
    org: str
    drive: str
    member: Membership
    archive: ExportArchive
    # Stores fill these in for the stores that follow them in the list.
    revision: str | None = None
    paths: list[str] = field(default_factory=list)
    sessions: list[StoredSession] = field(default_factory=list)

    async def add_json(self, name: str, value: object) -> None:
        await asyncio.to_thread(self.archive.add_json, name, value)


@dataclass
class DriveErasure:
    """One attempt to erase a target from a drive, or to find where it occurs, with one part of the lines that go."""

    actor: Actor
    drive: str
    target: Target
    found: Found  # what the drive's history held of the target when the erasure was requested
    operation: str = ""  # the id of the job, which is the same in every attempt
    part: int = 0  # which part of the lines this is, counted from 0
    rewritten: Rewritten | None = None  # None in the first sweep, and the drive's new history in the second
    # How far the first sweep has read the transcripts of a drive and a session, so that the second reads only the rest.
    scrubbed: dict[tuple[str, str], int] = field(default_factory=dict)
    # For `all`: the quotes of the lines that were saved during the first sweep, in parts, for the second.
    saved_meanwhile: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class DriveDeletion:
    """The deletion of one generation of a user's or a team's drive."""

    actor: Actor
    drive: str
    generation: str


class DriveDataStore(Protocol):
    """A place that holds something of a drive. Jobs are retried, so every method must be safe to call twice.

    The three operations are abstract so that each store has to decide on them, even if it has nothing to do.
    """

    # The JetStream streams that it answers for, as shell patterns. The stream of a bucket is `KV_<bucket>`.
    streams: ClassVar[tuple[str, ...]]

    @abstractmethod
    async def export(self, export: DriveExport) -> None:
        """Add what the store holds of the drive to the user's archive."""

    @abstractmethod
    async def erase(self, erasure: DriveErasure) -> None:
        """Remove the target. This is called for each part in two sweeps: before the history is rewritten, and after."""

    @abstractmethod
    async def delete(self, deletion: DriveDeletion) -> None:
        """Remove everything that the store holds of the drive."""

    async def trace(self, erasure: DriveErasure) -> None:
        """Add to the target what the store knows of where an erased entry came from. Most stores know nothing."""
        return

    async def count(self, erasure: DriveErasure, tally: ErasureTally) -> None:
        """Add what `erase` would remove to the tally, and change nothing. Most stores have nothing to count."""
        return
