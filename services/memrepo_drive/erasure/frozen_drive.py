"""Copies an open drive for an erasure, which reads all of its history in a thread while the writer goes on."""

from copy import copy

from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import HistoryIndex

# Bytes of memory for each stored byte of the history, which may be of one commit that rewrote every line.
_PER_STORED_BYTE = 20


def memory_to_erase(drive: OpenDrive) -> int:
    """Return the most memory that it may take to find something in the drive's history, or to rewrite that."""
    return drive.repository.size + (drive.disk_bytes + drive.objects.recent_bytes) * _PER_STORED_BYTE


def frozen(drive: OpenDrive) -> OpenDrive:
    """Return a copy that is only to be read, and that no later save changes. The drive must be level with its log."""
    view = copy(drive)
    view.objects, view.recent, view.receipts = drive.objects.frozen(), list(drive.recent), dict(drive.receipts)
    view.history_index = HistoryIndex(record for ledger in view.ledgers for record in ledger.save_records)
    view.repository = drive.repository.frozen(view.objects, view.history_index.pushed)
    return view
