"""Applies a save to a drive's tip, whichever revision its changes were made against.

Changes against the tip are applied directly. Changes against an older revision, a stale save, are applied to that
revision, and the result is merged into the tip. A save is never refused for being stale.
"""

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

from memrepo_notes.diff import HistoryIndex, KnownEdits, Tombstone
from memrepo_notes.errors import Refused
from memrepo_notes.files import (
    MEMORY,
    File,
    Files,
    FreePaths,
    block_at,
    changed_paths,
    is_markdown,
    key_in,
    links,
    note_at,
)
from memrepo_notes.markdown import Block, blocks, edit
from memrepo_notes.merge import Merged, merge
from memrepo_notes.projects import Projects
from memrepo_notes.remarks import Remark, leftover
from memrepo_notes.save.changes import (
    Change,
    DescribeChange,
    ForgetChange,
    MoveChange,
    RememberChange,
    ReviseChange,
    WriteChange,
)
from memrepo_notes.save.draft import Draft, Stamp, move_files
from memrepo_notes.save.entry_lookup import locate
from memrepo_notes.save.kept_moves import in_order, overtaken, places
from memrepo_notes.save.old_bases import narrowed


class Revision(NamedTuple):
    """A commit's id, and its position in the drive's history."""

    id: str
    serial: int


class Author(NamedTuple):
    """Who is saving."""

    stamp: Stamp
    session: str | None = None
    loaded: int | None = None  # the serial of the revision that its session started from


@dataclass
class Saved:
    """The drive's files after a save, with what the save did that the files alone would not show."""

    files: Files
    touched: set[str] = field(default_factory=set)
    edits: KnownEdits = field(default_factory=KnownEdits)
    conflicts: list[Remark] = field(default_factory=list)
    late: list[Tombstone] = field(default_factory=list)  # for entries that were already gone from the tip
    seconded: set[str] = field(default_factory=set)  # keys of entries that a merged save added, perhaps again
    absorbed: dict[str, str] = field(default_factory=dict)  # from the id of an entry to the one it was merged into
    repeated: set[str] = field(default_factory=set)  # ids of entries that were remembered again, and did not change
    is_undo: bool = False


