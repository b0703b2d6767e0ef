"""Finds the lines that belong to a bullet. They go with it, or they would come to stand under the bullet before."""

import re
from collections.abc import Callable, Iterator, Sequence

from memrepo_notes.markdown import BULLET, Block, Kind, blocks, parse
from memrepo_notes.text import Span

# What may follow a bullet without an empty line, and yet is not a part of it: a quotation, a table, HTML or a rule.
_NEW_BLOCK = re.compile(r"\s*(?:[>|<]|(?:[-*_=][ \t]*){3,}$)")


def end_of_bullet(body: Sequence[Block], position: int) -> int:
    """Return the position after a bullet and the unindented lines that Markdown shows as its continuation."""
    end = position + 1
    while end < len(body) and body[end].kind is Kind.PROSE and not body[end].gap:
        if _NEW_BLOCK.match(body[end].head):
            break
        end += 1
    return end


def owned_spans(text: str, goes: Callable[[str], bool]) -> Iterator[Span]:
    """Yield, in order, the span of each bullet of a note whose own line `goes`, with all that is under it."""
    note = parse(text)
    at = len(note.bom + note.front)
    for section in note.sections:
        at += len(section.opening)
        for position, block in enumerate(section.body):
            at += len(block.gap)
            if block.is_bullet and goes(block.head):
                own = section.body[position : end_of_bullet(section.body, position)]
                yield at, at + sum(len(one.raw) for one in own)
            elif block.is_bullet and block.details:
                yield from _nested_spans(block.raw, at, goes)
            at += len(block.raw)


def _nested_spans(raw: str, at: int, goes: Callable[[str], bool]) -> Iterator[Span]:
    bullet, start, stop = "", 0, 0
    for line in (f"{line}\n" for line in raw.split("\n")[:-1]):
        if line.strip():
            if bullet and not blocks.nests_under(line, bullet):
                yield start, stop
                bullet = ""
            if not bullet and BULLET.match(line.lstrip()) and goes(line):
                bullet, start = line, at
            stop = at + len(line)
        at += len(line)
    if bullet:
        yield start, stop
