"""Edits a parsed note without parsing all of it again.

Every function returns the same `Note` that parsing the edited text would give, and leaves all other lines as they were.
An edited note becomes UTF-8, since its old encoding may be unable to hold the new text.

A block is addressed by `number`, the index of its section, and `position`, its index in that section's body.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from memrepo_notes.markdown import blocks
from memrepo_notes.markdown.blocks import Block, Kind
from memrepo_notes.markdown.note import HEADING, INDEX_KEY, Note, Section
from memrepo_notes.markdown.parser import parse, parse_heading, underlines
from memrepo_notes.text import UTF8

# CommonMark's way to end a list, for an indented line that would otherwise be read as part of the bullet above it.
_END_OF_LIST = "<!-- -->"


def compose(like: Note, content: Iterable[Block]) -> Note:
    """Build a note from these blocks, headings included, with the front matter, tail and line ends of `like`.

    Where two neighbouring blocks would be read as one, an empty line or comment is put between them.
    """
    parts = []
    above: Block | None = None
    in_paragraph = False
    for block in content:
        if above and above.is_bullet and blocks.nests_under(block.raw, above.raw):
            parts.append(_END_OF_LIST + like.eol)
        prose = above.raw if above and above.kind is Kind.PROSE and not block.gap else ""
        # Right under prose, a rule would make a heading of it, and an underlined heading would be none.
        if prose and (
            block.details if block.kind is Kind.HEADING else not in_paragraph and underlines(block.raw, prose)
        ):
            parts.append(like.eol)
            prose = ""
        in_paragraph = bool(prose)
        parts += (block.gap, block.raw)
        above = block
    opening = next((line for line in like.tail.split("\n") if line.strip()), None)
    if above and above.is_bullet and opening and blocks.nests_under(opening, above.raw):
        parts.append(_END_OF_LIST + like.eol)
    for lead in ("", like.eol):
        body = Section(None, False, (), (), lead + "".join(parts), 0, "")
        note = parse(replace(like, sections=(body,)).text)
        # A rule that has come to be the first line would turn what follows it into front matter.
        if like.front or not note.front:
            break
    return note


def rewrite(note: Note, replacements: Mapping[tuple[int, int], Sequence[Block]]) -> Note:
    """Replace each block that `replacements` names by (section, position) with any number of blocks, or none.

    Naming a heading, at position `HEADING`, removes it, but only if nothing is left under it.
    """
    parts: list[list[Block]] = []
    below = 0  # the level of the next heading that stays
    for number, section in reversed(list(enumerate(note.sections))):
        body = close_gaps((block, replacements.get((number, at), (block,))) for at, block in enumerate(section.body))
        heading = section.heading
        if heading and (body or (number, HEADING) not in replacements or below > heading.level):
            body, below = [heading, *body], heading.level
        parts.append(body)
    return compose(note, (block for part in reversed(parts) for block in part))


def extend(note: Note, more: Mapping[int, Sequence[Block]]) -> Note:
    """Append blocks from other notes to sections of this one. `more` has the blocks by section number."""
    content: list[Block] = []
    for number, section in enumerate(note.sections):
        own = [block for block in (section.heading, *section.body) if block]
        if own and more.get(number - 1):
            own[0] = own[0]._replace(gap=own[0].gap or note.eol)
        content += own
        for at, block in enumerate(more.get(number, ())):
            above = content[-1] if content else None
            is_listed = (
                above and block.is_bullet and (above.is_bullet or (section.in_index and above.kind is Kind.HEADING))
            )
            gap = "" if is_listed or (above is None and not note.front) else block.gap if at else note.eol
            content.append(block._replace(gap=gap).with_eol(note.eol))
    return compose(replace(note, ends_bare=False), content)


def close_gaps(rows: Iterable[tuple[Block, Sequence[Block]]]) -> list[Block]:
    """Flatten pairs of (old block, its replacements) into one list of blocks.

    When a block is removed, the empty lines above it pass to the next block, unless that has some of its own.
    """
    content: list[Block] = []
    spare_gap = ""
    for old, new in rows:
        if not new:
            spare_gap = spare_gap or old.gap
            continue
        content += (new[0] if new[0].gap or not spare_gap else new[0]._replace(gap=spare_gap), *new[1:])
        spare_gap = ""
    return content


def rewrite_lines(note: Note, change: Callable[[Block], str]) -> Note:
    """Replace each block's text with `change(block)`, which must not change what kind of block it is.

    If nothing changes, the very same note is returned.
    """
    for number, section in enumerate(note.sections):
        heading, changed = section.heading, section
        if heading and (raw := change(heading)) != heading.raw:
            title = raw.partition("\n")[0].strip() if heading.details else parse_heading("", raw).text
            changed = changed._replace(heading=blocks.heading(heading.gap, raw, title))
        replacements = {at: raw for at, block in enumerate(section.body) if (raw := change(block)) != block.raw}
        if replacements:
            first, last = min(replacements), max(replacements) + 1
            body = [_reread(section.body[at], replacements.get(at), section.in_index) for at in range(first, last)]
            changed = changed.splice(first, last, body)
        if changed is not section:
            note = _with_section(note, number, changed)
    return note


def _reread(block: Block, raw: str | None, in_index: bool) -> Block:
    if raw is None:
        return block
    return blocks.bullet(block.gap, raw, in_index=in_index) if block.is_bullet else blocks.prose(block.gap, raw)


def put(note: Note, number: int, position: int, block: Block) -> Note:
    """Replace the bullet at this position with `block`, which must have the same marker."""
    section = note.sections[number]
    block = blocks.bullet(block.gap, block.raw, in_index=section.in_index)
    return _with_section(note, number, section.splice(position, position + 1, [block]))


def remove(note: Note, number: int, position: int) -> Note:
    """Remove one bullet, with the lines that are nested under it."""
    section = note.sections[number]
    gone, after = section.body[position], section.body[position + 1 : position + 2]
    if not after and number + 1 == len(note.sections) and not note.tail:
        # The line that becomes the last keeps its end.
        note = replace(note, ends_bare=False)
    if after and after[0].is_bullet and blocks.indent_of(after[0].raw) in (0, blocks.indent_of(gone.raw)):
        kept = after[0]._replace(gap=after[0].gap or gone.gap)
        return _with_section(note, number, section.splice(position, position + 2, [kept]))
    if not after and position and section.body[position - 1].is_bullet and _next_stands_clear(note, number):
        return _with_section(note, number, section.splice(position, position + 1, []))
    return rewrite(note, {(number, position): []})


def append(note: Note, number: int, line: str) -> Note:
    """Add a bullet after the last bullet of a section, with the same style of marker."""
    section = note.sections[number]
    body = section.body
    last = next((at for at in range(len(body) - 1, -1, -1) if body[at].is_bullet), None)
    if last is None:
        position, marker = len(body), "- "
        listed = section.in_index and not body
        gap = "" if listed or not (body or section.heading or note.front) else note.eol
    else:
        position, marker, gap = last + 1, _marker_after(body[last]), ""
        # Unindented lines right under a bullet are a part of it to the eye.
        while position < len(body) and body[position].kind is Kind.PROSE and not body[position].gap:
            position += 1
    if note.ends_bare and position == len(body) and number + 1 == len(note.sections) and not note.tail:
        note = replace(note, ends_bare=False)
    block = blocks.bullet(gap, marker + line + note.eol, in_index=section.in_index)
    note = _with_section(note, number, section.splice(position, position, [block]))
    if last is None:
        note = _with_gap_above(note, number + 1)
        is_safe = _next_stands_clear(note, number)
    else:
        is_safe = position == last + 1 and (position == len(body) or bool(body[position].gap))
    return note if is_safe else rewrite(note, {})


def top_section(note: Note) -> int:
    """Return the number of the default section for entries: under the title, above every other heading."""
    title = note.sections[1] if len(note.sections) > 1 else None
    if title is None or title.heading is None or title.heading.level > 1 or title.in_index:
        return 0
    return 0 if any(block.is_bullet for block in note.sections[0].body) else 1


def with_section(note: Note, title: str) -> tuple[Note, int]:
    """Return the note and the number of its section with this title. A missing one is added above the index."""
    heading = parse_heading(note.eol, f"## {title}{note.eol}")
    found = [number for number, section in enumerate(note.sections) if section.key == heading.key]
    if found:
        return note, min(found, key=lambda number: note.sections[number].in_index)
    number = next((at for at, section in enumerate(note.sections) if section.in_index), len(note.sections))
    if number == 1 and not note.front and not note.sections[0].body:
        heading = heading._replace(gap="")
    section = Section.of(heading, [], in_index=heading.key == INDEX_KEY)
    sections = (*note.sections[:number], section, *note.sections[number:])
    return _with_gap_above(replace(note, sections=sections, encoding=UTF8), number + 1), number


def section_for(note: Note, title: str | None) -> tuple[Note, int]:
    """Return the note and the section for a new entry: the one with this title, or else the top one."""
    return with_section(note, title) if title else (note, top_section(note))


def _with_section(note: Note, number: int, section: Section) -> Note:
    return replace(note, sections=(*note.sections[:number], section, *note.sections[number + 1 :]), encoding=UTF8)


def _with_gap_above(note: Note, number: int) -> Note:
    """Return the note with an empty line above the heading of this section, if that section exists."""
    if number == len(note.sections) or (heading := note.sections[number].heading) is None or heading.gap:
        return note
    return _with_section(note, number, note.sections[number]._replace(heading=heading._replace(gap=note.eol)))


def _next_stands_clear(note: Note, number: int) -> bool:
    """Return whether what follows this section cannot be read as nested under a bullet at its end."""
    if number + 1 == len(note.sections):
        return not note.tail.strip()
    heading = note.sections[number + 1].heading
    return heading is not None and heading.raw[0] != " "


def _marker_after(block: Block) -> str:
    """Return the marker for the next bullet of this block's list, such as "4. " after "3. "."""
    marker = block.marker.rstrip()
    sign = marker.lstrip()
    if sign[0].isdigit():
        return f"{marker.removesuffix(sign)}{min(int(sign[:-1]) + 1, 999_999_999)}{sign[-1]} "
    return marker + " "
