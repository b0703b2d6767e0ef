"""Packs a drive's log into snapshots, and loads a drive from one. Start at `snapshot.py`.

`stored_vectors.py` keeps a drive's search vectors beside its snapshot, and `size_survey.py` measures all drives.
"""

from memrepo_drive.snapshots.size_survey import SizeSurvey
from memrepo_drive.snapshots.snapshot import SnapshotAttempt, is_due
from memrepo_drive.snapshots.stored_vectors import VectorSpace, VectorStore

__all__ = ["SizeSurvey", "SnapshotAttempt", "VectorSpace", "VectorStore", "is_due", "snapshot", "tip_cache"]
