"""One drive's index. It is in memory alone, and goes with its drive: at an eviction, a restart or an erasure.

It catches up with the files when it is asked, by the lines that changed, so saves pay nothing for it. Each distinct
text has a row, with its terms and its vector. A search ranks only the rows of the revision that it is given, so it can
never answer with an entry that is gone.
"""

import asyncio
import posixpath
from bisect import bisect_right
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from memrepo_drive.search import terms
from memrepo_drive.search.arrays import Ints
from memrepo_drive.search.lines import Line, lines_of
from memrepo_drive.search.postings import Postings
from memrepo_drive.search.ranking import Meaning, Space, rank
from memrepo_drive.search.vectors import Vectors
from memrepo_notes.files import MEMORY, File, Files, is_markdown

# Rough bytes of memory, beside the arrays and the texts.
_PER_INDEX, _PER_FILE, _PER_ROW, _PER_LINE = 6_000, 500, 150, 220
_SPARE_ROWS = 256

Found = tuple[str, Line, float]  # with its path and its score


class _Part(NamedTuple):
    file: File
    lines: list[Line]
    rows: Ints  # two for each line: that of its text, and that of its path and heading


class View:
    """The lines of one revision, in the order of their files."""

    def __init__(self, tree: bytes, parts: dict[str, _Part]) -> None:
        self.tree, self.parts = tree, parts
        self.rows, self.contexts = np.concatenate([part.rows for part in parts.values()]).T.copy()
        self.space: Space | None = None
        self._paths = list(parts)
        self._starts = list(accumulate((len(part.lines) for part in parts.values()), initial=0))

    def line(self, position: int) -> tuple[str, Line]:
        at = bisect_right(self._starts, position) - 1
        return self._paths[at], self.parts[self._paths[at]].lines[position - self._starts[at]]


class Index:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()  # held around every use but `close` and `memory_bytes`
        self.vectors = Vectors()
        self._postings = Postings()
        self._texts: list[str] = []
        self._row_of: dict[str, int] = {}
        self._views: dict[bool, View] = {}  # the tip's under True, and the older revision that was last asked for
        self._bytes = _PER_INDEX

    @property
    def memory_bytes(self) -> int:
        return self._bytes + self.vectors.memory_bytes

    def view(self, tree: bytes, files: Files, *, is_tip: bool) -> View:
        before = self._views.get(is_tip) or self._views.get(not is_tip)
        if before and before.tree == tree:
            return before
        known, added = before.parts if before else {}, dict[str, int]()
        parts = {
            path: known[path]
            if path in known and known[path].file.id == files[path].id
            else self._part(path, files[path], added)
            # Notes first, since only so many rows get a vector.
            for path in sorted(files, key=lambda path: (path != MEMORY, not is_markdown(path), path))
        }
        if added:
            self._postings.add(added)
            self._texts += added
            self._row_of |= added
        self._views[is_tip] = View(tree, parts)
        self._drop_unused()
        self._weigh()
        return self._views[is_tip]

    def ask_for_vectors(self, view: View) -> None:
        self.vectors.ask_for(view.rows, self._texts)

    def search(self, view: View, query: str, meaning: Meaning | None, limit: int) -> list[Found]:
        vectors = self.vectors
        vectors.collect(self._row_of)
        if not len(view.rows):
            return []
        if meaning and not (view.space and view.space.version == vectors.version) and vectors.has(view.rows).any():
            view.space = Space(vectors, view.rows)
        words = self._postings.match(terms.of_query(query), view.rows, view.contexts)
        return [(*view.line(position), score) for position, score in rank(words, meaning, view.space, limit)]

    def close(self) -> None:
        self.vectors.backlog.is_closed = True

    def _part(self, path: str, file: File, added: dict[str, int]) -> _Part:
        def row(text: str) -> int:
            known = self._row_of.get(text)
            return added.setdefault(text, len(self._texts) + len(added)) if known is None else known

        lines = list(lines_of(path, file))
        name = "" if path == MEMORY else posixpath.splitext(path)[0]
        contexts = {title: row(f"{name} {title or ''}") for title in dict.fromkeys(line.section for line in lines)}
        rows = np.empty((len(lines), 2), np.int32)
        rows[:, 0], rows[:, 1] = [row(line.text) for line in lines], [contexts[line.section] for line in lines]
        return _Part(file, lines, rows)

    def _drop_unused(self) -> None:
        kept = np.zeros(len(self._texts), np.bool_)
        for view in self._views.values():
            kept[view.rows] = kept[view.contexts] = True
        if len(kept) <= np.count_nonzero(kept) * 1.25 + _SPARE_ROWS:
            return
        new_rows = kept.cumsum(dtype=np.int32) - 1
        self._postings.keep(kept, new_rows)
        self.vectors.keep(kept)
        self._texts = list(compress(self._texts, kept))
        self._row_of = {text: row for row, text in enumerate(self._texts)}
        for is_tip, view in self._views.items():
            parts = {path: part._replace(rows=new_rows[part.rows]) for path, part in view.parts.items()}
            self._views[is_tip] = View(view.tree, parts)

    def _weigh(self) -> None:
        views = sum(len(view.rows) * _PER_LINE + len(view.parts) * _PER_FILE for view in self._views.values())
        texts = len(self._texts) * _PER_ROW + sum(map(len, self._texts))
        self._bytes = _PER_INDEX + views + texts + self._postings.memory_bytes
