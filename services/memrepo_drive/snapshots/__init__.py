"""Packs a drive's log into snapshots, and loads a drive from one. Start at `snapshot.py`.

`stored_vectors.py` keeps a drive's search vectors beside its snapshot.
"""

from memrepo_drive.snapshots.snapshot import SnapshotAttempt, is_due
from memrepo_drive.snapshots.stored_vectors import VectorSpace, VectorStore

__all__ = ["SnapshotAttempt", "VectorSpace", "VectorStore", "is_due", "snapshot", "tip_cache"]
