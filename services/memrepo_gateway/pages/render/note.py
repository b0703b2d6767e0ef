"""Splits a note into parts for its page, using the drive's own parser so that both agree on what is an entry."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import dedent
from typing import Literal, NamedTuple

from markupsafe import Markup

from memrepo_contracts.cards import Entry
from memrepo_gateway.pages.render.markdown import Renderer, anchor
from memrepo_notes.markdown import Block, Kind, Note, parse

PAGE_LINES = 500

Numbered = tuple[int, Block]


class RenderedItem(NamedTuple):
    line: int
    number: str  # of a bullet in a numbered list
    html: Markup
    details: Markup
    entry: Entry | None  # None for a link of the index


class RenderedPart(NamedTuple):
    kind: Literal["heading", "list", "prose"]
    line: int
    html: Markup = Markup()
    level: int = 0
    anchor: str = ""
    items: Sequence[RenderedItem] = ()


def page_of(line: int, lines: int) -> range:
    """Return the range of line numbers on the page that shows `line`, in a file of `lines` lines."""
    start = (max(min(line, lines), 1) - 1) // PAGE_LINES * PAGE_LINES + 1
    return range(start, min(start + PAGE_LINES, lines + 1))


def note_parts(text: str, path: str, entries: Iterable[Entry], shown: range, renderer: Renderer) -> list[RenderedPart]:
    """Render the lines in `shown` as headings, lists and prose, with each list item matched to its entry."""
    note, by_line = parse(text), {entry.line: entry for entry in entries}

    def item(line: int, block: Block) -> RenderedItem:
        number = block.marker.strip() if block.marker.strip()[0].isdigit() else ""
        details = renderer.block(dedent(block.details), path) if block.details else Markup()
        return RenderedItem(line, number, renderer.inline(block.text, path), details, by_line.get(line))

    found = []
    if note.front and 1 in shown:
        found.append(RenderedPart("prose", 1, Markup("<pre><code>{}</code></pre>").format(note.front)))
    for kind, group in groupby((one for one in _numbered(note) if one[0] in shown), _kind):
        run = list(group)
        if kind == "heading":
            found += [
                RenderedPart(kind, line, renderer.inline(block.text, path), block.level, anchor(block.text))
                for line, block in run
            ]
        elif kind == "list":
            found.append(RenderedPart(kind, run[0][0], items=[item(*one) for one in run]))
        else:
            found.append(RenderedPart(kind, run[0][0], renderer.block("".join(b.gap + b.raw for _, b in run), path)))
    if note.tail.strip() and (line := note.first_lines[-1] + note.sections[-1].lines) in shown:
        found.append(RenderedPart("prose", line, renderer.block(note.tail, path)))
    return found


def _kind(numbered: Numbered) -> Literal["heading", "list", "prose"]:
    block = numbered[1]
    return "heading" if block.kind is Kind.HEADING else "list" if block.is_bullet else "prose"


def _numbered(note: Note) -> Iterator[Numbered]:
    line = 1 + note.front.count("\n")
    for section in note.sections:
        for block in filter(None, (section.heading, *section.body)):
            line += block.gap.count("\n")
            yield line, block
            line += block.raw.count("\n")
