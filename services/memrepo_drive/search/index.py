"""One drive's search index. It is dropped with the open drive, and only its vectors are stored.

The index catches up with the changed lines when it is searched, so saves pay nothing for it. Each distinct text has a
row, with its terms and its vector. A search ranks only the rows of the revision that it is given, so it can never
return an entry that was removed. The index holds numbers, and no text: a line that is found is read from its file.
"""

import asyncio
import posixpath
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from memrepo_drive.search import terms
from memrepo_drive.search.arrays import Flags, Ints
from memrepo_drive.search.bm25 import Postings, Words
from memrepo_drive.search.lines import Line, entry_line, lines_of
from memrepo_drive.search.ranking import Meaning, Space, rank
from memrepo_drive.search.relevance import convincing, relevant
from memrepo_drive.search.text_rows import TextRows
from memrepo_drive.search.vectors import Vectors
from memrepo_notes.files import MEMORY, File, Files, is_markdown
from memrepo_notes.projects import Projects

# Rough bytes of memory, beside the rows, their terms and their vectors.
_PER_INDEX, _PER_FILE, _PER_LINE = 6_000, 900, 40
_SPARE_ROWS = 256
# A drive's limit on lines counts only notes. Other files are searched while they add up to no more than this.
_MAX_OTHER_LINES = 500_000

Found = tuple[str, Line, float]  # with its path and its score


class _IndexedFile(NamedTuple):
    id: bytes
    rows: Ints  # two for each line: that of its text, and that of its path and heading
    places: Ints  # three for each line: its number, and an entry's section and position, or else -1 twice
    described: dict[int, str]  # the files that the lines of its index describe, by position


class RevisionView:
    """The lines of one revision, in the order of their files."""

    def __init__(self, tree: bytes, files: Files, parts: dict[str, _IndexedFile]) -> None:
        self.tree, self.files, self.parts = tree, files, parts
        self.rows, self.contexts = np.concatenate([part.rows for part in parts.values()]).T.copy()
        self.space: Space | None = None
        self.is_entry = np.concatenate([part.places[:, 1] >= 0 for part in parts.values()])
        self.projects = Projects(files)
        self._paths = list(parts)
        self._starts = list(accumulate((len(part.rows) for part in parts.values()), initial=0))

    def lines_in(self, is_wanted: Callable[[str], bool], is_hidden: Callable[[str], bool]) -> Flags:
        """Flag the lines of the wanted files, but not those of a hidden file or those that describe one."""
        wanted = [is_wanted(path) and not is_hidden(path) for path in self._paths]
        flags = np.repeat(wanted, np.diff(self._starts))
        for start, part in zip(self._starts, self.parts.values(), strict=False):
            for at, path in part.described.items():
                flags[start + at] &= not is_hidden(path)
        return flags

    def lines(self, positions: Iterable[int]) -> Iterator[tuple[str, Line]]:
        """Yield the path and the line at each position."""
        all_of = lru_cache(1)(lambda path: list(lines_of(path, self.files)))
        for position in positions:
            at = bisect_right(self._starts, position) - 1
            path, index = self._paths[at], position - self._starts[at]
            number, section, place = self.parts[path].places[index].tolist()
            note = self.files[path].note if section >= 0 else None
            yield path, entry_line(note, number, (section, place)) if note else all_of(path)[index]

    def found(self, ranked: list[tuple[int, float]]) -> list[Found]:
        """Return the lines at the ranked positions, with their scores. Each file is read once."""
        positions = sorted(position for position, _ in ranked)
        lines = dict(zip(positions, self.lines(positions), strict=True))
        return [(*lines[position], score) for position, score in ranked]


