"""Entries as callers see them, and their ids.

An id is the entry's key, a hash of its text, followed by a short hash of its file and section. The key finds the entry
after a move, and the second part tells apart entries that say the same in two places.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from typing import NamedTuple

from memrepo_notes.files.files import Files, Spot, note_of
from memrepo_notes.markdown import KEY_LENGTH, Block, Kind, Note, Section, metadata

_FEW = 8


class NoteEntry(NamedTuple):
    """An entry's block, with its id and where it stands."""

    id: str
    path: str
    line: int
    section: str | None
    block: Block

    @property
    def key(self) -> str:
        return self.block.key

    def stamp(self) -> tuple[tuple[str, ...], str | None, dict[str, str]]:
        """Return the entry's source links, the day it was added, and its other metadata."""
        pairs = self.block.pairs
        meta = {key: value for key, value in pairs if key != metadata.SOURCE}
        return metadata.sources(pairs), meta.pop(metadata.ADDED, None), meta


def key_in(entry_id: str) -> str:
    """Return the key that an entry id begins with. A bare key is returned as it is."""
    return entry_id[:KEY_LENGTH]


def entries_of(path: str, note: Note) -> Iterator[NoteEntry]:
    seen: Counter[tuple[str, str]] = Counter()
    for line, section, block in note.numbered():
        if block.kind is Kind.ENTRY:
            yield NoteEntry(_id(block, path, section, seen[section.key, block.key]), path, line, section.title, block)
            seen[section.key, block.key] += 1


def entry_at(path: str, note: Note, number: int, position: int) -> NoteEntry:
    """Return the entry at this section number and position, without visiting the note's other entries."""
    section = note.sections[number]
    block = section.body[position]
    repeat = section.repeats(block.key, position)
    for above in note.sections[:number]:
        if above.key == section.key:
            repeat += above.repeats(block.key)
    line = note.first_lines[number] + section.lines_above(position) + block.gap.count("\n")
    return NoteEntry(_id(block, path, section, repeat), path, line, section.title, block)


def entries_at(files: Files, spots: Iterable[Spot]) -> dict[Spot, NoteEntry]:
    """Return the entries at these spots.

    If many are wanted from one note, they are found in one pass over it, and otherwise one by one.
    """
    by_path: dict[str, list[Spot]] = {}
    for spot in spots:
        by_path.setdefault(spot.path, []).append(spot)
    found = {}
    for path, wanted in by_path.items():
        note = note_of(files, wanted[0])
        if len(wanted) <= _FEW:
            found.update({spot: entry_at(path, note, spot.section, spot.position) for spot in wanted})
            continue
        everywhere = (
            Spot(path, number, position)
            for number, section in enumerate(note.sections)
            for position, block in enumerate(section.body)
            if block.kind is Kind.ENTRY
        )
        every = dict(zip(everywhere, entries_of(path, note), strict=True))
        found.update({spot: every[spot] for spot in wanted})
    return found


def _id(block: Block, path: str, section: Section, repeat: int) -> str:
    return block.key + blake2b(f"{path}\n{section.key}\n{repeat}".encode(), digest_size=3).hexdigest()
