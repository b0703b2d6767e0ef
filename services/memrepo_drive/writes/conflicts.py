"""Prepares the writes that mark conflicts and settle them. What changes no note goes into the log without a commit."""

from dataclasses import replace

from memrepo_contracts.drive import MarkContradictions, SettleConflict
from memrepo_contracts.problems import Problem
from memrepo_drive.history import conflicts
from memrepo_drive.open_drive import PreparedCommit
from memrepo_drive.writes.transaction import Transaction
from memrepo_notes.diff import ConflictRecord
from memrepo_notes.save import Saved, changes


def prepare_settlement(write: Transaction, request: SettleConflict) -> PreparedCommit:
    """Forget the versions that are not kept.

    The conflict must be as the caller saw it. Otherwise two people who each keep another version would lose both.
    """
    kept = set(request.keep)
    standing = conflicts.finder_at(write.drive, write.drive.repository.tip).open()
    rivals = next((one for one in standing if one.id == request.conflict), None)
    if rivals is None:
        raise Problem(
            "not_found", "There is no such open conflict. It may have been settled, or have changed. List them again."
        )
    if not kept <= rivals.ids:
        raise Problem("invalid", "'keep' names an entry that is not in this conflict. Take ids from its 'versions'.")
    others = [changes.ForgetChange(entry.id) for entry in rivals.entries if entry.id not in kept]
    staying = tuple(entry.id for entry in rivals.entries if entry.id in kept)
    prepared = write.check(write.saver().save(others, None, stale=False), "")
    return _with_records(prepared, [ConflictRecord("compatible", staying)] if len(staying) > 1 else [])


def prepare_marks(write: Transaction, request: MarkContradictions) -> PreparedCommit:
    """Record the contradictions whose entries all stand, unless they are marked already or a person has kept them."""
    drive, tip = write.drive, write.drive.repository.tip
    finder, records = conflicts.finder_at(drive, tip), []
    marked = [one.ids for one in finder.open()]
    for group in request.groups:
        entries = finder.exactly(group)
        keys, ids = {entry.key for entry in entries}, frozenset(entry.id for entry in entries)
        if len(keys) > 1 and not (drive.history_index.conflicts.are_compatible(keys) or any(map(ids.issubset, marked))):
            records.append(ConflictRecord("contradiction", tuple(entry.id for entry in entries)))
            marked.append(ids)
    return _with_records(write.check(Saved(drive.repository.files), ""), records)


def _with_records(prepared: PreparedCommit, records: list[ConflictRecord]) -> PreparedCommit:
    prepared.checked.record = replace(prepared.checked.record, conflicts=tuple(records))
    return prepared
