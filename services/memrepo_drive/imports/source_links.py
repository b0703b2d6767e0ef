"""The sources of the lines that name none, which a drive keeps beside git. An export carries them as one blob."""

from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints, ValidationError

from memrepo_drive.open_drive.open_drive import OpenDrive

# A source may come to be written into a line's stamp.
_Source = Annotated[str, StringConstraints(pattern=r"^[^\s\[\]\x00-\x1f\x7f-\x9f]+$", max_length=8_192)]


class _Sources(BaseModel):
    format: Literal[1]
    by_revision: dict[str, _Source]


def encode(drive: OpenDrive) -> bytes | None:
    trails = [trail for ledger in drive.ledgers for trail in ledger.trails if trail.taught and trail.source]
    if not trails:
        return None
    line = drive.repository.line()
    found = {line[trail.serial]: trail.source or "" for trail in trails}
    return _Sources.model_construct(format=1, by_revision=found).model_dump_json().encode()


def decode(data: bytes) -> dict[str, str] | None:
    """By revision. None if it cannot be read."""
    try:
        return _Sources.model_validate_json(data).by_revision
    except ValidationError:
        return None
