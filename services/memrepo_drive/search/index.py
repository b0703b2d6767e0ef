"""Search by words: BM25 in SQLite's FTS5, fed with our own terms.

The index catches up with the files when it is asked, by the lines that changed. So saves pay nothing for it, and it
can never answer with an entry that is gone.
"""

import re
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import Stemmer

from memrepo_notes import encoding
from memrepo_notes.blocks import Kind
from memrepo_notes.files import MEMORY, File, Files, changed_paths, is_markdown
from memrepo_notes.note import INDEX_KEY, Note
from memrepo_notes.words import unspaced_characters, words

_MAX_QUERY_TERMS = 64
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_BARE_LINK = re.compile(r"\[\[[^\[\]|]*\]\]")
_LINE_END = re.compile(r"\r\n?|\n")
_COMMON = frozenset(
    words(
        "a an and are as at be by did do does for from had has have how i in is it me my of on or s that the this to "
        "was we were what when where which who why with you your"
    )
)


class Line(NamedTuple):
    text: str
    number: int
    section: str | None
    place: tuple[int, int] | None = None  # of an entry in its note


class Index:
    def __init__(self) -> None:
        # Used by one thread at a time, though not always the same one.
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.execute("""create virtual table lines using fts5(terms, tokenize="ascii tokenchars '+#'")""")
        self._stemmer = Stemmer.Stemmer("english", 0)
        self._files: Files = {}
        self._rows: dict[str, dict[str, list[int]]] = {}  # by path and text
        self._lines: dict[int, tuple[str, Line]] = {}
        self._last_row = 0

    def search(self, files: Files, query: str, limit: int) -> list[tuple[str, Line, float]]:
        if files is not self._files:
            with self._db:
                for path in sorted(changed_paths(self._files, files), key=lambda path: (path != MEMORY, path)):
                    self._update(path, files.get(path))
            self._files = files
        asked = words(query)
        asked = [word for word in asked if word not in _COMMON] or asked
        terms = list(dict.fromkeys(self._stemmer.stemWords(asked)))[:_MAX_QUERY_TERMS]
        if not terms:
            return []
        # Terms hold no quotes, so nothing in a query is read as FTS5's syntax.
        match = " OR ".join(f'"{term}"' for term in terms)
        rows = self._db.execute(
            "select rowid, -rank from lines where lines match ? order by rank limit ?", (match, limit)
        )
        return [(*self._lines[row], score) for row, score in rows]

    def close(self) -> None:
        self._db.close()

    def _update(self, path: str, file: File | None) -> None:
        old, new = self._rows.pop(path, {}), dict[str, list[int]]()
        added = []
        for line in _lines(path, file) if file else ():
            if known := old.get(line.text):
                row = known.pop()
            else:
                row = self._last_row = self._last_row + 1
                added.append((row, self._terms(line.text)))
            new.setdefault(line.text, []).append(row)
            self._lines[row] = (path, line)
        gone = [row for rows in old.values() for row in rows]
        for row in gone:
            del self._lines[row]
        self._db.executemany("delete from lines where rowid = ?", [(row,) for row in gone])
        self._db.executemany("insert into lines (rowid, terms) values (?, ?)", added)
        if new:
            self._rows[path] = new

    def _terms(self, text: str) -> str:
        found = words(text)
        if (apart := _CAMEL_CASE.sub(" ", text)) != text:
            found += set(words(apart)).difference(found)
        return " ".join([*self._stemmer.stemWords(found), *unspaced_characters(text)])


def _lines(path: str, file: File) -> Iterator[Line]:
    if is_markdown(path) and file.note:
        yield from _note_lines(file.note)
    elif decoded := encoding.decode(file.data):
        yield from _plain_lines(decoded[0].removeprefix(encoding.BOM), 1, None)


def _note_lines(note: Note) -> Iterator[Line]:
    yield from _plain_lines(note.front, 1, None)
    number = 1
    for at, (section, number) in enumerate(zip(note.sections, note.first_lines, strict=True)):
        title = section.title
        if section.heading and section.key not in (INDEX_KEY, "#memory"):
            yield Line(section.heading.text, number - section.heading.raw.count("\n"), title)
        for position, block in enumerate(section.body):
            number += block.gap.count("\n")
            size = block.raw.count("\n")
            if block.kind is Kind.ENTRY:
                yield Line(f"{block.text}\n{block.details}" if size > 1 else block.text, number, title, (at, position))
            elif size > 1 or not _BARE_LINK.fullmatch(block.text):
                yield from _plain_lines(block.raw, number, title)
            number += size
    yield from _plain_lines(note.tail, number, note.sections[-1].title)


def _plain_lines(text: str, first: int, section: str | None) -> Iterator[Line]:
    return (Line(line, number, section) for number, line in enumerate(_LINE_END.split(text), first) if line.strip())
