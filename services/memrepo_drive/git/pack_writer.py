"""Writes git's pack and index formats (gitformat-pack, versions 2), keeping the log's splices as git deltas."""

import struct
import zlib
from collections.abc import Sequence
from hashlib import sha1
from itertools import accumulate
from typing import NamedTuple

from memrepo_drive.git.objects import TYPE_NUMBERS, Delta, Objects

_REF_DELTA = 7
# Reading an object applies every delta below it.
_MAX_DEPTH = 100
_MAX_COPY = 0xFFFFFF
_MAX_INSERT = 0x7F


class Pack(NamedTuple):
    data: bytes
    index_data: bytes


def pack_recent(objects: Objects) -> Pack:
    """Return a self-contained pack of the objects that are in memory."""
    parts = [b"PACK" + struct.pack(">II", 2, len(objects.recent))]
    offset = len(parts[0])
    depths: dict[bytes, int] = {}
    rows = []
    for oid, delta in objects.recent.items():
        if delta.base is not None and depths.get(delta.base, _MAX_DEPTH) < _MAX_DEPTH:
            depths[oid], encoded = depths[delta.base] + 1, _delta(delta)
            entry = _header(_REF_DELTA, len(encoded)) + delta.base + zlib.compress(encoded, 1)
        else:
            depths[oid], data = 0, objects.read(oid)
            entry = _header(TYPE_NUMBERS[delta.kind], len(data)) + zlib.compress(data, 1)
        rows.append((oid, zlib.crc32(entry), offset))
        parts.append(entry)
        offset += len(entry)
    pack = _with_checksum(parts)
    return Pack(pack, _index(sorted(rows), pack[-20:]))


def ids_in(index: bytes) -> list[bytes]:
    """Return the object ids that a pack index lists."""
    start = 8 + 256 * 4
    (count,) = struct.unpack_from(">I", index, start - 4)
    return [index[at : at + 20] for at in range(start, start + 20 * count, 20)]


def _index(rows: list[tuple[bytes, int, int]], pack_checksum: bytes) -> bytes:
    first_bytes = [0] * 256
    for oid, _, _ in rows:
        first_bytes[oid[0]] += 1
    tables = (
        b"\xfftOc" + struct.pack(">I256I", 2, *accumulate(first_bytes)),
        *(oid for oid, _, _ in rows),
        struct.pack(f">{len(rows)}I", *(crc for _, crc, _ in rows)),
        # Signed, so that an offset which would need the table of large offsets fails here.
        struct.pack(f">{len(rows)}i", *(offset for _, _, offset in rows)),
        pack_checksum,
    )
    return _with_checksum(tables)


def _with_checksum(parts: Sequence[bytes]) -> bytes:
    checksum = sha1(usedforsecurity=False)
    for part in parts:
        checksum.update(part)
    return b"".join([*parts, checksum.digest()])


def _header(kind: int, size: int) -> bytes:
    rest = size >> 4
    return bytes([(0x80 if rest else 0) | kind << 4 | size & 0x0F]) + (_number(rest) if rest else b"")


def _number(value: int) -> bytes:
    digits = bytearray()
    while value > 0x7F:
        digits.append(0x80 | value & 0x7F)
        value >>= 7
    return bytes([*digits, value])


def _delta(delta: Delta) -> bytes:
    """Encode a splice as git's copy and insert instructions."""
    parts = [_number(delta.head + delta.cut + delta.tail), _number(delta.head + len(delta.data) + delta.tail)]
    parts += _copies(0, delta.head)
    for at in range(0, len(delta.data), _MAX_INSERT):
        chunk = delta.data[at : at + _MAX_INSERT]
        parts += (bytes([len(chunk)]), chunk)
    parts += _copies(delta.head + delta.cut, delta.tail)
    return b"".join(parts)


def _copies(start: int, size: int) -> list[bytes]:
    return [
        b"\xff" + at.to_bytes(4, "little") + min(_MAX_COPY, start + size - at).to_bytes(3, "little")
        for at in range(start, start + size, _MAX_COPY)
    ]
