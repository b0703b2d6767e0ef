"""Parses a note as a change to another version of it, reading only the lines around the change."""

from bisect import bisect_left, bisect_right
from dataclasses import replace
from itertools import accumulate

from memrepo_notes.markdown.blocks import Block
from memrepo_notes.markdown.note import Note
from memrepo_notes.markdown.parser import parse, usual_eol
from memrepo_notes.text import BOM, common_ends


def reparse(like: Note, text: str, encoding: str) -> Note | None:
    """Parse `text` by reusing the parse of `like`, another version of the note.

    The result equals that of `parse`. Return None if reuse is not safe: the change must lie within one section, and
    after an unindented bullet of that section.
    """
    old = like.text
    # A first line of dashes opens front matter that any later line may close.
    if (
        like.ends_bare
        or like.cr_only
        or not text.endswith("\n")
        or (not like.front and text.removeprefix(BOM).startswith("---"))
    ):
        return None
    head, tail = common_ends(old, text)
    offset = len(like.bom) + len(like.front)
    for number, section in enumerate(like.sections):  # noqa: B007
        offset += len(section.opening)
        if head <= offset + len(section.text):
            break
        offset += len(section.text)
    else:
        return None
    body = section.body
    starts = list(accumulate([len(block.gap) + len(block.raw) for block in body], initial=offset))
    # The window opens with a bullet that is wholly before the change and closes before one that is wholly after it.
    first = next((at for at in range(bisect_right(starts, head) - 2, -1, -1) if _is_restart_point(body[at])), None)
    after = bisect_left(starts, len(old) - tail + 1)
    last = next((at for at in range(after, len(body)) if _is_restart_point(body[at])), len(body))
    following = like.sections[number + 1].heading if number + 1 < len(like.sections) else None
    if first is None or section.in_index or starts[last] < len(old) - tail:
        return None
    if last == len(body) and (like.tail.strip() if following is None else following.raw[0] != "#"):
        return None
    window = text[starts[first] : len(text) - (len(old) - starts[last])]
    parsed = parse(window)
    if len(parsed.sections) > 1 or parsed.tail or not window.endswith("\n"):
        return None
    changed = section.splice(first, last, parsed.sections[0].body)
    sections = (*like.sections[:number], changed, *like.sections[number + 1 :])
    return replace(like, sections=sections, eol=usual_eol(text), encoding=encoding)


def _is_restart_point(block: Block) -> bool:
    """Return whether parsing can start at this block, which reads the same whatever stands above it."""
    return block.is_bullet and block.raw[0] != " "
