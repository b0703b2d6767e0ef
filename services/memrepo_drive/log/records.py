"""What a drive stores: the records of its log, and the segments and the fronts of its snapshot.

Each is a four-byte length, a JSON head of that length with the format version, and raw bytes.
"""

import struct
import zlib
from typing import Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field

from memrepo_contracts.events import StoredEvent
from memrepo_drive.git.objects import Delta, Kind, Whole
from memrepo_drive.git.pack_writer import Pack
from memrepo_notes.diff.history_index import SaveRecord
from memrepo_notes.remarks import Remark


class Receipt(NamedTuple):
    """That an operation was applied, whether it changed anything or not."""

    operation: str
    fingerprint: str  # of the request, to notice a key that is used for another
    expires: int
    revision: str
    unchanged_at: float | None = None  # when it was found to change nothing; otherwise the revision is its commit
    remarks: tuple[Remark, ...] = ()


class Ledger(BaseModel):
    """What a drive knows beside its git objects."""

    format: Literal[1]
    # A factory, since pydantic makes a deep copy of any other default, for every save.
    receipts: list[Receipt] = Field(default_factory=list)
    trails: list[SaveRecord] = Field(default_factory=list)


class TipCache(BaseModel):
    name: str
    has_all_files: bool  # or else MEMORY.md alone
    has_trails: bool


class Snapshot(BaseModel):
    covers: int  # the sequence of the last record that the segments make needless
    segments: list[str]
    fronts: list[TipCache] = Field(default_factory=list)  # the smallest first


class Record(Ledger):
    previous: int  # the sequence of the drive's record before this one, or 0
    earlier: list[int] = Field(default_factory=list)  # how far before that the next few are; only a hint
    tip: str
    happenings: list[StoredEvent] = Field(default_factory=list)  # an event for each commit, with its save's trace
    snapshot: Snapshot | None = None
    reference: str | None = None  # the object that holds this record, if it is too large for a message
    # Id, kind, size, base, head, cut and tail of each piece that follows the head.
    pieces: list[tuple[str, Kind, int, str | None, int, int, int]] = Field(default_factory=list)


class _SegmentHead(Ledger):
    pack_bytes: int


class _FrontHead(Ledger):
    objects: list[tuple[str, Kind, int]]  # the id, kind and size of each; one zlib stream of them all follows


Head = TypeVar("Head", bound=Ledger)


def encode_record(record: Record, pieces: dict[bytes, Delta]) -> bytes:
    record.pieces = [
        (
            oid.hex(),
            piece.kind,
            len(piece.data),
            piece.base.hex() if piece.base else None,
            piece.head,
            piece.cut,
            piece.tail,
        )
        for oid, piece in pieces.items()
    ]
    return _frame(record, *(piece.data for piece in pieces.values()))


def decode_record(data: bytes) -> tuple[Record, dict[bytes, Delta]]:
    record, at = _head(Record, data)
    pieces = {}
    for oid, kind, size, base, head, cut, tail in record.pieces:
        pieces[bytes.fromhex(oid)] = Delta(
            kind, data[at : at + size], bytes.fromhex(base) if base else None, head, cut, tail
        )
        at += size
    if at != len(data):
        raise ValueError("the record's length is not that of its pieces")
    return record, pieces


def encode_segment(ledger: Ledger, pack: Pack) -> bytes:
    return _frame(
        _SegmentHead(format=1, receipts=ledger.receipts, trails=ledger.trails, pack_bytes=len(pack.data)), *pack
    )


def decode_segment(data: bytes) -> tuple[Ledger, Pack]:
    head, at = _head(_SegmentHead, data)
    return head, Pack(data[at : at + head.pack_bytes], data[at + head.pack_bytes :])


def encode_front(trails: list[SaveRecord], objects: Whole) -> bytes:
    listed = [(oid.hex(), kind, len(data)) for oid, (kind, data) in objects.items()]
    body = zlib.compress(b"".join(data for _, data in objects.values()), 3)
    return _frame(_FrontHead(format=1, trails=trails, objects=listed), body)


def decode_front(data: bytes) -> tuple[Ledger, Whole]:
    head, end = _head(_FrontHead, data)
    body, at, objects = zlib.decompress(data[end:], bufsize=sum(size for *_, size in head.objects)), 0, {}
    for oid, kind, size in head.objects:
        objects[bytes.fromhex(oid)] = kind, body[at : at + size]
        at += size
    return head, objects


def _frame(head: Ledger, *parts: bytes) -> bytes:
    encoded = head.model_dump_json(exclude_defaults=True).encode()
    return b"".join((struct.pack(">I", len(encoded)), encoded, *parts))


def _head(model: type[Head], data: bytes) -> tuple[Head, int]:
    end = 4 + int.from_bytes(data[:4], "big")
    return model.model_validate_json(data[4:end]), end
