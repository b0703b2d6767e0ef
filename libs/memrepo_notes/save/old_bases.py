"""Narrows the merge of a save whose base is far behind to the notes that it can affect.

A merge compares the base with the tip, and reads every tombstone in between. After large writes, that would take
memory in proportion to all that the drive has been through, however small the save is.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from memrepo_notes.diff import KnownEdits
from memrepo_notes.files import MEMORY, Files, changed_paths, key_in, lines_in, note_at
from memrepo_notes.markdown import Block
from memrepo_notes.merge import nested_lines

# A merge is narrowed if the notes that have changed since its base have more lines, or there are more tombstones.
MANY = 5_000


class MergeInput(NamedTuple):
    base: Files
    theirs: Files
    our_edits: KnownEdits


def narrowed(
    base: Files, tip: Files, theirs: Files, removals: int, edits_of: Callable[[Iterable[str] | None], KnownEdits]
) -> MergeInput:
    """Return what to merge into the tip. `edits_of` returns the edits since `base`: of these keys, or else all.

    A file that the merge cannot affect is given as it is at the tip, so that neither side seems to have changed it.
    """
    ours = changed_paths(base, tip)
    if max(removals, lines_in(base, ours), lines_in(tip, ours)) <= MANY:
        return MergeInput(base, theirs, edits_of(None))
    touched = changed_paths(base, theirs)
    edited: set[str] = set()
    for path in touched & base.keys():
        before, after = ({(block.key, block.raw) for block in _bullets(files, [path])} for files in (base, theirs))
        edited.update(key for key, _ in before - after)
    # What they edited may have been revised since, or moved to another note.
    known = edits_of(edited)
    edited.update(key_in(heir) for tombstone in known.all() for heir in tombstone.heirs)
    touched |= {MEMORY, *known.moves, *known.moves.values()}
    del known
    touched |= {path for path in ours - touched if edited and not edited.isdisjoint(_keys(tip, [path]))}
    rest = {path: file for path, file in tip.items() if path not in touched}
    base, theirs = (rest | {path: files[path] for path in touched & files.keys()} for files in (base, theirs))
    keys = (key for files in (base, theirs) if removals for key in _keys(files, touched))
    return MergeInput(base, theirs, edits_of(keys))


def _keys(files: Files, paths: Collection[str]) -> Iterator[str]:
    """Yield the keys of the notes' bullets, and of the entries that are nested under those."""
    for block in _bullets(files, paths):
        yield block.key
        yield from nested_lines.keys_in(block.details)


def _bullets(files: Files, paths: Collection[str]) -> Iterator[Block]:
    for path in paths:
        if note := note_at(files, path):
            yield from (block for section in note.sections for block in section.body if block.is_bullet)
