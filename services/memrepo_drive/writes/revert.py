"""Reverts a commit: merges the files as they were before it, and corrects that by the history of its entries."""

from collections.abc import Container, Iterator
from itertools import chain

from memrepo_drive.git import Commit
from memrepo_drive.history import diff_of
from memrepo_drive.open_drive import OpenDrive, RevertStep
from memrepo_notes.diff import SaveRecord
from memrepo_notes.files import key_in
from memrepo_notes.projects import Projects
from memrepo_notes.remarks import SHORTFALLS, Remark
from memrepo_notes.save import CheckedSave, Revision, Saved, Saver, day_of, keep_folders
from memrepo_notes.save.revert import PastSave, Teachings, correct, related_keys

_MEMORY_PER_RECORDED_BYTE = 2
_UNFINISHED = ("edited_since", "moved_since")


class Reverter:
    """Reverts one commit that is not reverted. For a revert, that puts back what it took out, or the reverse."""

    def __init__(self, drive: OpenDrive, commit: Commit) -> None:
        self._drive, self._repository = drive, drive.repository
        self._steps = drive.reverts.all()
        self._original = drive.reverts.step_of(commit).origin
        # The newest of the chain has left the original as `commit` did, and has the least to be merged with.
        self._last = drive.reverts.newest(self._original.serial) or self._original

    def revert(self, saver: Saver) -> Saved:
        repository, last = self._repository, self._repository.commit_at(self._last.revision)
        repository.room.require(self._drive.history_index.memory_bytes * _MEMORY_PER_RECORDED_BYTE)
        saved = saver.undo(_revision(last), repository.revision_before(last), last.trailer.known_edits)
        merged = [last.trailer.serial]
        if last.trailer.undoes:
            # The last revert may have left something, or have finished another, so that its inverse falls short.
            remarks, takes_out = [*last.trailer.remarks, *saved.conflicts], not self._last.takes_out
            left = self._finish(saver, self._original, remarks, {one.path for one in remarks}, merged, takes_out)
            saved.conflicts = [*(one for one in saved.conflicts if one.code not in _UNFINISHED), *left]
        for step in self._earlier_steps():
            remarks = repository.commit_at(step.revision).trailer.remarks
            self._finish(saver, step.origin, remarks, saved.touched, merged, step.takes_out)
        teachings = self._teachings(merged)
        correct(saved, repository.files, teachings, teachings.reverted ^ set(self._span(self._original)))
        if saved.edits.moves or not saved.touched <= saved.files.keys():
            # What has been added to a project's folder since stays in the project, whatever becomes of its note.
            before = repository.files_at(repository.commit_at(repository.revision_before(last)))
            keep_folders(saved, Projects(repository.files), exempt=before)
        return saved

    def _earlier_steps(self) -> list[RevertStep]:
        """Return the newest revert of each earlier commit, which this one may have been in the way of, newest first."""
        newest = {step.origin.serial: step for step in self._steps} if not self._last.takes_out else {}
        return [newest[serial] for serial in sorted(newest, reverse=True) if serial < self._original.serial]

    def _finish(
        self,
        saver: Saver,
        original: RevertStep,
        remarks: list[Remark],
        touched: Container[str],
        merged: list[int],
        takes_out: bool,
    ) -> list[Remark]:
        """Try again what the remarks say was left of reverting or restoring a commit, and return what still is.

        Text is tried only in the `touched` files, and the commit is then added to `merged`.
        """
        left = []
        if any(one.code == "moved_since" for one in remarks):
            moves = self._repository.commit_at(original.revision).trailer.moves
            left += saver.finish_moves(original.serial, moves, takes_out=takes_out)
        if paths := {one.path for one in remarks if one.code == "edited_since" and one.path in touched}:
            commit = self._repository.commit_at(original.revision)
            left += saver.finish_text(
                _revision(commit), self._repository.revision_before(commit), paths, takes_out=takes_out
            )
            merged.append(original.serial)
        return left

    def _span(self, original: RevertStep) -> range:
        """Return the serials that a revert of an original takes out: for an import with a history, all up to it."""
        is_replayed = self._repository.commit_at(original.revision).trailer.replayed
        return range(1 if is_replayed else original.serial, original.serial + 1)

    def _teachings(self, merged: list[int]) -> Teachings:
        """Follow the entries of the original, and of the commits whose reverts were `merged`, up to the tip."""
        drive, target = self._drive, self._span(self._original)
        spans = {step.origin.serial: self._span(step.origin) for step in self._steps}
        revertible = set(chain(target, *spans.values()))
        # What is older than every commit that was ever reverted is simply in effect.
        revisions = self._repository.mainline()[min(revertible) :]
        records = [record for record in drive.save_records if record.serial >= min(revertible)]
        keys = self._shared_keys(revisions, records, {*target, *merged})
        teachings = Teachings(
            related_keys(keys, records),
            target,
            revertible,
            drive.history_index.sources,
            Projects(self._repository.files).owner,
        )
        steps, by_serial = {step.serial: step for step in self._steps}, dict[int, list[SaveRecord]]()
        for record in records:
            by_serial.setdefault(record.serial, []).append(record)
        for commit in map(self._repository.commit_at, revisions):
            own = by_serial.get(commit.trailer.serial, [])
            if step := steps.get(commit.trailer.serial):
                span = set(spans[step.origin.serial])
                teachings.reverted = teachings.reverted | span if step.takes_out else teachings.reverted - span
            if teachings.keys and _concerns(commit, own, teachings.keys):
                teachings.follow(self._past_save(commit, own, teachings.keys))
            for record in (record for record in own if record.parent == commit.id):
                teachings.follow_unchanged(record)
        return teachings

    def _shared_keys(self, revisions: list[str], records: list[SaveRecord], merged: Container[int]) -> set[str]:
        """Return the keys of the `merged` commits' entries that another save has had to do with.

        The merge is right about the others, which may be all of a large import's.
        """
        own, others = list[Commit](), set[str]()
        reverts = {step.serial for step in self._steps if step.origin == self._original}
        for commit in map(self._repository.commit_at, revisions):
            if commit.trailer.serial in merged:
                own.append(commit)
            elif commit.trailer.serial not in reverts:
                others.update(self._keys_of(commit))
        for record in records:
            others.update(record.seconded, (key_in(one.entry) for one in record.tombstones if one.late))
            others.update(map(key_in, (*record.absorbed.values(), *record.repeated)))
        shared = {key_in(entry) for record in records if record.serial in merged for entry in record.repeated}
        for commit in own:
            keys = set(self._keys_of(commit, others))
            shared |= keys if commit.trailer.keys else keys & others
        return shared

    def _keys_of(self, commit: Commit, wanted: Container[str] = ()) -> Iterator[str]:
        if commit.trailer.keys is not None:
            return iter(commit.trailer.keys)
        return (entry.key for file in diff_of(self._drive, commit, keys=wanted)[0] for entry in file.entries)

    def _past_save(self, commit: Commit, records: list[SaveRecord], keys: set[str]) -> PastSave:
        trailer, (reports, before, after) = commit.trailer, diff_of(self._drive, commit, keys=keys)
        record = next((one for one in records if one.parent != commit.id), None)
        is_revert = bool(trailer.undoes)
        return PastSave(
            trailer.serial,
            day_of(trailer.at),
            reports,
            before,
            after,
            trailer.moves,
            trailer.revised,
            None if is_revert else record,
            is_revert,
            trailer.session,
        )


def summary_of_revert(revision: str, checked: CheckedSave) -> str:
    """Return the commit message, which claims no more than was done."""
    if not checked.paths:
        return f"Found nothing to undo of {revision[:12]}"
    is_partial = any(remark.code in SHORTFALLS for remark in checked.remarks)
    return f"Undid part of {revision[:12]}" if is_partial else f"Undid {revision[:12]}"


def _revision(commit: Commit) -> Revision:
    return Revision(commit.id, commit.trailer.serial)


def _concerns(commit: Commit, records: list[SaveRecord], keys: set[str]) -> bool:
    """Return whether a commit may have changed or moved an entry with one of these keys."""
    trailer = commit.trailer
    if trailer.keys is None or trailer.moves or not keys.isdisjoint(trailer.keys):
        return True
    late = (key_in(one.entry) for record in records for one in record.tombstones if one.late)
    repeated = (key_in(entry) for record in records for entry in record.repeated)
    return not keys.isdisjoint(chain(late, repeated, *(record.seconded for record in records)))
