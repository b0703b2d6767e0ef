"""Erases an entry, a text or a path from a drive's whole history, or deletes the drive.

Start at `new_epoch.py`, which stores the history that `rewrite_history.py` builds.
"""

from memrepo_drive.erasure.frozen_drive import frozen, memory_to_erase
from memrepo_drive.erasure.rewrite_history import Rewriter

__all__ = ["Rewriter", "frozen", "memory_to_erase", "new_epoch"]
