"""Measures a pack that a stranger has sent, before git is given it: a few bytes can unpack to any size."""

import struct
import zlib

from memrepo_contracts.problems import Problem

_OFFSET_DELTA, _REF_DELTA = 6, 7
_CHUNK = 4 << 10
# What an object costs beside its bytes, so that a million empty ones are too large as well.
_PER_OBJECT = 256
# git may send again, as deltas, versions that the drive has. What is new is counted when it is known which those are.
_RESENT = 16


def check_size(pack: bytes, limit: int, max_ratio: int = _RESENT) -> int:
    """Returns the number of its objects. With every delta applied, it may have `max_ratio` times the limit."""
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
    first = pack[at]
    kind = first >> 4 & 7
    rest, at = _number(pack, at + 1) if first & 0x80 else (0, at + 1)
    if kind == _OFFSET_DELTA:
        at = _number(pack, at)[1]
    return kind, rest << 4 | first & 0x0F, at + (20 if kind == _REF_DELTA else 0)


def _number(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for shift in range(0, 70, 7):
        value |= (data[at] & 0x7F) << shift
        at += 1
        if not data[at - 1] & 0x80:
            return value, at
    raise ValueError


def _inflate(pack: bytes, at: int, size: int) -> tuple[bytes, int]:
    """The first bytes of an object, and where it ends in the pack."""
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
