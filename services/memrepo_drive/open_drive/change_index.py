"""Indexes a drive's commits by the entries and paths that they changed, so that a page need not walk the history.

It lives only in memory and holds only hashes. `history/change_lookup.py` brings it up to date when it is needed, so a
save pays nothing for it.
"""

from array import array
from collections.abc import Collection, Iterable

import numpy as np

from memrepo_contracts.drive import Provenance

_MAX_KNOWN, _PER_KNOWN = 2_000, 900


class ChangeIndex:
    def __init__(self) -> None:
        self.commits = 1  # how many are indexed. The initial commit is no change.
        self._names = array("q")
        self._serials = array("i")
        self._known: dict[str, tuple[int, Provenance]] = {}  # by entry key, with the hash of the entry's stamp

    @property
    def memory_bytes(self) -> int:
        return 12 * len(self._names) + _PER_KNOWN * len(self._known)

    def add(self, keys: Collection[str], paths: Iterable[str]) -> None:
        """Index the next commit."""
        names = [*map(hash, keys), *(hash(("path", path)) for path in paths)]
        self._names.extend(names)
        self._serials.extend([self.commits] * len(names))
        self.commits += 1
        for key in keys:
            self._known.pop(key, None)

    def of_entry(self, key: str) -> list[int]:
        """Return the serials of the commits that changed an entry with this key, oldest first."""
        return self._find(hash(key))

    def of_path(self, path: str) -> list[int]:
        """Return the serials of the commits that changed the file at this path, oldest first."""
        return self._find(hash(("path", path)))

    def known(self, key: str, stamp: int) -> Provenance | None:
        """Return the provenance that was last kept for an entry, unless a commit has changed the entry since."""
        kept_for, provenance = self._known.get(key, (None, None))
        return provenance if kept_for == stamp else None

    def keep(self, key: str, stamp: int, provenance: Provenance) -> None:
        if len(self._known) >= _MAX_KNOWN:
            del self._known[next(iter(self._known))]
        self._known[key] = stamp, provenance

    def _find(self, name: int) -> list[int]:
        return [self._serials[at] for at in np.flatnonzero(np.asarray(self._names) == name)]
