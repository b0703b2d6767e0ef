"""Stores the vectors of a drive's texts by row, at one byte for each dimension."""

import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from memrepo_drive.search.arrays import Flags, Floats, Ints

if TYPE_CHECKING:
    from memrepo_drive.search.encoder import Encoder

# Later rows get no vector, and are found by their words.
MAX_ROWS = 100_000
_CHUNK = 1_024
_PER_WAITING = 600
_NEW, _ASKED, _DONE = range(3)


class EmbeddingQueue:
    """The texts that wait to be embedded. Any thread may work on the queue, without the index's lock."""

    def __init__(self) -> None:
        self.texts: deque[str] = deque()
        self.done: deque[tuple[str, bytes]] = deque()
        self.is_closed = False

    def __bool__(self) -> bool:
        return bool(self.texts) and not self.is_closed

    def work(self, encoder: "Encoder", seconds: float) -> None:
        """Embed waiting texts for about this long."""
        deadline = time.monotonic() + seconds
        while not self.is_closed and time.monotonic() < deadline:
            try:
                text, packed = self.texts.popleft(), b""
            except IndexError:
                return
            try:
                if (vector := encoder.encode(text)) is not None:
                    packed = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes()
            finally:
                # Even a text that the model fails on is done, or its drive would be catching up for ever.
                self.done.append((text, packed))


class Vectors:
    def __init__(self) -> None:
        self.backlog = EmbeddingQueue()
        self.version = 0
        self._states = np.empty(0, np.int8)
        self._values = np.empty((0, 0), np.int8)
        self._scales = np.empty(0, np.float32)  # to length 1; 0 for a row without a vector

    @property
    def memory_bytes(self) -> int:
        return self._values.nbytes + (len(self.backlog.texts) + len(self.backlog.done)) * _PER_WAITING

    def ask_for(self, rows: Ints, texts: Sequence[str]) -> None:
        """Queue the rows that have not been queued or embedded before."""
        rows = rows[rows < MAX_ROWS]
        if more := min(len(texts), MAX_ROWS) - len(self._states):
            self._states = np.pad(self._states, (0, more))
        if len(new := rows[self._states[rows] == _NEW]):
            self._states[new] = _ASKED
            self.backlog.texts.extend(texts[row] for row in dict.fromkeys(new.tolist()))

    def collect(self, row_of: Mapping[str, int]) -> None:
        """Store the vectors that the queue has finished."""
        for _ in range(len(self.backlog.done)):
            text, packed = self.backlog.done.popleft()
            row = row_of.get(text, MAX_ROWS)
            if row >= len(self._states):
                continue
            self._states[row] = _DONE
            if packed:
                if row >= len(self._values):
                    more = len(self._states) - len(self._values)
                    self._values = np.pad(self._values, ((0, more), (0, len(packed) - self._values.shape[1])))
                    self._scales = np.pad(self._scales, (0, more))
                self._values[row] = np.frombuffer(packed, np.int8)
                self._scales[row] = 1 / np.linalg.norm(self._values[row])
                self.version += 1

    def awaited(self, rows: Ints) -> bool:
        """Return whether any of the rows still waits for its vector."""
        return bool((self._states[rows[rows < len(self._states)]] == _ASKED).any())

    def keep(self, kept: Flags) -> None:
        """Drop the rows that are not flagged in `kept`, and empty the queue."""
        self.backlog.texts.clear()
        self._states = self._states[kept[: len(self._states)]]
        self._states[self._states == _ASKED] = _NEW
        stays = kept[: len(self._values)]
        self._values, self._scales = self._values[stays], self._scales[stays]

    def has(self, rows: Ints) -> Flags:
        return _at(self._scales, rows) > 0

    def times(self, vector: Floats, rows: Ints) -> Floats:
        """Return each row's dot product with the vector, or 0 for a row that has no vector."""
        products = np.concatenate([chunk @ vector for _, chunk in self._chunks()])
        return _at(products * self._scales, rows)

    def mean(self, rows: Ints) -> Floats:
        """Return the mean vector of those rows that have one."""
        rows = rows[self.has(rows)]
        weights = (np.bincount(rows, minlength=len(self._scales)) * self._scales / len(rows)).astype(np.float32)
        mean: Floats = np.sum([weights[at : at + _CHUNK] @ chunk for at, chunk in self._chunks()], axis=0)
        return mean

    def of(self, rows: Ints) -> Floats:
        vectors: Floats = self._values[rows].astype(np.float32) * self._scales[rows, None]
        return vectors

    def _chunks(self) -> Iterator[tuple[int, Floats]]:
        for at in range(0, len(self._values), _CHUNK):
            yield at, self._values[at : at + _CHUNK].astype(np.float32)


def _at(values: Floats, rows: Ints) -> Floats:
    """Return the values at these rows, with 0 for a row beyond the end."""
    return np.append(values, np.float32(0)).take(rows, mode="clip")
