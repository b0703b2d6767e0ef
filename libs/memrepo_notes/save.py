"""A save: changes that were made against any revision, brought to the tip."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes import blocks
from memrepo_notes.changes import Change, Forget, Move, Remember, Revise, Write
from memrepo_notes.draft import Draft, Stamp
from memrepo_notes.entries import entries_at, key_in
from memrepo_notes.errors import Refused
from memrepo_notes.files import Files, block_at, changed_paths, note_at
from memrepo_notes.intent import Intent
from memrepo_notes.merge import Merged, merge
from memrepo_notes.past import Past, Tombstone
from memrepo_notes.remarks import Remark


class Revision(NamedTuple):
    id: str
    serial: int


@dataclass(frozen=True)
class Writer:
    stamp: Stamp
    session: str | None = None
    loaded: int | None = None  # the serial of the revision that its session started from


@dataclass
class Saved:
    """The drive after a save, and what the two trees alone would not tell."""

    files: Files
    touched: set[str]
    intent: Intent
    conflicts: list[Remark] = field(default_factory=list)
    late: list[Tombstone] = field(default_factory=list)  # for entries that had already left the tip
    seconded: set[str] = field(default_factory=set)  # keys of entries that it added and that were there already


class Saver:
    """One save. Nothing that it is given is changed."""

    def __init__(self, tip: Files, past: Past, files_at: Callable[[str], Files], writer: Writer) -> None:
        self._past = past
        self._files_at = files_at
        self._writer = writer
        self._draft = Draft(tip, writer.stamp, past)
        self._saved = Saved(self._draft.files, self._draft.touched, self._draft.intent)

    def save(self, changes: Sequence[Change], base: Revision | None, *, stale: bool) -> Saved:
        if base is None:
            for change in changes:
                self._apply_unbased(change)
        elif not stale:
            for change in changes:
                self._apply(change)
        elif all(self._needs_no_merge(change) for change in changes):
            moves = self._past.moves_since(base.serial)
            for change in changes:
                if isinstance(change, Remember) and moves.get(change.path) in self._draft.files:
                    change = replace(change, path=moves[change.path])
                self._apply(change)
        else:
            for change in self._merge_from(base, changes):
                self._apply(change)
        return self._saved

    def undo(self, commit: Revision, parent: str, done: Intent) -> Saved:
        """Takes back a commit, which did what `done` says."""
        inverse = Intent(moves={new: old for old, new in done.moves.items()}, complete=True)
        for key, heirs in done.heirs.items():
            for heir in heirs:
                inverse.revise(heir, key)
        self._merge(commit, self._files_at(commit.id), self._files_at(parent), inverse, removals_win=True)
        return self._saved

    def _needs_no_merge(self, change: Change) -> bool:
        if isinstance(change, Revise | Forget):
            return self._draft.locate(change.entry, exactly=True) is not None and not self._past.tombstone(change.entry)
        return isinstance(change, Remember)

    def _apply_unbased(self, change: Change) -> None:
        files, writer = self._draft.files, self._writer
        if isinstance(change, Write) and change.path in files:
            detail = f"'{change.path}' exists. To change it, read it and send the revision that you read as 'base'."
            raise Refused("exists", detail)
        if isinstance(change, Remember | Move) and change.path not in files and writer.loaded is not None:
            moved = self._past.moved_unseen(change.path, writer.loaded, writer.session)
            if moved is not None and moved in files and change.path not in self._draft.touched:
                change = replace(change, path=moved)
        self._apply(change)

    def _apply(self, change: Change) -> None:
        if isinstance(change, Revise | Forget) and not self._draft.locate(change.entry):
            # The id was good once, so the writer is merely stale: its base is the last revision with that entry.
            if grave := self._past.tombstone(change.entry) or self._past.tombstone(key_in(change.entry)):
                trail = grave[0]
                if not self._merge_from(Revision(trail.parent, trail.serial - 1), [change]):
                    return
            if isinstance(change, Forget) and (grave or key_in(change.entry) in self._draft.intent.forgotten):
                return
        self._draft.apply(change)

    def _merge_from(self, base: Revision, changes: Sequence[Change]) -> list[Change]:
        """Returns the changes to entries that the base does not have, for the tip to take."""
        old = self._files_at(base.id)
        theirs = Draft(old, self._writer.stamp, Past())
        later: list[Change] = []
        for change in changes:
            if isinstance(change, Revise | Forget) and not theirs.locate(change.entry):
                if not (isinstance(change, Forget) and key_in(change.entry) in theirs.intent.forgotten):
                    later.append(change)
            else:
                theirs.apply(change)
        merged = self._merge(base, old, theirs.files, theirs.intent)
        self._draft.intent.taught |= theirs.intent.taught
        for change in theirs.remembered:
            # The base had this text, so it was no change there; but it has been removed since, and is taught again.
            key, path = blocks.key_of(change.text), merged.paths.get(change.path, change.path)
            note = note_at(self._draft.files, path)
            if key in theirs.intent.taught and not (note and any(note.find(key))):
                self._draft.apply(replace(change, path=path))
        return later

    def _merge(
        self, base: Revision, old: Files, theirs: Files, intent: Intent, *, removals_win: bool = False
    ) -> Merged:
        draft, saved = self._draft, self._saved
        ours = self._past.since(base.serial)
        ours.move(draft.intent.moves)
        merged = merge(
            old,
            draft.files,
            theirs,
            ours,
            intent,
            their_source=self._writer.stamp.source,
            our_sources=self._past.sources,
            removals_win=removals_win,
        )
        draft.touched |= changed_paths(draft.files, merged.files)
        draft.files.clear()
        draft.files.update(merged.files)
        draft.intent.move(merged.moves)
        saved.conflicts += merged.conflicts
        saved.seconded |= {block_at(merged.theirs.new, spot).key for spot in merged.theirs.added}
        self._record_fates(merged, ours)
        for key, heirs in intent.heirs.items():
            for heir in heirs:
                draft.intent.revise(key, heir)
        return merged

    def _record_fates(self, merged: Merged, ours: Intent) -> None:
        their, intent = merged.theirs, self._draft.intent
        steps = {
            spot: step for spot, step in their.steps.items() if block_at(their.old, spot).kind is blocks.Kind.ENTRY
        }
        for spot, entry in entries_at(their.old, steps).items():
            step = steps[spot]
            heirs = {block_at(their.new, heir.spot).key: heir.sure for heir in step.heirs}
            if entry.key in heirs:
                continue
            fate = ours.fate(entry.key)
            intent.departed.add(entry.key)
            for heir, sure in heirs.items():
                intent.revise(entry.key, heir, sure=sure)
            if step.forgotten:
                for key in (entry.key, *(heir for heir, sure in (fate.heirs if fate else {}).items() if sure)):
                    intent.forget(key)
            if fate and not fate.forgotten and (heirs or step.forgotten):
                self._saved.late.append(Tombstone(entry.id, step.forgotten, heirs, late=True))
