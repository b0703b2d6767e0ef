"""Encodes the source links that a drive keeps beside git, so that an export can carry them as one blob.

These are the sources of entries whose own lines name none.
"""

from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from memrepo_drive.open_drive import OpenDrive

# A source may come to be written into a line's stamp.
_Source = Annotated[str, StringConstraints(pattern=r"^[^\s\[\]\x00-\x1f\x7f-\x9f]+$", max_length=8_192)]


class _Sources(BaseModel):
    format: Literal[1]
    by_revision: dict[str, _Source]


def encode(drive: OpenDrive) -> bytes | None:
    """Return the drive's source links as JSON, or None if it has none."""
    records = [one for ledger in drive.ledgers for one in ledger.save_records if one.taught and one.source]
    if not records:
        return None
    mainline = drive.repository.mainline()
    found = {mainline[record.serial]: record.source or "" for record in records}
    return _Sources.model_construct(format=1, by_revision=found).model_dump_json().encode()


def decode(data: bytes) -> dict[str, str] | None:
    """Return the source link of each revision, or None if the data is not valid."""
    try:
        return _Sources.model_validate_json(data).by_revision
    except ValidationError:
        return None
