"""Encodes what a drive knows of its entries beside git, so that an export can carry it as a blob.

That is the sources of entries whose lines name none, the saves that taught an entry again without changing its line,
the entries that were merged into others or replaced by them, and the conflicts. Reverts and erasures go by these.
"""

from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import Relation, SaveRecord

# A source may come to be written into a line's stamp, so it must be one line.
_Source = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f\u2028\u2029]+$", max_length=8_192)]
_Key = Annotated[str, StringConstraints(pattern="^[0-9a-f]{16}$")]
_EntryId = Annotated[str, StringConstraints(pattern="^[0-9a-f]{22}$")]
_Versions = Annotated[tuple[_EntryId, ...], Field(max_length=200)]
# An export has only the newest conflict records, so that an import can refuse to take more.
_MAX_CONFLICTS = 10_000


class Repeat(NamedTuple):
    """A save that taught entries again without changing their lines. Its last five fields are its `SaveRecord`'s."""

    revision: str
    made_commit: bool  # or else it changed no file, and came after that revision
    at: Annotated[float, Field(ge=0)]
    session: Annotated[str, StringConstraints(pattern=r"^\w{1,100}$")] | None
    source: _Source | None
    seconded: tuple[_Key, ...]
    repeated: tuple[_EntryId, ...]


class BesideGit(BaseModel):
    format: Literal[1]
    by_revision: dict[str, _Source] = {}  # the source link of each commit that added entries without a stamp
    repeats: list[Repeat] = []
    # By revision, these two fields of the commit's `SaveRecord`.
    absorbed: dict[str, dict[_EntryId, _EntryId]] = {}
    replaced: dict[str, dict[_EntryId, _Key]] = {}
    # Each with the revision that it is filed under.
    conflicts: list[tuple[str, Relation, _Versions]] = Field([], max_length=_MAX_CONFLICTS)

    @property
    def sources(self) -> set[str]:
        return {*self.by_revision.values(), *(repeat.source for repeat in self.repeats if repeat.source)}

    def without(self, sources: set[str]) -> "BesideGit":
        """Return a copy that names none of these sources."""
        by_revision = {revision: source for revision, source in self.by_revision.items() if source not in sources}
        repeats = [one._replace(source=None) if one.source in sources else one for one in self.repeats]
        return self.model_copy(update={"by_revision": by_revision, "repeats": repeats})


def encode(drive: OpenDrive) -> bytes | None:
    """Return the blob's JSON, or None if the drive has nothing to put in it."""
    if not (records := list(filter(_is_exported, drive.save_records))):
        return None
    beside, mainline = BesideGit(format=1), drive.repository.mainline()
    for record in records:
        revision = mainline[record.serial]
        if record.taught and record.source:
            beside.by_revision[revision] = record.source
        if record.seconded or record.repeated:
            taught = record.at, record.session, record.source, tuple(record.seconded), record.repeated
            beside.repeats.append(Repeat(revision, record.parent != revision, *taught))
        for exported, own in ((beside.absorbed, record.absorbed), (beside.replaced, record.replaced)):
            if own and record.parent != revision:
                exported[revision] = own
        beside.conflicts += [(revision, conflict.kind, conflict.entries) for conflict in record.conflicts]
    del beside.conflicts[:-_MAX_CONFLICTS]
    return beside.model_dump_json().encode()


def _is_exported(record: SaveRecord) -> bool:
    about_teachers = (record.taught and record.source) or record.seconded or record.repeated
    return bool(about_teachers or record.absorbed or record.replaced or record.conflicts)


def decode(data: bytes) -> BesideGit:
    """Return what an export's blob holds, which is nothing if the data is not valid."""
    try:
        return BesideGit.model_validate_json(data)
    except ValidationError:
        return BesideGit(format=1)