class Saver:
    """Carries out one save, undo or push, without changing anything that it is given.

    `files_at` returns the drive's files at a revision id. `max_removed` limits a merge, as in `compare`.
    """

    def __init__(
        self,
        tip: Files,
        history: HistoryIndex,
        files_at: Callable[[str], Files],
        author: Author,
        max_removed: int | None = None,
    ) -> None:
        self._max_removed = max_removed
        self._history = history
        self._files_at = files_at
        self._author = author
        self._saved = Saved(tip)

    def save(self, changes: Sequence[Change], base: Revision | None, *, stale: bool) -> Saved:
        """Apply the changes, which were made against `base`. `stale` says that `base` is no longer the tip.

        Without a base, the changes apply to the tip and may not overwrite a file.
        """
        # The last description wins, so these are not merged: they are set at the tip once all else is done.
        descriptions = [change for change in changes if isinstance(change, DescribeChange)]
        changes = [change for change in changes if not isinstance(change, DescribeChange)]
        tip = self._saved.files
        merge_targets = self._merge_targets({change.entry for change in changes if isinstance(change, ForgetChange)})
        if base is None:
            self._at_tip(changes, self._without_base)
        elif not stale:
            self._at_tip(changes)
        elif self._needs_no_merge(changes, base):
            moves = self._history.moves_since(base.serial)
            self._at_tip(changes, lambda change, draft: _follow(change, moves, draft))
        else:
            self._at_tip(self._merge_from(base, changes))
        self._at_tip([ForgetChange(entry) for entry in merge_targets])
        self._at_tip(descriptions)
        if base is None or stale:
            self._follow_projects(tip, base and base.serial)
        return self._saved

    def undo(self, commit: Revision, parent: str, done: KnownEdits) -> Saved:
        """Revert `commit`, whose edits were `done`, by merging its parent into the tip with the commit as base."""
        saved, after = self._saved, self._files_at(commit.id)
        before = Draft(self._files_at(parent), self._author.stamp, HistoryIndex(), {})
        later = self._history.moves_since(commit.serial)
        staying = overtaken(done.moves, later, before.files, after, saved.files)
        placed = places(staying, later, before.files, saved.files)
        for move in in_order(placed):
            before.apply(move)
        back = {new: placed.get(old, old) for old, new in done.moves.items()}
        inverse = KnownEdits(moves={new: old for new, old in back.items() if new != old}, complete=True)
        inverse.add(
            *(
                Tombstone(successor, heirs={tombstone.entry: True})
                for tombstone in done.all()
                for successor in tombstone.heirs
            )
        )
        saved.is_undo = True
        self._merge_giving_way(commit, after, before.files, inverse)
        saved.conflicts += self.finish_moves(commit.serial, staying, takes_out=True)
        return saved

    def finish_text(self, commit: Revision, parent: str, paths: Container[str], *, takes_out: bool) -> list[Remark]:
        """After `undo`, try again to revert or restore a commit's edits to these files, and return what still stays.

        Other commits' edits were in the way.
        """
        start, end = self._files_at(parent), self._files_at(commit.id)
        start, end = (end, start) if takes_out else (start, end)
        moved = self._moves_since(commit.serial)
        theirs = {path: file for path, file in start.items() if moved.get(path, path) not in paths}
        theirs |= {path: file for path, file in end.items() if moved.get(path, path) in paths}
        remarks, self._saved.conflicts = self._saved.conflicts, []
        self._merge_giving_way(commit, start, theirs, KnownEdits())
        left, self._saved.conflicts = self._saved.conflicts, remarks
        return [remark for remark in left if remark.code == "edited_since"]

    def finish_moves(self, serial: int, moves: Mapping[str, str], *, takes_out: bool) -> list[Remark]:
        """After `undo`, try again to revert or restore the moves of a commit, and return the files that still stay."""
        saved, left, moved = self._saved, [], self._moves_since(serial)
        for old, new in moves.items():
            now, (start, end) = moved.get(new, new), (new, old) if takes_out else (old, new)
            if now == start and now in saved.files and end not in saved.files:
                self._at_tip([MoveChange(start, end)])
            elif now != end and now in saved.files:
                left.append(leftover("moved_since", now))
        return left

    def _moves_since(self, serial: int) -> dict[str, str]:
        """Return the moves after the commit `serial`, with those of this save so far."""
        edits = KnownEdits(moves=self._history.moves_since(serial))
        edits.move(self._saved.edits.moves)
        return edits.moves

    def _merge_giving_way(self, commit: Revision, old: Files, theirs: Files, edits: KnownEdits) -> None:
        """Merge for a revert. A note that has been described anew keeps that line of the index, and gets no second."""
        saved, tip = self._saved, self._saved.files
        moves = self._merge(commit, old, theirs, edits).moves
        had, has = links.index_lines(tip), links.index_lines(saved.files)
        former = {new: old for old, new in moves.items()}
        extra: dict[tuple[int, int], list[Block]] = {}
        for path, lines in has.items():
            known = {links.without_links(block.text) for block in had.get(former.get(path, path), {}).values()}
            is_new = [at for at, block in lines.items() if links.without_links(block.text) not in known]
            if len(lines) > len(had.get(former.get(path, path), lines)) and len(is_new) < len(lines):
                extra |= {at: [] for at in is_new}
        if extra and (memory := note_at(saved.files, MEMORY)):
            saved.files = {**saved.files, MEMORY: File(edit.rewrite(memory, extra))}
            saved.conflicts.append(leftover("edited_since", MEMORY))

    def push(
        self, base: Files, theirs: Files, serial: int, *, oldest: int, own: Container[int], taught: set[str]
    ) -> Saved:
        """Merge the files of a git push, `theirs`, into the tip.

        `base` is the merge base, which includes our commits up to `serial`. Entries that were removed after the commit
        `oldest` stay removed unless their keys are in `taught`. `own` has the serials of the commits that merged this
        writer's earlier pushes, whose removals the writer knows of.
        """
        tip = self._saved.files
        self._merge(Revision("", serial), base, theirs, KnownEdits(taught=taught), oldest, own)
        self._follow_projects(tip, serial)
        return self._saved

    def _follow_projects(self, tip: Files, base: int | None) -> None:
        """Take the new files along that were put in a project's folder after it had moved, unseen by their writer."""
        saved = self._saved
        if new := [path for path in saved.touched if path in saved.files and path not in tip]:
            moved = self._moved_unseen if base is None else self._history.moves_since(base).get
            if wanted := Projects(saved.files).moves_after_notes(new, moved):
                moves = FreePaths(saved.files).take_all(wanted)
                saved.files = move_files(saved.files, moves, saved.edits, saved.touched)

    def _moved_unseen(self, path: str) -> str | None:
        """Return where another writer has moved a file since the author's session started."""
        author = self._author
        return None if author.loaded is None else self._history.moved_unseen(path, author.loaded, author.session)

    def _merge_targets(self, ids: set[str]) -> set[str]:
        """Return the ids of the entries that dreams have merged these entries into, directly or not.

        Such an entry says what the merged one said, so forgetting the merged one must forget it too.
        """
        found: set[str] = set()
        while merged := set(filter(self._history.merged_into, ids)):
            merged -= locate(self._saved.files, merged, self._history, exactly=True).keys()
            ids = {successor for entry in merged if (successor := self._history.merged_into(entry))} - found
            found |= ids
        return found

    def _needs_no_merge(self, changes: Sequence[Change], base: Revision) -> bool:
        """Return whether stale changes can apply directly: they touch only entries, unchanged since `base`."""
        if not all(isinstance(change, RememberChange | ReviseChange | ForgetChange) for change in changes):
            return False
        has_links = any(
            isinstance(change, RememberChange | ReviseChange) and links.may_hold(change.text) for change in changes
        )
        if has_links and self._history.moves_since(base.serial):
            return False
        ids = _ids(changes)
        removed = self._history.since(base.serial, of=ids).tombstones if ids else {}
        found = locate(self._saved.files, ids, self._history, exactly=True)
        return all(entry in found and key_in(entry) not in removed for entry in ids)

    def _without_base(self, change: Change, draft: Draft) -> Change:
        """Adapt a change that has no base: refuse to overwrite a file, and follow a move that it has missed."""
        if isinstance(change, WriteChange) and change.path in draft.files:
            detail = f"'{change.path}' exists. To change it, read it and send the revision that you read as 'base'."
            raise Refused("exists", detail)
        if (
            isinstance(change, RememberChange | MoveChange)
            and change.path not in draft.files
            and change.path not in draft.touched
        ):
            moved = self._moved_unseen(change.path)
            if moved is not None and moved in draft.files and (isinstance(change, MoveChange) or is_markdown(moved)):
                return replace(change, path=moved)
        return change

    def _at_tip(
        self, changes: Sequence[Change], adapt: Callable[[Change, Draft], Change] = lambda change, _: change
    ) -> None:
        """Apply the changes to the tip, each after passing through `adapt`.

        A change to an entry that is no longer there is merged from the last revision that had the entry.
        """
        if not changes:
            return
        saved = self._saved
        located = locate(saved.files, _ids(changes), self._history)
        draft = Draft(saved.files, self._author.stamp, self._history, located)
        draft.touched, draft.edits, draft.unmarked = saved.touched, saved.edits, saved.repeated
        by_base: dict[Revision, list[Change]] = {}
        for change in changes:
            if not isinstance(change, ReviseChange | ForgetChange) or change.entry in located:
                draft.apply(adapt(change, draft))
                continue
            removal = self._history.tombstone(change.entry) or self._history.tombstone(key_in(change.entry))
            if removal is None:
                raise _no_entry(change.entry)
            # The id was valid once, so treat the change as stale, with the last revision that had the entry as base.
            record, tombstone = removal
            if not (tombstone.forgotten and isinstance(change, ForgetChange)):
                by_base.setdefault(Revision(record.parent, record.serial - 1), []).append(change)
        saved.files = draft.files
        for base, stale in by_base.items():
            for change in self._merge_from(base, stale):
                if isinstance(change, ReviseChange):
                    raise _no_entry(change.entry)

    def _merge_from(self, base: Revision, changes: Sequence[Change]) -> list[Change]:
        """Apply the changes to `base`, and merge that into the tip. Return those still to apply at the tip."""
        old = self._files_at(base.id)
        located = locate(old, _ids(changes), self._history, at=base.serial)
        theirs = Draft(old, self._author.stamp, self._history, located)
        left: list[Change] = []
        for change in changes:
            if isinstance(change, ReviseChange | ForgetChange) and change.entry not in located:
                left.append(change)
            else:
                theirs.apply(change)
        merged = self._merge(base, old, theirs.files, theirs.edits)
        self._saved.repeated |= theirs.unmarked
        for change in theirs.repeated:
            # The base already had this entry, so remembering it changed nothing. If it was removed since, add it again.
            key, path = blocks.key_of(change.text), merged.paths.get(change.path, change.path)
            note = note_at(merged.files, path)
            if is_markdown(path) and not (note and any(note.find(merged.keys.get(key, key)))):
                left.insert(0, replace(change, path=path))
        return left

    def _merge(
        self,
        base: Revision,
        old: Files,
        theirs: Files,
        edits: KnownEdits,
        oldest: int | None = None,
        own: Container[int] = (),
    ) -> Merged:
        """Merge `theirs`, which is `old` after `edits`, into the tip, and record the outcome in the result.

        `oldest` and `own` are as in `push`.
        """
        saved, history, since = self._saved, self._history, base.serial if oldest is None else oldest
        undone = history.removals_at(base.serial) if saved.is_undo else []

        def edits_of(keys: Iterable[str] | None) -> KnownEdits:
            merged_into = (successor for record in undone for successor in record.absorbed.values())
            known = history.since(since, own, None if keys is None else chain(keys, merged_into))
            return replace(known, moves=history.moves_since(base.serial))

        old, theirs, ours = narrowed(
            old, saved.files, theirs, history.removals_since(since), edits_of, self._max_removed
        )
        ours.add(*saved.edits.all())
        for record in undone:
            if record.parent == base.id:
                # A stale save removed the same entries as the commit did. Undoing the commit must not undo that save.
                ours.add(*record.tombstones)
            # Do not restore an entry that a dream merged into one that has been removed since: it says the same.
            ours.add(*(Tombstone(entry) for entry, successor in record.absorbed.items() if ours.fate(successor)))
        ours.move(saved.edits.moves)
        source = self._author.stamp.source
        merged = merge(
            old,
            saved.files,
            theirs,
            ours,
            edits,
            their_source=source,
            our_sources=self._history.sources,
            is_undo=saved.is_undo,
            max_removed=self._max_removed,
        )
        saved.touched |= changed_paths(saved.files, merged.files)
        saved.files = merged.files
        saved.conflicts += merged.conflicts
        saved.seconded |= {block_at(merged.theirs.new, spot).key for spot in merged.theirs.added}
        saved.edits.move(merged.moves)
        saved.edits.taught |= {merged.keys.get(key, key) for key in edits.taught}
        saved.edits.replaced |= edits.replaced
        saved.edits.relinked |= edits.relinked | set(merged.keys.values())
        for before, after in merged.relinked:
            saved.edits.revise(before, after)
        tombstones = merged.theirs.tombstones()
        saved.edits.add(*tombstones)
        for tombstone in () if saved.is_undo else tombstones:
            # What they did to an entry of the base, they did to what it has become at the tip.
            fate = ours.fate(tombstone.entry, merged.theirs.had)
            if fate and tombstone.forgotten:
                for successor in (successor for successor, sure in fate.successors.items() if sure):
                    saved.edits.add(Tombstone(successor, forgotten=True))
            if fate and fate.forgotten:
                # Their edit is gone with the entry. A checkout still has it, and may edit it again.
                saved.late += [
                    Tombstone(successor, True, late=True) for successor, sure in tombstone.heirs.items() if sure
                ]
            elif fate:
                saved.late.append(replace(tombstone, entry=fate.entry, late=True))
        return merged


def _ids(changes: Sequence[Change]) -> set[str]:
    return {change.entry for change in changes if isinstance(change, ReviseChange | ForgetChange)}


def _follow(change: Change, moves: Mapping[str, str], draft: Draft) -> Change:
    """Return the change, redirected to its note's new path if it adds an entry to a note that has moved."""
    if isinstance(change, RememberChange) and (to := moves.get(change.path)) and to in draft.files and is_markdown(to):
        return replace(change, path=to)
    return change


def _no_entry(entry_id: str) -> Refused:
    return Refused("not_found", f"There is no entry '{entry_id[:64]}'. Read the note or search for the entry's id.")
