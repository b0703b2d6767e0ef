"""Narrows the merge of a save whose base is far behind to the notes that it can affect.

A merge compares the base with the tip, and reads every tombstone in between. After large writes, that would take
memory in proportion to all that the drive has been through, however small the save is.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from memrepo_notes.diff import Diff, KnownEdits, compare
from memrepo_notes.files import MEMORY, Files, block_at, changed_paths, key_in, lines_in, note_at
from memrepo_notes.markdown import Block
from memrepo_notes.merge import nested_lines

# A merge is narrowed if the notes that have changed since its base have more lines, or there are more tombstones.
MANY = 5_000


class MergeInput(NamedTuple):
    base: Files
    theirs: Files
    our_edits: KnownEdits


def narrowed(
    base: Files,
    tip: Files,
    theirs: Files,
    removals: int,
    edits_of: Callable[[Iterable[str] | None], KnownEdits],
    max_removed: int | None,
) -> MergeInput:
    """Return what to merge into the tip. `edits_of` returns the edits since `base`: of these keys, or else all.

    A file that the merge cannot affect is given as it is at the tip, so that neither side seems to have changed it.
    """
    ours = changed_paths(base, tip)
    if max(removals, lines_in(base, ours), lines_in(tip, ours)) <= MANY:
        return MergeInput(base, theirs, edits_of(None))
    touched = changed_paths(base, theirs)
    edited, added = _changed_keys(compare(base, theirs, KnownEdits(complete=True), touched, max_removed))
    known = edits_of(chain(edited, added))
    known.only = set(edited)
    # What they edited may have been revised since, or moved to another note.
    edited.update(key_in(heir) for tombstone in known.all() for heir in tombstone.heirs)
    touched |= {MEMORY, *known.moves, *known.moves.values()}
    touched |= {path for path in ours - touched if edited and not edited.isdisjoint(_keys(_bullets(tip, path)))}
    rest = {path: file for path, file in tip.items() if path not in touched}
    base, theirs = (rest | {path: files[path] for path in touched & files.keys()} for files in (base, theirs))
    return MergeInput(base, theirs, known)


def _changed_keys(diff: Diff) -> tuple[set[str], Iterator[str]]:
    """Return the keys of the bullets that a diff edits, moves or removes, and of those that it brings."""
    new = [*diff.added, *(one.spot for outcome in diff.outcomes.values() for one in outcome.successors)]
    return {block_at(diff.old, spot).key for spot in diff.outcomes}, _keys(map(partial(block_at, diff.new), new))


def _keys(bullets: Iterable[Block]) -> Iterator[str]:
    """Yield the keys of the bullets, and of the entries that are nested under them."""
    for block in bullets:
        yield block.key
        yield from nested_lines.keys_in(block.details)


def _bullets(files: Files, path: str) -> Iterator[Block]:
    note = note_at(files, path)
    return (block for section in (note.sections if note else ()) for block in section.body if block.is_bullet)
