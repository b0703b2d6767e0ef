"""Turns each kind of write request into a commit in memory. Nothing here waits for I/O or knows of queues.

Start at `handlers.py`, which has one handler for each kind.
"""

from memrepo_drive.writes.handlers import apply_write, is_quick
from memrepo_drive.writes.transaction import WriteRules

__all__ = ["WriteRules", "apply_write", "is_quick"]
