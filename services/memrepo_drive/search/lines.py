"""Splits a file into what search can find: its entries and headings, and each line of any other text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memrepo_notes.files import Files, is_markdown, links
from memrepo_notes.markdown import INDEX_KEY, Kind, Note
from memrepo_notes.text import encoding

_BARE_LINK = re.compile(r"\[\[[^\[\]|]*\]\]")
_LINE_END = re.compile(r"\r\n?|\n")


class Line(NamedTuple):
    text: str
    number: int
    section: str | None
    place: tuple[int, int] | None = None  # an entry's section and position in its note
    describes: str | None = None  # the file that a line of an index describes


def lines_of(path: str, files: Files) -> Iterator[Line]:
    """Yield the searchable lines of a file. A binary file has none."""
    file = files[path]
    if is_markdown(path) and file.note:
        yield from _note_lines(path, file.note, files)
    elif decoded := encoding.decode(file.data):
        yield from _plain_lines(decoded[0].removeprefix(encoding.BOM), 1, None)


def entry_line(note: Note, number: int, place: tuple[int, int]) -> Line:
    """Return the line of the entry at this place, which starts at line `number`."""
    section = note.sections[place[0]]
    block = section.body[place[1]]
    text = f"{block.text}\n{block.details}" if block.raw.count("\n") > 1 else block.text
    return Line(text, number, section.title, place)


def _note_lines(path: str, note: Note, files: Files) -> Iterator[Line]:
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
                yield entry_line(note, number, (at, position))
            elif size > 1 or not _BARE_LINK.fullmatch(block.text):
                describes = next(links.targets(path, block, files), None) if block.kind is Kind.LINK else None
                yield from (line._replace(describes=describes) for line in _plain_lines(block.raw, number, title))
            number += size
    yield from _plain_lines(note.tail, number, note.sections[-1].title)


def _plain_lines(text: str, first: int, section: str | None) -> Iterator[Line]:
    return (Line(line, number, section) for number, line in enumerate(_LINE_END.split(text), first) if line.strip())
