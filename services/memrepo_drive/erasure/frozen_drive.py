"""Copies an open drive for an erasure, which reads all of its history in a thread while the writer goes on."""

from copy import copy

from memrepo_drive.git import Repository
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import HistoryIndex


def frozen(drive: OpenDrive) -> OpenDrive:
    """Return a copy that is only to be read, and that no later save changes. The drive must be level with its log."""
    view = copy(drive)
    view.objects, view.recent, view.receipts = drive.objects.frozen(), list(drive.recent), dict(drive.receipts)
    view.history_index = HistoryIndex(record for ledger in view.ledgers for record in ledger.save_records)
    view.repository = Repository(view.objects, drive.repository.tip.id, view.history_index.pushed)
    return view
