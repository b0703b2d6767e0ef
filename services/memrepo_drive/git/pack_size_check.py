"""Measures an untrusted pack before git is given it, because a few bytes can unpack to any size."""

import struct
import zlib

from memrepo_contracts.problems import Problem

_OFFSET_DELTA, _REF_DELTA = 6, 7
_CHUNK = 4 << 10
# What an object costs beside its bytes, so that a million empty ones are too large as well.
_PER_OBJECT = 256
# git may resend, as deltas, versions that the drive already has. The new objects alone are counted later.
_RESENT = 16


def check_size(pack: bytes, limit: int, max_ratio: int = _RESENT) -> int:
    """Return the number of objects in a pack, or raise `Problem` if the pack is malformed or too large.

    The pack may inflate to `limit` bytes, and to `max_ratio` times that with every delta applied.
    """
    try:
        sign, version, count = struct.unpack_from(">4sII", pack)
        if sign != b"PACK" or version not in (2, 3):
            raise ValueError
        at, total, work = 12, 0, 0
        for _ in range(count):
            kind, size, at = _header(pack, at)
            check_total(total + size, limit)
            start, at = _inflate(pack, at, size)
            total += size + _PER_OBJECT
            if kind in (_OFFSET_DELTA, _REF_DELTA):
                # A delta opens with the size of its base, and then that of its result.
                size = max(size, _number(start, _number(start, 0)[1])[0])
            work += size
            check_total(max(total, size, work // max_ratio), limit)
    except (ValueError, IndexError, struct.error, zlib.error) as error:
        raise Problem("invalid", "The push is not a whole git pack. Push again.") from error
    return int(count)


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


def _inflate(pack: bytes, at: int, size: int) -> tuple[bytes, int]:
    """Return the first bytes of an object, and the offset at which the object ends in the pack."""
    stream, start = zlib.decompressobj(), b""
    while not stream.eof:
        chunk = pack[at : at + _CHUNK]
        data = stream.decompress(chunk, size + 1)
        size -= len(data)
        if not chunk or size < 0:
            raise ValueError
        start += data[: 20 - len(start)]
        at += len(chunk) - len(stream.unused_data)
    return start, at
