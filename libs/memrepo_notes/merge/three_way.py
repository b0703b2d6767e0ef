"""The three-way merge of a drive.

Takes: three revisions. "Base" is what the later writer read, "ours" is the drive's tip, and "theirs" is the base with
the later writer's changes.
Gives: the merged files, and a remark for each conflict.

    base          ours          theirs        merged
    - Uses npm    - Uses bun    - Uses npm    - Uses bun
    - Likes tea   - Likes tea   - Runs zsh    - Runs zsh

Invariants: no entry is lost that neither side removed, and none comes back that one side removed and the other left
alone. The entries are the same whichever side is later. No conflict marker is written, and lines that nobody touched
keep their bytes.
"""

from collections.abc import Callable
from dataclasses import replace

from memrepo_notes.diff import Diff, KnownEdits, compare, find_moves
from memrepo_notes.files import File, Files, NoteEntry, changed_paths, key_in, links, note_at
from memrepo_notes.merge import nested_lines
from memrepo_notes.merge.entry_verdicts import MergeRules, decide_entries
from memrepo_notes.merge.file_outcomes import FileMerger, Merged


def merge(
    base: Files,
    ours: Files,
    theirs: Files,
    our_edits: KnownEdits | None = None,
    their_edits: KnownEdits | None = None,
    *,
    their_source: str | None = None,
    our_sources: Callable[[str], tuple[str, ...]] = lambda key: (),
    is_undo: bool = False,
    max_removed: int | None = None,
) -> Merged:
    """Merge `theirs` into `ours`, both of which descend from `base`.

    `our_edits` and `their_edits` are what each side is known to have done; the rest is guessed from the files. When
    both sides add the same entry, it gets both sources: `their_source` is the later writer's link, and `our_sources`
    looks up ours by key, for lines that name none. `is_undo` says that `theirs` reverts a commit.
    `max_removed` limits `theirs`, as in `compare`.
    """
    mine, other = our_edits or KnownEdits(), their_edits or KnownEdits()
    our_paths, their_paths = changed_paths(base, ours), changed_paths(base, theirs)
    our_moves, their_moves = find_moves(base, ours, our_paths, mine), find_moves(base, theirs, their_paths, other)
    relinked: list[list[tuple[NoteEntry, NoteEntry]]] = [[], [], []]
    if our_moves or their_moves:
        (base, ours, theirs), relinked = _relinked(base, ours, theirs, our_moves, their_moves)
        our_paths, their_paths = changed_paths(base, ours), changed_paths(base, theirs)
    elif our_paths.isdisjoint(their_paths) and not is_undo:
        our_paths = set()
    keys = {before.key: after.key for pairs in relinked for before, after in pairs}
    mine, other = replace(mine.rekeyed(keys), moves=our_moves), replace(other.rekeyed(keys), moves=their_moves)
    their = compare(base, theirs, other, their_paths, max_removed)
    our = compare(base, ours, mine, our_paths)

    # An entry that one side forgot stays forgotten even if the other side indented it under another entry.
    if ours_without := _without_forgotten(our, other):
        our = compare(base, {**ours, **ours_without}, mine, our_paths)
    if theirs_without := _without_forgotten(their, mine):
        their = compare(base, {**theirs, **theirs_without}, other, their_paths)
    origins = {new: old for old, new in their_moves.items()}

    def is_blocked(key: str, path: str) -> bool:
        if key not in mine.tombstones or key in other.taught:
            return False
        path = origins.get(path, path)
        note = note_at(ours, our_moves.get(path, path))
        return not (note and any(note.find(key)))

    rules = MergeRules(is_blocked, our_sources, their_source, mine.relinked | other.relinked, is_undo)
    merged = FileMerger(
        our, their, decide_entries(our, their, rules), rules, lambda one, other: merge({}, one, other)
    ).merged()
    merged.keys, merged.relinked = keys, [(before.id, after.id) for before, after in relinked[1]]
    return merged


def _relinked(
    base: Files, ours: Files, theirs: Files, our_moves: dict[str, str], their_moves: dict[str, str]
) -> tuple[list[Files], list[list[tuple[NoteEntry, NoteEntry]]]]:
    """Return the three revisions with their links updated to the files' final paths.

    A link that only follows a move then counts as nobody's edit. Also return, for each revision, its changed entries as
    (before, after).
    """
    final = our_moves | their_moves
    trees: list[Files] = []
    entries = []
    for files, done in ((base, {}), (ours, our_moves), (theirs, their_moves)):
        moves = {done.get(path, path): to for path, to in final.items()}
        moves |= {path: final[path] for path in done if path not in files}
        changed = links.follow(files, {path: to for path, to in moves.items() if path != to})
        entries.append(links.relinked_entries(files, changed))
        trees.append({**files, **changed})
    return trees, entries


def _without_forgotten(side: Diff, other: KnownEdits) -> dict[str, File]:
    """Return the notes in which `side` nested an entry that the other side forgot, without that entry."""
    keys = {key_in(tombstone.entry) for tombstone in other.all() if tombstone.forgotten}
    return nested_lines.without_newly_nested(side, keys) if keys else {}
