"""Splits a note into parts for its page, using the drive's own parser so that both agree on what is an entry."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from textwrap import dedent
from typing import Literal, NamedTuple

from markupsafe import Markup

from memrepo_contracts.cards import Entry
from memrepo_gateway.pages.render.markdown import Renderer, anchor
from memrepo_notes.markdown import Block, Kind, Note, metadata, parse, plain

PAGE_LINES = 500

_PROPERTY = re.compile(r"(\w[\w .-]*):(?:[ \t]+|$)")

Numbered = tuple[int, Block]
PartKind = Literal["properties", "heading", "list", "comment", "prose"]


class RenderedItem(NamedTuple):
    line: int
    number: str  # of a bullet in a numbered list
    html: Markup
    details: Markup
    entry: Entry | None  # None for a link of the index
    pairs: metadata.Pairs  # the metadata that an entry's stamp does not show


class RenderedPart(NamedTuple):
    kind: PartKind
    line: int
    html: Markup = Markup()
    level: int = 0
    anchor: str = ""
    items: Sequence[RenderedItem] = ()
    properties: Sequence[tuple[Markup, Markup]] = ()  # the names and values of the front matter


def page_of(line: int, lines: int) -> range:
    """Return the range of line numbers on the page that shows `line`, in a file of `lines` lines."""
    start = (max(min(line, lines), 1) - 1) // PAGE_LINES * PAGE_LINES + 1
    return range(start, min(start + PAGE_LINES, lines + 1))


def note_parts(text: str, path: str, entries: Iterable[Entry], shown: range, renderer: Renderer) -> list[RenderedPart]:
    """Render the lines in `shown` as headings, lists and prose, with each list item matched to its entry."""
    note, by_line = parse(text), {entry.line: entry for entry in entries}

    def item(line: int, block: Block) -> RenderedItem:
        number, entry = block.marker.strip() if block.marker.strip()[0].isdigit() else "", by_line.get(line)
        details = renderer.block(dedent(block.details), path, line + 1) if block.details else Markup()
        pairs = tuple(pair for pair in block.pairs if not (entry and pair[0] in metadata.STAMP))
        return RenderedItem(line, number, renderer.inline(block.text, path), details, entry, pairs)

    blocks, tail_line = list(_numbered(note)), note.first_lines[-1] + note.sections[-1].lines
    found = []
    if 1 in shown and (properties := _properties(note.front, renderer)):
        found.append(RenderedPart("properties", 1, properties=properties))
    for line, raw in [(1, note.front), *((line, block.raw) for line, block in blocks), (tail_line, note.tail)]:
        # The rest of a block that began on an earlier page.
        if line < shown.start < line + raw.count("\n"):
            rest = "\n".join(raw.split("\n")[shown.start - line : shown.stop - line])
            found.append(RenderedPart("prose", shown.start, renderer.verbatim(rest, shown.start)))
    for kind, group in groupby((one for one in blocks if one[0] in shown), _kind):
        run = list(group)
        if kind == "heading":
            found += [
                RenderedPart(kind, line, renderer.inline(block.text, path), block.level, anchor(block.text))
                for line, block in run
            ]
        elif kind == "list":
            found.append(RenderedPart(kind, run[0][0], items=[item(*one) for one in run]))
        elif kind == "comment":
            found += [_comment(line, block, renderer) for line, block in run]
        else:
            (line, first), *others = run
            prose = first.raw + "".join(block.gap + block.raw for _, block in others)
            found.append(RenderedPart(kind, line, renderer.block(prose, path, line)))
    if note.tail.strip() and tail_line in shown:
        found.append(RenderedPart("prose", tail_line, renderer.block(note.tail, path, tail_line)))
    return found


def _properties(front: str, renderer: Renderer) -> list[tuple[Markup, Markup]]:
    """Split front matter into names and values. It is not read as YAML, which would drop comments and repeated keys."""
    rows: list[tuple[str, int, list[str]]] = []
    for line, text in enumerate(plain(front).split("\n")[1:-2], 2):
        if named := _PROPERTY.match(text):
            rows.append((named[1], line, [text[named.end() :]]))
        elif rows:
            rows[-1][2].append(text)
        else:
            rows.append(("", line, [text]))
    found = []
    for name, line, (first, *rest) in rows:
        below = dedent("\n".join(rest)).rstrip()
        if first or not below:
            found.append((renderer.plain(name), renderer.lines(f"{first}\n{below}", line)))
        else:
            found.append((renderer.lines(name, line), renderer.lines(below, line + 1)))
    return found


def _comment(line: int, block: Block, renderer: Renderer) -> RenderedPart:
    """Render an HTML comment without its marks. It is shown, since an agent reads it like any other text."""
    text = plain(block.raw).replace("<!--", "", 1).replace("-->", "", 1).rstrip()
    blank = text[: len(text) - len(text.lstrip())].count("\n")
    return RenderedPart("comment", line, renderer.lines(dedent(text).strip(), line + blank))


def _kind(numbered: Numbered) -> PartKind:
    block = numbered[1]
    if block.kind is Kind.CODE and block.raw.lstrip().startswith("<!--"):
        return "comment"
    return "heading" if block.kind is Kind.HEADING else "list" if block.is_bullet else "prose"


def _numbered(note: Note) -> Iterator[Numbered]:
    line = 1 + note.front.count("\n")
    for section in note.sections:
        for block in filter(None, (section.heading, *section.body)):
            line += block.gap.count("\n")
            yield line, block
            line += block.raw.count("\n")
