"""Encodes the source links and the conflicts that a drive keeps beside git, so that an export can carry them as a blob.

The links are the sources of entries whose own lines name none.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import Relation

# A source may come to be written into a line's stamp.
_Source = Annotated[str, StringConstraints(pattern=r"^[^\s\[\]\x00-\x1f\x7f-\x9f]+$", max_length=8_192)]
_Entries = Annotated[tuple[Annotated[str, StringConstraints(pattern="^[0-9a-f]{22}$")], ...], Field(max_length=200)]
# An export has only the newest conflict records, so that an import can refuse to take more.
_MAX_CONFLICTS = 10_000


class BesideGit(BaseModel):
    format: Literal[1]
    by_revision: dict[str, _Source] = {}
    # Each with the revision that it is filed under.
    conflicts: list[tuple[str, Relation, _Entries]] = Field([], max_length=_MAX_CONFLICTS)


def encode(drive: OpenDrive) -> bytes | None:
    """Return the drive's source links and conflicts as JSON, or None if it has none."""
    records = [
        one for ledger in drive.ledgers for one in ledger.save_records if one.conflicts or (one.taught and one.source)
    ]
    if not records:
        return None
    mainline = drive.repository.mainline()
    found = {mainline[record.serial]: record.source for record in records if record.taught and record.source}
    conflicts = [(mainline[record.serial], one.kind, one.entries) for record in records for one in record.conflicts]
    beside = BesideGit.model_construct(format=1, by_revision=found, conflicts=conflicts[-_MAX_CONFLICTS:])
    return beside.model_dump_json().encode()


def decode(data: bytes) -> BesideGit | None:
    """Return what an export's blob holds, or None if the data is not valid."""
    try:
        return BesideGit.model_validate_json(data)
    except ValidationError:
        return None
