"""Bounds a drive's save records and receipts, which stay in memory however small its files are.

A write that only removes entries is never refused, so that a user can always forget. There can be only as many of those
as the drive has entries.
"""

from memrepo_contracts.problems import Problem
from memrepo_drive.open_drive import OpenDrive, PreparedCommit

_MANY_ENTRIES = 250
# A drive is full at this many times the limit. Filling it with entries in one write and removing them stays below that.
_FULL = 3
_ASK = "ask the operator to raise MEMREPO_MAX_LEDGER_BYTES."


def check_ledger(drive: OpenDrive, prepared: PreparedCommit, limit: int, now: float) -> None:
    """Raise `Problem` if the drive has no room for what this write adds to its ledger."""
    files, size = prepared.checked.files, drive.ledger_bytes
    entries = sum(len(file.added) + file.unlisted + len(file.revised) for file in files)
    if not entries and any(file.removed for file in files):
        return
    if size > _FULL * limit and (entries or prepared.checked.record or prepared.pushed):
        raise Problem(
            "too_large",
            "So much has come and gone in this drive that entries can only be removed. Copy its files, erase all of "
            f"it and import them as a zip, or {_ASK}",
        )
    if size > limit and entries > _MANY_ENTRIES:
        raise Problem(
            "too_large",
            f"So much has come and gone in this drive that a write may add or revise only {_MANY_ENTRIES}. "
            f"Write fewer at a time, or {_ASK}",
        )
    if drive.has_receipts_over(_FULL * limit, now):
        raise Problem("busy", "This drive has had too many saves lately. Wait, and put more changes in each save.")
