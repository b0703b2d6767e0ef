"""Packs a drive's log into snapshots, and loads a drive from one. Start at `snapshot.py`."""

from memrepo_drive.snapshots.snapshot import SnapshotAttempt, is_due

__all__ = ["SnapshotAttempt", "is_due", "snapshot", "tip_cache"]
