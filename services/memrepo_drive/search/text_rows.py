"""Numbers the distinct texts of a drive's search index. It keeps their hashes, and not the texts."""

from collections.abc import Sequence

import numpy as np

from memrepo_drive.search.arrays import Flags, Hashes, Ints
from memrepo_drive.search.vector_format import hash_of


class TextRows:
    """Gives each distinct text a row, counting from 0. Rows that were added can be found after `finish`."""

    def __init__(self) -> None:
        self.hashes: Hashes = np.empty(0, np.uint64)  # by row; replaced and never changed, so any thread may read it
        self._order: Ints = np.empty(0, np.int32)  # the rows, sorted by hash
        self._sorted = self.hashes
        self._added: dict[int, int] = {}

    def __len__(self) -> int:
        return len(self.hashes) + len(self._added)

    @property
    def memory_bytes(self) -> int:
        return 2 * self.hashes.nbytes + self._order.nbytes

    def find(self, hashes: Hashes) -> Ints:
        """Return the row of each hash, or -1 for one that has none."""
        if not len(self._sorted):
            return np.full(len(hashes), -1, np.int32)
        at = np.searchsorted(self._sorted, hashes).clip(max=len(self._sorted) - 1)
        return np.where(self._sorted[at] == hashes, self._order[at], np.int32(-1))

    def add(self, texts: Sequence[str]) -> tuple[Ints, list[str]]:
        """Return the row of each text, and the texts that got a new row, in the order of their rows."""
        hashes = [hash_of(text) for text in texts]
        rows, new = self.find(np.array(hashes, np.uint64)), []
        for at in np.flatnonzero(rows < 0).tolist():
            if hashes[at] not in self._added:
                self._added[hashes[at]] = len(self)
                new.append(texts[at])
            rows[at] = self._added[hashes[at]]
        return rows, new

    def finish(self) -> None:
        if self._added:
            self._use(np.concatenate([self.hashes, np.fromiter(self._added, np.uint64)]))

    def keep(self, kept: Flags) -> None:
        """Drop the rows that are not flagged in `kept`, and renumber the others."""
        self._use(self.hashes[kept])

    def _use(self, hashes: Hashes) -> None:
        self.hashes, self._added = hashes, {}
        self._order = np.argsort(hashes).astype(np.int32)
        self._sorted = hashes[self._order]
