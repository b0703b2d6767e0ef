"""One drive's search index. It lives only in memory, and is dropped with the open drive.

The index catches up with the changed lines when it is searched, so saves pay nothing for it. Each distinct text has a
row, with its terms and its vector. A search ranks only the rows of the revision that it is given, so it can never
return an entry that was removed.
"""

import asyncio
import posixpath
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate, compress
from typing import NamedTuple

import numpy as np

from memrepo_drive.search import terms
from memrepo_drive.search.arrays import Flags, Ints
from memrepo_drive.search.bm25 import Postings, Words
from memrepo_drive.search.lines import Line, lines_of
from memrepo_drive.search.ranking import Meaning, Space, rank
from memrepo_drive.search.relevance import relevant
from memrepo_drive.search.vectors import Vectors
from memrepo_notes.files import MEMORY, File, Files, is_markdown
from memrepo_notes.projects import Projects

# Rough bytes of memory, beside the arrays and the texts.
_PER_INDEX, _PER_FILE, _PER_ROW, _PER_LINE = 6_000, 500, 150, 220
_SPARE_ROWS = 256

Found = tuple[str, Line, float]  # with its path and its score


class _IndexedFile(NamedTuple):
    file: File
    lines: list[Line]
    rows: Ints  # two for each line: that of its text, and that of its path and heading
    is_entry: Flags
    described: dict[int, str]  # the files that the lines of its index describe, by position


class RevisionView:
    """The lines of one revision, in the order of their files."""

    def __init__(self, tree: bytes, parts: dict[str, _IndexedFile]) -> None:
        self.tree, self.parts = tree, parts
        self.rows, self.contexts = np.concatenate([part.rows for part in parts.values()]).T.copy()
        self.space: Space | None = None
        self.is_entry = np.concatenate([part.is_entry for part in parts.values()])
        self.projects = Projects({path: part.file for path, part in parts.items()})
        self._paths = list(parts)
        self._starts = list(accumulate((len(part.lines) for part in parts.values()), initial=0))

    def lines_in(self, is_wanted: Callable[[str], bool], is_hidden: Callable[[str], bool]) -> Flags:
        """Flag the lines of the wanted files, but not those of a hidden file or those that describe one."""
        wanted = [is_wanted(path) and not is_hidden(path) for path in self._paths]
        flags = np.repeat(wanted, np.diff(self._starts))
        for start, part in zip(self._starts, self.parts.values(), strict=False):
            for at, path in part.described.items():
                flags[start + at] &= not is_hidden(path)
        return flags

    def line(self, position: int) -> tuple[str, Line]:
        """Return the path and the line at a position."""
        at = bisect_right(self._starts, position) - 1
        return self._paths[at], self.parts[self._paths[at]].lines[position - self._starts[at]]


class Index:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()  # held around every use but `close` and `memory_bytes`
        self.vectors = Vectors()
        self._postings = Postings()
        self._texts: list[str] = []
        self._row_of: dict[str, int] = {}
        # Under True is the tip's view, and under False that of the older revision that was last searched.
        self._views: dict[bool, RevisionView] = {}
        self._bytes = _PER_INDEX

    @property
    def memory_bytes(self) -> int:
        return self._bytes + self.vectors.memory_bytes

    def view(self, tree: bytes, files: Files, *, is_tip: bool) -> RevisionView:
        """Return the view of a revision, indexing the files that changed since the last view."""
        before = self._views.get(is_tip) or self._views.get(not is_tip)
        if before and before.tree == tree:
            return before
        known, added = before.parts if before else {}, dict[str, int]()
        parts = {
            path: known[path]
            if path in known and known[path].file.id == files[path].id
            else self._part(path, files, added)
            # Notes first, since only so many rows get a vector.
            for path in sorted(files, key=lambda path: (path != MEMORY, not is_markdown(path), path))
        }
        if added:
            self._postings.add(added)
            self._texts += added
            self._row_of |= added
        self._views[is_tip] = RevisionView(tree, parts)
        self._drop_unused()
        self._estimate_memory()
        return self._views[is_tip]

    def ask_for_vectors(self, view: RevisionView) -> None:
        """Queue the view's lines that have no vector yet for embedding."""
        self.vectors.ask_for(view.rows, self._texts)

    def search(self, view: RevisionView, query: str, meaning: Meaning | None, among: Flags, limit: int) -> list[Found]:
        """Return the lines flagged in `among` that best match the query."""
        words = self._match(view, terms.of_query(query), meaning, among)
        ranked = rank(words, meaning, view.space, limit, among) if words else []
        return [(*view.line(position), score) for position, score in ranked]

    def recall(self, view: RevisionView, task: str, meaning: Meaning | None, among: Flags, limit: int) -> list[Found]:
        """Return the entries flagged in `among` that bear on a task."""
        asked, among = terms.of_query(task), among & view.is_entry
        words = self._match(view, asked, meaning, among)
        ranked = relevant(words, meaning, view.space, among, len(asked), limit) if words else []
        return [(*view.line(position), score) for position, score in ranked]

    def _match(self, view: RevisionView, asked: list[str], meaning: Meaning | None, among: Flags) -> Words | None:
        """Update the view's vectors, and score its lines by words. Return None if no line is flagged."""
        vectors = self.vectors
        vectors.collect(self._row_of)
        if not among.any():
            return None
        if meaning and not (view.space and view.space.version == vectors.version) and vectors.has(view.rows).any():
            view.space = Space(vectors, view.rows)
        return self._postings.match(asked, view.rows, view.contexts)

    def close(self) -> None:
        self.vectors.backlog.is_closed = True

    def _part(self, path: str, files: Files, added: dict[str, int]) -> _IndexedFile:
        """Index one file. Texts that have no row yet get one in `added`."""

        def row(text: str) -> int:
            known = self._row_of.get(text)
            return added.setdefault(text, len(self._texts) + len(added)) if known is None else known

        lines = list(lines_of(path, files))
        name = "" if path == MEMORY else posixpath.splitext(path)[0]
        contexts = {title: row(f"{name} {title or ''}") for title in dict.fromkeys(line.section for line in lines)}
        rows = np.empty((len(lines), 2), np.int32)
        rows[:, 0], rows[:, 1] = [row(line.text) for line in lines], [contexts[line.section] for line in lines]
        is_entry = np.array([line.place is not None for line in lines], np.bool_)
        described = {at: line.describes for at, line in enumerate(lines) if line.describes}
        return _IndexedFile(files[path], lines, rows, is_entry, described)

    def _drop_unused(self) -> None:
        """Compact the index once enough of its rows belong to no view."""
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
            self._views[is_tip] = RevisionView(view.tree, parts)

    def _estimate_memory(self) -> None:
        """Update the estimate of the index's memory."""
        views = sum(len(view.rows) * _PER_LINE + len(view.parts) * _PER_FILE for view in self._views.values())
        texts = len(self._texts) * _PER_ROW + sum(map(len, self._texts))
        self._bytes = _PER_INDEX + views + texts + self._postings.memory_bytes
