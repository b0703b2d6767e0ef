"""What a session starts with: MEMORY.md, cut to a budget."""

from typing import NamedTuple

from memrepo_notes import encoding
from memrepo_notes.blocks import Block, Kind
from memrepo_notes.files import MEMORY, File


class Context(NamedTuple):
    text: str
    truncated: bool


def context_of(file: File, budget: int) -> Context:
    """Over budget, the index comes first, then the lines from the top. No line is cut, nor an entry or a fence."""
    decoded = encoding.decode(file.data)
    assert decoded is not None
    whole = decoded[0].removeprefix(encoding.BOM)
    if len(whole) <= budget and len(whole.encode()) <= budget:
        return Context(whole, False)
    note = file.note
    assert note is not None
    rows = [
        (section.in_index, block) for section in note.sections for block in (section.heading, *section.body) if block
    ]
    lines = whole.count("\r" if note.cr_only else "\n") + 1
    room = budget - len(_notice(len(rows), lines, lines, lines).encode())
    index = [at for at, (in_index, _) in enumerate(rows) if in_index]
    rest = [at for at, (in_index, _) in enumerate(rows) if not in_index]
    # An index that is itself too long leaves room for the top of the note.
    kept, used = _fit(rows, rest, room // 4 if sum(_size(rows[at][1]) for at in index) > room else 0)
    listed, index_size = _fit(rows, index, room - used)
    kept = _fit(rows, rest, room - index_size)[0] | listed

    parts = []
    entries, links, left_lines, first = 0, 0, note.front.count("\n") + len(note.tail.strip().splitlines()), 0
    line = 1 + note.front.count("\n")
    for at, (_, block) in enumerate(rows):
        line += block.gap.count("\n")
        if at in kept:
            parts.append(block.gap + block.raw)
        else:
            first = first or line
            entries += block.kind is Kind.ENTRY
            links += block.kind is Kind.LINK
            left_lines += block.raw.count("\n")
        line += block.raw.count("\n")
    return Context("".join(parts) + _notice(entries, links, left_lines, first or 1), True)


def _fit(rows: list[tuple[bool, Block]], order: list[int], room: int) -> tuple[set[int], int]:
    kept, used = set(), 0
    for at in order:
        size = _size(rows[at][1])
        if used + size <= room:
            kept.add(at)
            used += size
        elif size * 4 <= room:
            # One huge block is passed over, so that it does not hide all that follows it.
            break
    return kept, used


def _size(block: Block) -> int:
    return len(block.gap.encode()) + len(block.raw.encode())


def _notice(entries: int, links: int, lines: int, first: int) -> str:
    index = f" and {links} links of the index" if links else ""
    return (
        f"\n[Too long to load whole: {lines} lines were left out, from line {first} on, with {entries} entries{index}. "
        f"Search memory or read {MEMORY} for them.]\n"
    )
