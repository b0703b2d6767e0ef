"""The state of one drive in memory, and the step that commits a change to it. Start at `open_drive.py`."""

from memrepo_drive.open_drive.commit import PreparedCommit, commit
from memrepo_drive.open_drive.omitted import Omitted, moves_and_conflicts
from memrepo_drive.open_drive.open_drive import OpenDrive, Segment, start, stored_bytes
from memrepo_drive.open_drive.reverts import RevertStep

__all__ = [
    "Omitted",
    "OpenDrive",
    "PreparedCommit",
    "RevertStep",
    "Segment",
    "commit",
    "moves_and_conflicts",
    "start",
    "stored_bytes",
]