class Index:
    def __init__(self) -> None:
        self.lock = asyncio.Lock()  # held around every use but `close`, `memory_bytes`, `unindexed` and `texts.hashes`
        self.clear()

    def clear(self) -> None:
        """Forget all that was indexed."""
        self.texts = TextRows()
        self.vectors = Vectors(self.texts)
        self.has_stored_vectors = False  # they have been fetched, so only the other lines need embedding
        self._postings = Postings()
        # Under True is the tip's view, and under False that of the older revision that was last searched.
        self._views: dict[bool, RevisionView] = {}
        self._bytes = _PER_INDEX

    @property
    def memory_bytes(self) -> int:
        return self._bytes + self.vectors.memory_bytes

    def unindexed(self, tree: bytes, files: Files, *, is_tip: bool) -> list[File]:
        """Return the files that `view` would have to read. This needs no lock."""
        before = self._views.get(is_tip) or self._views.get(not is_tip)
        if before and before.tree == tree:
            return []
        known = before.parts if before else {}
        return [files[path] for path in _searchable(files) if path not in known or known[path].id != files[path].id]

    def view(self, tree: bytes, files: Files, *, is_tip: bool) -> RevisionView:
        """Return the view of a revision, indexing the files that changed since the last view."""
        before = self._views.get(is_tip) or self._views.get(not is_tip)
        if before and before.tree == tree:
            return before
        known = before.parts if before else {}
        parts = {
            path: known[path] if path in known and known[path].id == files[path].id else self._part(path, files)
            for path in _searchable(files)
        }
        self.texts.finish()
        self._views[is_tip] = RevisionView(tree, files, parts)
        self._drop_unused()
        self._estimate_memory()
        return self._views[is_tip]

    def ask_for_vectors(self, view: RevisionView) -> None:
        """Queue the view's lines that have no vector yet for embedding."""
        if len(lacking := self.vectors.lacking(view.rows)):
            # Each text is read once, however many lines have it.
            lacking = np.sort(lacking[np.unique(view.rows[lacking], return_index=True)[1]])
            self.vectors.ask_for(view.rows[lacking], [line.text for _, line in view.lines(lacking.tolist())])

    def search(self, view: RevisionView, query: str, meaning: Meaning | None, among: Flags, limit: int) -> list[Found]:
        """Return the lines flagged in `among` that best match the query."""
        words = self._match(view, terms.of_query(query), meaning, among)
        return view.found(rank(words, meaning, view.space, limit, among)) if words else []

    def search_with_doubts(
        self, view: RevisionView, query: str, meaning: Meaning | None, among: Flags, limit: int
    ) -> tuple[list[Found], list[bool]]:
        """Return what `search` does, and for each line whether it may have been found by chance."""
        asked = terms.of_query(query)
        if not (words := self._match(view, asked, meaning, among)):
            return [], []
        ranked = rank(words, meaning, view.space, limit, among)
        is_sure = convincing(words, meaning, view.space, among, len(asked))
        return view.found(ranked), [not is_sure[position] for position, _ in ranked]

    def recall(self, view: RevisionView, task: str, meaning: Meaning | None, among: Flags, limit: int) -> list[Found]:
        """Return the entries flagged in `among` that bear on a task."""
        asked, among = terms.of_query(task), among & view.is_entry
        words = self._match(view, asked, meaning, among)
        return view.found(relevant(words, meaning, view.space, among, len(asked), limit)) if words else []

    def _match(self, view: RevisionView, asked: list[str], meaning: Meaning | None, among: Flags) -> Words | None:
        """Update the view's vectors, and score its lines by words. Return None if no line is flagged."""
        vectors = self.vectors
        vectors.collect()
        if not among.any():
            return None
        if meaning and not (view.space and view.space.version == vectors.version) and vectors.has(view.rows).any():
            view.space = Space(vectors, view.rows)
        return self._postings.match(asked, view.rows, view.contexts)

    def close(self) -> None:
        self.vectors.backlog.close()

    def _part(self, path: str, files: Files) -> _IndexedFile:
        """Index one file."""
        lines = list(lines_of(path, files))
        name = "" if path == MEMORY else posixpath.splitext(path)[0]
        titles = list(dict.fromkeys(line.section for line in lines))
        contexts = dict(zip(titles, self._rows([f"{name} {title or ''}" for title in titles]).tolist(), strict=True))
        rows = np.empty((len(lines), 2), np.int32)
        rows[:, 0], rows[:, 1] = self._rows([line.text for line in lines]), [contexts[line.section] for line in lines]
        places = np.array([(line.number, *(line.place or (-1, -1))) for line in lines], np.int32).reshape(-1, 3)
        described = {at: line.describes for at, line in enumerate(lines) if line.describes}
        return _IndexedFile(files[path].id, rows, places, described)

    def _rows(self, texts: list[str]) -> Ints:
        """Return the row of each text, and index the terms of those that are new."""
        rows, new = self.texts.add(texts)
        self._postings.add(new)
        return rows

    def _drop_unused(self) -> None:
        """Compact the index once enough of its rows belong to no view."""
        kept = np.zeros(len(self.texts), np.bool_)
        for view in self._views.values():
            kept[view.rows] = kept[view.contexts] = True
        if len(kept) <= np.count_nonzero(kept) * 1.25 + _SPARE_ROWS:
            return
        new_rows = kept.cumsum(dtype=np.int32) - 1
        self._postings.keep(kept)
        self.vectors.keep(kept)
        self.texts.keep(kept)
        for is_tip, view in self._views.items():
            parts = {path: part._replace(rows=new_rows[part.rows]) for path, part in view.parts.items()}
            self._views[is_tip] = RevisionView(view.tree, view.files, parts)

    def _estimate_memory(self) -> None:
        """Update the estimate of the index's memory."""
        views = sum(len(view.rows) * _PER_LINE + len(view.parts) * _PER_FILE for view in self._views.values())
        self._bytes = _PER_INDEX + views + self.texts.memory_bytes + self._postings.memory_bytes


def _searchable(files: Files) -> Iterator[str]:
    """Yield the paths of the files to index. Notes come first, since only so many rows get a vector."""
    room = _MAX_OTHER_LINES
    for path in sorted(files, key=lambda path: (path != MEMORY, not is_markdown(path), path)):
        lines = 0 if is_markdown(path) else files[path].lines
        if lines <= room:
            room -= lines
            yield path
