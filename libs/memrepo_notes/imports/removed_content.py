"""What has left a file over its history, so that an import does not bring it back."""

import re
from collections.abc import Iterable, Iterator

from memrepo_notes.files.files import File, is_markdown, note_at
from memrepo_notes.markdown.blocks import Block, plain
from memrepo_notes.markdown.note import Note, Section
from memrepo_notes.text.sequence_diff import common_ends

_BULLETS = re.compile(rb"(?>(?:- [^\n]*+\n)+)")

# The keys of a section and of a block in it, and one of the lines under that block or nothing.
Part = tuple[str, str, str]


class RemovedContent:
    def __init__(self) -> None:
        self._stays_out: dict[Part, bool] = {}

    def __bool__(self) -> bool:
        return bool(self._stays_out)

    def __contains__(self, part: Part) -> bool:
        """It may have come back since."""
        return self._stays_out.get(part, False)

    def add(self, path: str, before: File, after: File | None, *, stays_out: bool) -> None:
        """The newest change comes first, and has the last word."""
        if after and is_markdown(path) and _only_gained_bullets(before.data, after.data):
            return
        new = note_at({path: after}, path) if after else None
        old = note_at({path: File(before.data, like=after)}, path)
        parts = {version_of(before)}
        if old:
            shared = {id(section) for section in old.sections} & {id(it) for it in (new.sections if new else ())}
            parts |= {*frame_of(old), *_parts(old, new, shared)}
            parts -= {*frame_of(new), *_parts(new, old, shared)} if new else set()
        for part in parts:
            self._stays_out.setdefault(part, stays_out)


def version_of(file: File) -> Part:
    return "version", file.id.hex(), ""


def frame_of(note: Note) -> tuple[Part, Part]:
    return ("front", plain(note.front), ""), ("tail", plain(note.tail), "")


def parts_of(note: Note) -> set[Part]:
    return {*frame_of(note), *_parts(note, None, set())}


def lines_under(block: Block) -> list[str]:
    """Not `splitlines`, which also cuts at characters that end no line of a note."""
    return block.details.split("\n")[:-1]


def _only_gained_bullets(old: bytes, new: bytes) -> bool:
    """As in most saves, which then need not be parsed."""
    head, tail = common_ends(old, new)
    start = old.rfind(b"\n", 0, head) + 1
    stop = start + len(new) - len(old)
    return head + tail == len(old) and new[stop:] == old[start:] and bool(_BULLETS.fullmatch(new, start, stop))


def _parts(note: Note, other: Note | None, shared: set[int]) -> Iterator[Part]:
    """Less those of the blocks that the other version has just so, which in a long note are nearly all."""
    same: dict[str, set[str]] = {}
    for section in other.sections if other else ():
        if id(section) not in shared:
            same.setdefault(section.key, set()).update([block.raw for block in section.body])
    for section in note.sections:
        if id(section) not in shared:
            known = same.get(section.key, set())
            yield section.key, section.key, ""
            yield from _of_blocks(section, [block for block in section.body if block.raw not in known])


def _of_blocks(section: Section, blocks: Iterable[Block]) -> Iterator[Part]:
    for block in blocks:
        yield section.key, block.key, ""
        if block.is_bullet:
            yield from ((section.key, block.key, line) for line in lines_under(block) if line.strip())
