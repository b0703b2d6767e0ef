"""Measures an untrusted pack before git is given it, because a few bytes can unpack to any size."""

import os
import struct
import zlib
from typing import IO, NamedTuple

from memrepo_contracts.problems import Problem

_OFFSET_DELTA, _REF_DELTA = 6, 7
_CHUNK = 4 << 10
_MAX_HEADER = 32
# What an object costs beside its bytes, so that a million empty ones are too large as well.
_PER_OBJECT = 256
# However large `max_inflated` is, a pack has at most this many times the objects that `limit` has room for.
_MANY = 4
# git may resend, as deltas, versions that the drive already has. The new objects alone are counted later.
_RESENT = 16


class PackSize(NamedTuple):
    objects: int
    inflated: int  # in bytes, with each delta counted as a delta


def check_size(pack: IO[bytes], limit: int, max_ratio: int = _RESENT, max_inflated: int = 0) -> PackSize:
    """Measure the pack that starts at the file's position, or raise `Problem` if it is malformed or too large.

    The pack may inflate to `limit` bytes, or to `max_inflated` if that is more. With every delta applied, one object
    may have `limit` bytes, and all together `max_ratio` times that. The file's position is left where it was.
    """
    begin, max_inflated = pack.tell(), max(limit, max_inflated)
    try:
        sign, version, count = struct.unpack(">4sII", pack.read(12))
        if sign != b"PACK" or version not in (2, 3):
            raise ValueError
        total = work = 0
        for number in range(count):
            at = pack.tell()
            kind, size, length = _header(pack.read(_MAX_HEADER), 0)
            check_total(size, limit)
            check_total(total := total + size + _PER_OBJECT, max_inflated)
            pack.seek(at + length)
            start = _inflate(pack, size)
            if kind in (_OFFSET_DELTA, _REF_DELTA):
                # A delta opens with the size of its base, and then that of its result.
                size = max(size, _number(start, _number(start, 0)[1])[0])
            work += size
            check_total(max(size, work // max_ratio, number * _PER_OBJECT // _MANY), limit)
    except (ValueError, IndexError, struct.error, zlib.error) as error:
        raise Problem("invalid", "The push is not a whole git pack. Push again.") from error
    pack.seek(begin)
    return PackSize(count, total)


def check_total(size: int, limit: int) -> None:
    if size > limit:
        raise Problem("too_large", f"The push is over {limit:,} bytes unpacked. Push fewer commits at a time.")


def _header(pack: bytes, at: int) -> tuple[int, int, int]:
    """Return the type and size of the object at an offset, and the offset of its data."""
    first = pack[at]
    kind = first >> 4 & 7
    rest, at = _number(pack, at + 1) if first & 0x80 else (0, at + 1)
    if kind == _OFFSET_DELTA:
        at = _number(pack, at)[1]
    return kind, rest << 4 | first & 0x0F, at + (20 if kind == _REF_DELTA else 0)


def _number(data: bytes, at: int) -> tuple[int, int]:
    """Return the variable-length integer at an offset, and the offset after it."""
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if not data[at - 1] & 0x80:
            return value, at
    raise ValueError


def _inflate(pack: IO[bytes], size: int) -> bytes:
    """Read to the end of an object, and return its first bytes."""
    stream, start = zlib.decompressobj(), b""
    while not stream.eof:
        chunk = pack.read(_CHUNK)
        data = stream.decompress(chunk, size + 1)
        size -= len(data)
        if not chunk or size < 0:
            raise ValueError
        start += data[: 20 - len(start)]
    pack.seek(-len(stream.unused_data), os.SEEK_CUR)
    return start
