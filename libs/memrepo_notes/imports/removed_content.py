"""Collects what was removed from a file over its history, so that an import does not bring it back."""

import re
from collections.abc import Iterable, Iterator

from memrepo_notes.files import File, is_markdown, note_at
from memrepo_notes.markdown import Block, Note, Section, plain
from memrepo_notes.text import common_ends

_BULLETS = re.compile(rb"(?>(?:- [^\n]*+\n)+)")

# A piece of a file: (section key, block key, one line nested under the block, or "" for the block itself).
Part = tuple[str, str, str]


class RemovedContent:
    """The parts that were removed from one file. It is false if no removal was recorded."""

    def __init__(self) -> None:
        self._stays_out: dict[Part, bool] = {}

    def __bool__(self) -> bool:
        return bool(self._stays_out)

    def __contains__(self, part: Part) -> bool:
        """Return whether the part was removed and must stay out. It may have been added again since."""
        return self._stays_out.get(part, False)

    def add(self, path: str, before: File, after: File | None, *, stays_out: bool) -> None:
        """Record what one commit removed from the file. `after` is None if the commit deleted it.

        Add commits newest first: the first one that removed a part decides, by `stays_out`, whether an import may bring
        it back.
        """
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
    """Return the part that stands for this exact version of a whole file."""
    return "version", file.id.hex(), ""


def frame_of(note: Note) -> tuple[Part, Part]:
    """Return the parts that stand for the note's front matter and its tail."""
    return ("front", plain(note.front), ""), ("tail", plain(note.tail), "")


def parts_of(note: Note) -> set[Part]:
    return {*frame_of(note), *_parts(note, None, set())}


def lines_under(block: Block) -> list[str]:
    """Return the lines nested under a bullet. `splitlines` would also split at form feeds and the like."""
    return block.details.split("\n")[:-1]


def _only_gained_bullets(old: bytes, new: bytes) -> bool:
    """Return whether the only change is inserted bullets, as in most saves, which then need no parsing."""
    head, tail = common_ends(old, new)
    start = old.rfind(b"\n", 0, head) + 1
    stop = start + len(new) - len(old)
    return head + tail == len(old) and new[stop:] == old[start:] and bool(_BULLETS.fullmatch(new, start, stop))


def _parts(note: Note, other: Note | None, shared: set[int]) -> Iterator[Part]:
    """Yield the note's parts, skipping blocks that are identical in `other` and sections whose `id` is in `shared`."""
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
