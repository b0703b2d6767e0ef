"""Writes git's pack and index formats (gitformat-pack, versions 2), keeping the log's splices as git deltas."""

import struct
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import file_digest, sha1
from itertools import accumulate
from pathlib import Path
from typing import IO

from memrepo_drive.git.objects import TYPE_NUMBERS, Delta, Objects

_REF_DELTA = 7
# Reading an object applies every delta below it.
_MAX_DEPTH = 100
_MAX_COPY = 0xFFFFFF
_MAX_INSERT = 0x7F
_LARGE_OFFSET = 1 << 31


class PackWriter:
    """Writes objects into a self-contained pack as they come, and holds none of them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self.rows: dict[bytes, tuple[int, int, int]] = {}  # each object's checksum, offset and depth

    def add(self, oid: bytes, delta: Delta, read: Callable[[], bytes]) -> None:
        """Write an object, unless the pack has it. `read` returns it whole, in case the delta cannot be used."""
        if oid in self.rows:
            return
        if delta.base in self.rows and self.rows[delta.base][2] < _MAX_DEPTH:
            depth, encoded = self.rows[delta.base][2] + 1, _delta(delta)
            entry = _header(_REF_DELTA, len(encoded)) + delta.base + zlib.compress(encoded, 1)
        else:
            depth, data = 0, read()
            entry = _header(TYPE_NUMBERS[delta.kind], len(data)) + zlib.compress(data, 1)
        self.rows[oid] = zlib.crc32(entry), self._file.tell(), depth
        self._file.write(entry)

    def add_recent(self, objects: Objects) -> None:
        """Write the objects that a store has in memory."""
        for oid, delta in objects.recent.items():
            self.add(oid, delta, partial(objects.read, oid))


@contextmanager
def writing_pack(files: Sequence[Path]) -> Iterator[PackWriter]:
    """Yield a writer, and then finish its pack and its index at these two paths."""
    with files[0].open("w+b") as file:
        file.write(b"PACK" + struct.pack(">II", 2, 0))
        yield (writer := PackWriter(file))
        file.seek(8)
        file.write(struct.pack(">I", len(writer.rows)))
        file.seek(0)
        file.write(checksum := file_digest(file, partial(sha1, usedforsecurity=False)).digest())
    files[1].write_bytes(_index(writer.rows, checksum))


def pack_recent(objects: Objects, files: Sequence[Path]) -> None:
    """Write a pack of the objects that are in memory, and its index."""
    with writing_pack(files) as pack:
        pack.add_recent(objects)


def ids_in(index: bytes) -> list[bytes]:
    """Return the object ids that a pack index lists."""
    start = 8 + 256 * 4
    (count,) = struct.unpack_from(">I", index, start - 4)
    return [index[at : at + 20] for at in range(start, start + 20 * count, 20)]


def _index(rows: dict[bytes, tuple[int, int, int]], pack_checksum: bytes) -> bytes:
    ids, first_bytes, offsets, large = sorted(rows), [0] * 256, [], list[int]()
    for oid in ids:
        first_bytes[oid[0]] += 1
        if (offset := rows[oid][1]) >= _LARGE_OFFSET:
            large.append(offset)
            offset = _LARGE_OFFSET | len(large) - 1
        offsets.append(offset)
    tables = (
        b"\xfftOc" + struct.pack(">I256I", 2, *accumulate(first_bytes)),
        b"".join(ids),
        struct.pack(f">{len(ids)}I", *(rows[oid][0] for oid in ids)),
        struct.pack(f">{len(ids)}I{len(large)}Q", *offsets, *large),
        pack_checksum,
    )
    return (index := b"".join(tables)) + sha1(index, usedforsecurity=False).digest()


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
