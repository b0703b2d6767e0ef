"""A save: changes that were made against any revision, brought to the tip."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes.diff.history_index import HistoryIndex
from memrepo_notes.diff.tombstones import KnownEdits, Tombstone
from memrepo_notes.errors import Refused
from memrepo_notes.files import links
from memrepo_notes.files.entries import key_in
from memrepo_notes.files.files import Files, block_at, changed_paths, is_markdown, note_at
from memrepo_notes.markdown import blocks
from memrepo_notes.merge.file_outcomes import Merged
from memrepo_notes.merge.three_way import merge
from memrepo_notes.remarks import Remark
from memrepo_notes.save.changes import (
    Change,
    DescribeChange,
    ForgetChange,
    MoveChange,
    RememberChange,
    ReviseChange,
    WriteChange,
)
from memrepo_notes.save.draft import Draft, Stamp
from memrepo_notes.save.entry_lookup import locate


class Revision(NamedTuple):
    id: str
    serial: int


class Author(NamedTuple):
    stamp: Stamp
    session: str | None = None
    loaded: int | None = None  # the serial of the revision that its session started from


@dataclass
class Saved:
    """The drive after a save, and what the two trees alone would not tell."""

    files: Files
    touched: set[str] = field(default_factory=set)
    edits: KnownEdits = field(default_factory=KnownEdits)
    conflicts: list[Remark] = field(default_factory=list)
    late: list[Tombstone] = field(default_factory=list)  # for entries that had already left the tip
    seconded: set[str] = field(default_factory=set)  # keys of entries that it added and that were there already
    absorbed: dict[str, str] = field(default_factory=dict)  # from the id of an entry to the one it was merged into
    is_undo: bool = False


class Saver:
    """One save. Nothing that it is given is changed."""

    def __init__(self, tip: Files, history: HistoryIndex, files_at: Callable[[str], Files], author: Author) -> None:
        self._history = history
        self._files_at = files_at
        self._author = author
        self._saved = Saved(tip)

    def save(self, changes: Sequence[Change], base: Revision | None, *, stale: bool) -> Saved:
        # The last description wins, so these are not merged: they are set at the tip once all else is done.
        descriptions = [change for change in changes if isinstance(change, DescribeChange)]
        changes = [change for change in changes if not isinstance(change, DescribeChange)]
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
        return self._saved

    def undo(self, commit: Revision, parent: str, done: KnownEdits) -> Saved:
        """Takes back a commit, which did what `done` says."""
        inverse = KnownEdits(moves={new: old for old, new in done.moves.items()}, complete=True)
        inverse.add(
            *(
                Tombstone(successor, heirs={tombstone.entry: True})
                for tombstone in done.all()
                for successor in tombstone.heirs
            )
        )
        self._saved.is_undo = True
        self._merge(commit, self._files_at(commit.id), self._files_at(parent), inverse)
        return self._saved

    def push(
        self, base: Files, theirs: Files, serial: int, *, oldest: int, own: Container[int], taught: set[str]
    ) -> Saved:
        """`base` has all up to `serial`. Of what left after `oldest`, only `taught` may come back."""
        ours = replace(self._history.since(oldest, but=own), moves=self._history.moves_since(serial))
        self._merge(Revision("", serial), base, theirs, KnownEdits(taught=taught), ours)
        return self._saved

    def _merge_targets(self, ids: set[str]) -> set[str]:
        """What a dream has merged these entries into. It says what they said, so it is forgotten with them."""
        found: set[str] = set()
        while merged := set(filter(self._history.merged_into, ids)):
            merged -= locate(self._saved.files, merged, self._history, exactly=True).keys()
            ids = {successor for entry in merged if (successor := self._history.merged_into(entry))} - found
            found |= ids
        return found

    def _needs_no_merge(self, changes: Sequence[Change], base: Revision) -> bool:
        """Whether the changes are to entries, all of which the tip has as the base had them."""
        if not all(isinstance(change, RememberChange | ReviseChange | ForgetChange) for change in changes):
            return False
        has_links = any(
            isinstance(change, RememberChange | ReviseChange) and links.may_hold(change.text) for change in changes
        )
        if has_links and self._history.moves_since(base.serial):
            return False
        ids = _ids(changes)
        removed = self._history.since(base.serial).tombstones if ids else {}
        found = locate(self._saved.files, ids, self._history, exactly=True)
        return all(entry in found and key_in(entry) not in removed for entry in ids)

    def _without_base(self, change: Change, draft: Draft) -> Change:
        if isinstance(change, WriteChange) and change.path in draft.files:
            detail = f"'{change.path}' exists. To change it, read it and send the revision that you read as 'base'."
            raise Refused("exists", detail)
        author = self._author
        if (
            isinstance(change, RememberChange | MoveChange)
            and change.path not in draft.files
            and change.path not in draft.touched
        ):
            moved = (
                None
                if author.loaded is None
                else self._history.moved_unseen(change.path, author.loaded, author.session)
            )
            if moved is not None and moved in draft.files and (isinstance(change, MoveChange) or is_markdown(moved)):
                return replace(change, path=moved)
        return change

    def _at_tip(
        self, changes: Sequence[Change], adapt: Callable[[Change, Draft], Change] = lambda change, _: change
    ) -> None:
        if not changes:
            return
        saved = self._saved
        located = locate(saved.files, _ids(changes), self._history)
        draft = Draft(saved.files, self._author.stamp, self._history, located)
        draft.touched, draft.edits = saved.touched, saved.edits
        by_base: dict[Revision, list[Change]] = {}
        for change in changes:
            if not isinstance(change, ReviseChange | ForgetChange) or change.entry in located:
                draft.apply(adapt(change, draft))
                continue
            removal = self._history.tombstone(change.entry) or self._history.tombstone(key_in(change.entry))
            if removal is None:
                raise _no_entry(change.entry)
            # The id was good once, so the writer is merely stale: its base is the last revision with that entry.
            record, tombstone = removal
            if not (tombstone.forgotten and isinstance(change, ForgetChange)):
                by_base.setdefault(Revision(record.parent, record.serial - 1), []).append(change)
        saved.files = draft.files
        for base, stale in by_base.items():
            for change in self._merge_from(base, stale):
                if isinstance(change, ReviseChange):
                    raise _no_entry(change.entry)

    def _merge_from(self, base: Revision, changes: Sequence[Change]) -> list[Change]:
        """Returns what is left for the tip to take."""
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
        for change in theirs.repeated:
            # The base had this text, so it was no change there. If it has been removed since, it is taught again.
            key, path = blocks.key_of(change.text), merged.paths.get(change.path, change.path)
            note = note_at(merged.files, path)
            if is_markdown(path) and not (note and any(note.find(merged.keys.get(key, key)))):
                left.insert(0, replace(change, path=path))
        return left

    def _merge(
        self, base: Revision, old: Files, theirs: Files, edits: KnownEdits, ours: KnownEdits | None = None
    ) -> Merged:
        saved = self._saved
        ours = ours or self._history.since(base.serial)
        ours.add(*saved.edits.all())
        for record in self._history.removals_at(base.serial) if saved.is_undo else ():
            if record.parent == base.id:
                # A stale writer has removed what the commit had removed already, and the undo comes after that too.
                ours.add(*record.tombstones)
            # What was merged into an entry that has left since would bring that entry's meaning back.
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
        )
        saved.touched |= changed_paths(saved.files, merged.files)
        saved.files = merged.files
        saved.conflicts += merged.conflicts
        saved.seconded |= {block_at(merged.theirs.new, spot).key for spot in merged.theirs.added}
        saved.edits.move(merged.moves)
        saved.edits.taught |= {merged.keys.get(key, key) for key in edits.taught}
        saved.edits.relinked |= edits.relinked | set(merged.keys.values())
        for before, after in merged.relinked:
            saved.edits.revise(before, after)
        tombstones = merged.theirs.tombstones()
        saved.edits.add(*tombstones)
        for tombstone in tombstones:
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
            elif fate and (tombstone.heirs or not saved.is_undo):
                saved.late.append(replace(tombstone, entry=fate.entry, late=True))
        return merged


def _ids(changes: Sequence[Change]) -> set[str]:
    return {change.entry for change in changes if isinstance(change, ReviseChange | ForgetChange)}


def _follow(change: Change, moves: Mapping[str, str], draft: Draft) -> Change:
    if isinstance(change, RememberChange) and (to := moves.get(change.path)) and to in draft.files and is_markdown(to):
        return replace(change, path=to)
    return change


def _no_entry(entry_id: str) -> Refused:
    return Refused("not_found", f"There is no entry '{entry_id[:64]}'. Read the note or search for the entry's id.")
