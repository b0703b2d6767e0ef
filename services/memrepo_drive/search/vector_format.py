"""Defines how search vectors are stored: a format version, the number of dimensions, and then one row for each text.

A row is the text's 64-bit hash and its vector, at one byte for each dimension. A text that the model cannot read has a
vector of zeros, so that it is not tried again.
"""

import struct
from collections.abc import Sequence
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.void]  # with the fields "hash" and "vector"

_FORMAT = 1
_HEAD = struct.Struct(">BI")


def hash_of(text: str) -> int:
    """Return the hash under which a text's vector is stored. It must not change within a format."""
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def rows_of(vectors: Sequence[tuple[int, bytes]]) -> Rows:
    """Return (hash, vector) pairs as rows. There must be at least one."""
    return np.frombuffer(b"".join(key.to_bytes(8, "little") + data for key, data in vectors), _row(len(vectors[0][1])))


def encode(rows: Rows) -> bytes:
    return _HEAD.pack(_FORMAT, rows["vector"].shape[1]) + rows.tobytes()


def decode(data: bytes, dimensions: int) -> Rows:
    """Return the stored rows. Raise `ValueError` if they are of another format or size."""
    if not data.startswith(_HEAD.pack(_FORMAT, dimensions)):
        raise ValueError("the stored vectors are of another format or size")
    return np.frombuffer(data, _row(dimensions), offset=_HEAD.size)


def _row(dimensions: int) -> np.dtype[np.void]:
    return np.dtype([("hash", "<u8"), ("vector", np.int8, (dimensions,))])
