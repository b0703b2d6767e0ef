"""The one step by which every kind of write is committed to an open drive.

A write is prepared first, which may refuse it and changes nothing. Committing it then cannot be refused, and always
leaves a receipt, so that a retry is recognised even if the write changed nothing.
"""

from dataclasses import dataclass, replace

from memrepo_drive.git import CommitTrailer
from memrepo_drive.log import Receipt
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_notes.diff import Pushed
from memrepo_notes.files import Files
from memrepo_notes.save import CheckedSave


@dataclass(slots=True)
class PreparedCommit:
    """A change that has passed every check."""

    files: Files  # all of the drive's files afterwards
    checked: CheckedSave
    message: str
    trailer: CommitTrailer
    # Only for a push or an import, whose git objects must be in the drive by the time of the commit.
    second_parent: str | None = None
    pushed: tuple[Pushed, ...] = ()
    executables: frozenset[str] | None = None


def commit(drive: OpenDrive, prepared: PreparedCommit, operation: str, fingerprint: str, expires: int) -> Receipt:
    """Commit a prepared change in memory and return its receipt. The drive is then ahead of its log."""
    repository, checked, trailer = drive.repository, prepared.checked, prepared.trailer
    # Even a push that changes nothing becomes a parent, or the pusher's next pull would not be a fast-forward.
    # And a revert that changes nothing still takes its commit out of effect, which later reverts must know.
    if checked.paths or prepared.second_parent or trailer.undoes:
        record = replace(checked.record, pushed=prepared.pushed) if prepared.pushed else checked.record
        repository.commit(
            prepared.files, checked.paths, prepared.message, trailer, prepared.second_parent, prepared.executables
        )
    else:
        record = checked.record.without_commit()
    has_changed = bool(checked.paths or trailer.replayed)
    if has_changed or trailer.undoes:
        receipt = Receipt(operation, fingerprint, expires, repository.tip.id)
    else:
        receipt = Receipt(operation, fingerprint, expires, repository.tip.id, trailer.at, tuple(checked.remarks))
    drive.record_write(receipt, record, has_changed=has_changed)
    return receipt
