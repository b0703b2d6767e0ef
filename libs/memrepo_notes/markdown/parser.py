"""Cuts a note into blocks, in one pass over its lines.

Any text parses, and `parse(text).text == text`. Bullets, fences, comments and headings are CommonMark's, with three
differences that keep a line's meaning from depending on its neighbours: any bullet may follow a paragraph, an
unindented line never belongs to the bullet above it, and two spaces are enough to nest.
"""

import re

from memrepo_notes.markdown import blocks
from memrepo_notes.markdown.blocks import BULLET, Block, Kind
from memrepo_notes.markdown.note import INDEX_KEY, Note, Section
from memrepo_notes.text import BOM, UTF8

_LINE = re.compile(r"[^\n]*\n")
_HEADING = re.compile(r" {0,3}#{1,6}(?=[ \t\r\n])")
_UNDERLINE = re.compile(r" {0,3}(?:=+|--+)[ \t]*\r?\n")
_RULE = re.compile(r" {0,3}(?=([-*_])[ \t]*+\1[ \t]*+\1)(?:[- \t]++|[* \t]++|[_ \t]++)\r?\n")
_FENCE = re.compile(r" {0,3}(`{3,}+(?![^`]*`)|~{3,})")
_COMMENT = re.compile(r" {0,3}<!--")
_FRONT_KEY = re.compile(r"[\"']?\w[\w .-]*[\"']?:(?:\s|$)")
_UNDERLINABLE = re.compile(r" {0,3}[^\s>|<]")


def parse(text: str, encoding: str = UTF8) -> Note:
    """Parse decoded text. `encoding` is only recorded, so that the note can be written back as it came."""
    bom = BOM if text.startswith(BOM) else ""
    lines, eol, ends_bare, cr_only = _lines_of(text[len(bom) :])
    start = _front_matter_end(lines)
    sections, end = _sections(lines, start)
    return Note(bom, "".join(lines[:start]), sections, "".join(lines[end:]), eol, ends_bare, cr_only, encoding)


def front_matter(text: str) -> str:
    """Return what `parse(text).front` would, without parsing the note's body."""
    text = text.removeprefix(BOM)
    lines = _lines_of(text)[0] if text.startswith("---") else []
    return "".join(lines[: _front_matter_end(lines)])


def _lines_of(text: str) -> tuple[list[str], str, bool, bool]:
    """Return the lines, each ending in LF, with the note's `eol`, `ends_bare` and `cr_only`."""
    cr_only = "\r" in text and "\n" not in text
    if cr_only:
        text = text.replace("\r", "\n")
    eol = usual_eol(text)
    ends_bare = bool(text) and not text.endswith("\n")
    if ends_bare:
        text += "\r\n" if text.endswith("\r") else eol
    return _LINE.findall(text), eol, ends_bare, cr_only


def usual_eol(text: str) -> str:
    """Return the line end, LF or CRLF, that most of the text's lines have."""
    return "\r\n" if "\r" in text and text.count("\r\n") * 2 > text.count("\n") else "\n"


def parse_heading(gap: str, line: str) -> Block:
    title = line.strip().lstrip("#").strip()
    bare = title.rstrip("#")
    return blocks.heading(gap, line, bare.rstrip() if not bare or bare[-1] in " \t" else title)


def underlines(line: str, above: str) -> bool:
    """Return whether `line` is a row of `=` or `-` that turns the line above it into a heading."""
    return bool(_UNDERLINE.match(line) and _UNDERLINABLE.match(above) and not _RULE.match(above))


def _front_matter_end(lines: list[str]) -> int:
    """Return the number of lines of YAML front matter, which is 0 if there is none."""
    if not lines or lines[0].rstrip() != "---":
        return 0
    for end in range(1, len(lines)):
        if lines[end].rstrip() in ("---", "..."):
            first = next((line for line in lines[1:end] if line.strip() and not line.startswith("#")), "")
            return end + 1 if end == 1 or _FRONT_KEY.match(first) else 0
    return 0


def _sections(lines: list[str], at: int) -> tuple[tuple[Section, ...], int]:
    """Parse from line `at`. Return the sections, and the line at which the note's tail starts."""
    sections = []
    heading: Block | None = None
    body: list[Block] = []
    index_level = 0
    while True:
        start = _skip_empty(lines, at)
        in_paragraph = start == at and bool(body) and body[-1].kind is Kind.PROSE
        found = _block(lines, "".join(lines[at:start]), start, in_paragraph, in_index=index_level > 0)
        if found is None or found[0].kind is Kind.HEADING:
            sections.append(Section.of(heading, body, in_index=index_level > 0))
        if found is None:
            return tuple(sections), at
        block, at = found
        if block.kind is not Kind.HEADING:
            body.append(block)
            continue
        heading, body = block, []
        if block.level <= index_level:
            index_level = 0
        if block.key == INDEX_KEY and not index_level:
            index_level = block.level


def _block(lines: list[str], gap: str, at: int, in_paragraph: bool, *, in_index: bool) -> tuple[Block, int] | None:
    """Return the block that starts at line `at` and the line after it, or None if the note's tail starts here."""
    if at == len(lines):
        return None
    line = lines[at]
    if _RULE.match(line):
        return blocks.prose(gap, line), at + 1
    if BULLET.match(line):
        end = _bullet_end(lines, at)
        return blocks.bullet(gap, "".join(lines[at:end]), in_index=in_index), end
    if _HEADING.match(line):
        return parse_heading(gap, line), at + 1
    if (fence := _FENCE.match(line)) or _COMMENT.match(line):
        end = _fence_end(lines, at, fence[1]) if fence else _comment_end(lines, at)
        return (blocks.prose(gap, "".join(lines[at:end]), Kind.CODE), end) if end else None
    if not in_paragraph and at + 1 < len(lines) and underlines(lines[at + 1], line):
        return blocks.heading(gap, line + lines[at + 1], line.strip()), at + 2
    return blocks.prose(gap, line), at + 1


def _skip_empty(lines: list[str], at: int) -> int:
    while at < len(lines) and lines[at].isspace():
        at += 1
    return at


def _bullet_end(lines: list[str], at: int) -> int:
    end = at + 1
    while (after := _skip_empty(lines, end)) < len(lines) and blocks.nests_under(lines[after], lines[at]):
        end = after + 1
    return end


def _fence_end(lines: list[str], at: int, fence: str) -> int:
    for end in range(at + 1, len(lines)):
        mark = lines[end].strip()
        if mark.startswith(fence) and not mark.strip(fence[0]) and blocks.indent_of(lines[end]) < 4:
            return end + 1
    return 0


def _comment_end(lines: list[str], at: int) -> int:
    return next((end + 1 for end in range(at, len(lines)) if "-->" in lines[end]), 0)
