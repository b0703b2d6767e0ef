"""Defines the stored formats of a drive: log records, and the segments and tip caches of a snapshot.

Each is a four-byte length, a JSON head of that length with the format version, and raw bytes. Where a field has an
alias, the alias is its stored name and must not change.
"""

import base64
import shutil
import struct
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from memrepo_contracts.events import StoredEvent
from memrepo_drive.git import Delta, Kind, WholeObjects
from memrepo_notes.diff import SaveRecord
from memrepo_notes.remarks import Remark


class Receipt(NamedTuple):
    """Records that an operation was applied, even if it changed nothing, so that a retry is not applied again."""

    operation: str
    fingerprint: str  # a hash of the request, to detect an idempotency key that is reused for another
    expires: int
    revision: str
    unchanged_at: float | None = None  # when it was found to change nothing; otherwise the revision is its commit
    remarks: tuple[Remark, ...] = ()
    key: int = 0  # for the latest erasure, the id of the key that seals the new history


class Ledger(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """What a drive stores beside its git objects."""

    format: Literal[1]
    # A factory, since pydantic makes a deep copy of any other default, for every save.
    receipts: list[Receipt] = Field(default_factory=list)
    save_records: list[SaveRecord] = Field(default_factory=list, alias="trails")


class TipCache(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Describes a blob with a copy of the tip's objects. See `snapshots/tip_cache.py`."""

    name: str
    has_all_files: bool  # or else MEMORY.md alone
    has_save_records: bool = Field(alias="has_trails")
    lists_omitted: bool = False  # it says what it leaves out, so a drive that was loaded from it can be written to


class Snapshot(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """Names the blobs that replace the log up to some record."""

    covers: int  # the sequence of the last record that the segments replace
    segments: list[str]
    tip_caches: list[TipCache] = Field(default_factory=list, alias="fronts")  # the smallest first
    # The memory of the drive's files and of its save records, so that a load can wait for room. 0 if it is not known.
    file_bytes: int = 0
    ledger_bytes: int = 0


class Record(Ledger):
    """One append to a drive's log: the commits of a group of saves, or the naming of a snapshot."""

    previous: int  # the sequence of the drive's record before this one, or 0
    earlier: list[int] = Field(default_factory=list)  # distances from `previous` to older records, to prefetch them
    tip: str
    events: list[StoredEvent] = Field(default_factory=list, alias="happenings")  # one for each commit
    snapshot: Snapshot | None = None
    reference: str | None = None  # the blob that holds this record, if it is too large for a message
    # The id, kind, size, base, head, cut and tail of each delta whose data follows the JSON.
    deltas: list[tuple[str, Kind, int, str | None, int, int, int]] = Field(default_factory=list, alias="pieces")


class _SegmentHead(Ledger):
    pack_bytes: int


class _TipCacheHead(Ledger):
    objects: list[tuple[str, Kind, int]]  # the id, kind and size of each; one zlib stream of them all follows
    omitted: str = ""  # in base64; see `open_drive/omitted.py`


_PART_BYTES = 1 << 20

Head = TypeVar("Head", bound=Ledger)


def encode_record(record: Record, deltas: dict[bytes, Delta]) -> bytes:
    record.deltas = [
        (
            oid.hex(),
            delta.kind,
            len(delta.data),
            delta.base.hex() if delta.base else None,
            delta.head,
            delta.cut,
            delta.tail,
        )
        for oid, delta in deltas.items()
    ]
    return _frame(record, *(delta.data for delta in deltas.values()))


def decode_record(data: bytes) -> tuple[Record, dict[bytes, Delta]]:
    record, at = _head(Record, data)
    deltas = {}
    for oid, kind, size, base, head, cut, tail in record.deltas:
        deltas[bytes.fromhex(oid)] = Delta(
            kind, data[at : at + size], bytes.fromhex(base) if base else None, head, cut, tail
        )
        at += size
    if at != len(data):
        raise ValueError("the record's length does not match the sizes of its deltas")
    return record, deltas


def segment_head(ledger: Ledger, pack_bytes: int) -> bytes:
    """Return the start of a segment. A git pack of this size follows it, and then the pack's index."""
    return _frame(
        _SegmentHead(format=1, receipts=ledger.receipts, save_records=ledger.save_records, pack_bytes=pack_bytes)
    )


def write_segment(into: IO[bytes], ledger: Ledger, files: Sequence[Path]) -> None:
    """Write the segment of a ledger, and of the pack and index at these paths."""
    into.write(segment_head(ledger, files[0].stat().st_size))
    for path in files:
        with path.open("rb") as file:
            shutil.copyfileobj(file, into)


def read_segment(segment: IO[bytes], files: Sequence[Path]) -> Ledger:
    """Return a segment's ledger, and write its pack and index to these paths."""
    segment.seek(0)
    head = _SegmentHead.model_validate_json(segment.read(int.from_bytes(segment.read(4))))
    with files[0].open("wb") as pack:
        for left in range(head.pack_bytes, 0, -_PART_BYTES):
            pack.write(segment.read(min(left, _PART_BYTES)))
    files[1].write_bytes(segment.read())
    return head


def encode_tip_cache(save_records: list[SaveRecord], objects: WholeObjects, omitted: bytes = b"") -> bytes:
    listed = [(oid.hex(), kind, len(data)) for oid, (kind, data) in objects.items()]
    head = _TipCacheHead(
        format=1, save_records=save_records, objects=listed, omitted=base64.b64encode(omitted).decode()
    )
    stream = zlib.compressobj(3)
    return _frame(head, *[stream.compress(data) for _, data in objects.values()], stream.flush())


def decode_tip_cache(data: bytes) -> tuple[Ledger, WholeObjects, bytes]:
    """Return a tip cache's save records, its objects, and its list of what it leaves out."""
    head, end = _head(_TipCacheHead, data)
    body = zlib.decompress(memoryview(data)[end:], bufsize=sum(size for *_, size in head.objects))
    at, objects = 0, {}
    for oid, kind, size in head.objects:
        objects[bytes.fromhex(oid)] = kind, body[at : at + size]
        at += size
    return head, objects, base64.b64decode(head.omitted)


def _frame(head: Ledger, *parts: bytes) -> bytes:
    encoded = head.model_dump_json(exclude_defaults=True).encode()
    return b"".join((struct.pack(">I", len(encoded)), encoded, *parts))


def _head(model: type[Head], data: bytes) -> tuple[Head, int]:
    end = 4 + int.from_bytes(data[:4], "big")
    return model.model_validate_json(data[4:end]), end
