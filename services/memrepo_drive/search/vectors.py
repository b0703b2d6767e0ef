"""Holds the vectors of a drive's texts by row, at one byte for each dimension."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from memrepo_drive.search.arrays import Flags, Floats, Ints
from memrepo_drive.search.text_rows import TextRows
from memrepo_drive.search.vector_format import Rows, hash_of, rows_of

if TYPE_CHECKING:
    from memrepo_drive.search.encoder import Encoder

# Later rows get no vector, and are found by their words.
MAX_ROWS = 100_000
# The model is given no more of a text than this.
MAX_CHARS = 2_000
_CHUNK = 1_024
_PER_WAITING = 400
_NEW, _ASKED, _DONE = range(3)


class EmbeddingQueue:
    """The texts that wait to be embedded. Any thread may work on the queue, without the index's lock."""

    def __init__(self) -> None:
        self.texts: deque[tuple[int, str]] = deque()  # each with its hash
        self.done: deque[tuple[int, bytes]] = deque()  # vectors that the index has yet to collect
        self.unstored: deque[tuple[int, bytes]] = deque()  # vectors that have yet to be stored with the drive
        self.on_progress: Callable[[], None] | None = None  # called by the thread that has made vectors
        self.is_closed = False

    def __bool__(self) -> bool:
        return bool(self.texts) and not self.is_closed

    def work(self, encoder: "Encoder", seconds: float) -> None:
        """Embed waiting texts for about this long."""
        deadline = time.monotonic() + seconds
        while not self.is_closed and time.monotonic() < deadline:
            try:
                (key, text), packed = self.texts.popleft(), bytes(encoder.size)
            except IndexError:
                break
            try:
                if (vector := encoder.encode(text)) is not None:
                    packed = np.rint(vector * (127 / np.abs(vector).max())).astype(np.int8).tobytes()
                self.unstored.append((key, packed))
            finally:
                # Even a text that the model fails on is done, or its drive would be catching up for ever.
                self.done.append((key, packed))
        if self.unstored and (on_progress := self.on_progress):
            on_progress()

    def close(self) -> None:
        self.is_closed, self.on_progress = True, None


class Vectors:
    def __init__(self, texts: TextRows) -> None:
        self.backlog = EmbeddingQueue()
        self.version = 0
        self._texts = texts
        self._states = np.empty(0, np.int8)
        self._values = np.empty((0, 0), np.int8)
        self._scales = np.empty(0, np.float32)  # to length 1; 0 for a row without a vector

    @property
    def memory_bytes(self) -> int:
        """The memory of the vectors, or of the texts that wait for them. While a row has both, one counts."""
        return max(self._values.nbytes, (len(self.backlog.texts) + len(self.backlog.done)) * _PER_WAITING)

    def lacking(self, rows: Ints) -> Ints:
        """Return the positions in `rows` of those that should have a vector, and were never queued for one."""
        self._grow()
        at = np.flatnonzero(rows < MAX_ROWS)
        return np.asarray(at[self._states[rows[at]] == _NEW], np.int32)

    def ask_for(self, rows: Ints, texts: Sequence[str]) -> None:
        """Queue lacking rows for embedding. `texts` has the text of each."""
        self._grow()
        for row, text in zip(rows.tolist(), texts, strict=True):
            if self._states[row] == _NEW:
                self._states[row] = _ASKED
                self.backlog.texts.append((hash_of(text), text[:MAX_CHARS]))

    def collect(self) -> None:
        """Take the vectors that the queue has finished."""
        if done := [self.backlog.done.popleft() for _ in range(len(self.backlog.done))]:
            self.add(rows_of(done))

    def add(self, given: Rows) -> None:
        """Take those of the vectors whose texts have a row."""
        self._grow()
        rows = self._texts.find(given["hash"])
        is_wanted = (rows >= 0) & (rows < MAX_ROWS)
        if not is_wanted.any():
            return
        rows, values = rows[is_wanted], given["vector"][is_wanted]
        if more := len(self._states) - len(self._values):
            self._values = np.pad(self._values, ((0, more), (0, values.shape[1] - self._values.shape[1])))
            self._scales = np.pad(self._scales, (0, more))
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=np.int32))
        self._states[rows], self._values[rows] = _DONE, values
        self._scales[rows] = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0)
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

    def _grow(self) -> None:
        if more := min(len(self._texts), MAX_ROWS) - len(self._states):
            self._states = np.pad(self._states, (0, more))

    def _chunks(self) -> Iterator[tuple[int, Floats]]:
        for at in range(0, len(self._values), _CHUNK):
            yield at, self._values[at : at + _CHUNK].astype(np.float32)


def _at(values: Floats, rows: Ints) -> Floats:
    """Return the values at these rows, with 0 for a row beyond the end."""
    return np.append(values, np.float32(0)).take(rows, mode="clip")
