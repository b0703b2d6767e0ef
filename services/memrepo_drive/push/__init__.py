"""Accepts a `git push`: `inspect.py` checks its commits outside the writer, then `apply.py` merges them."""

from memrepo_drive.push.apply import CheckedPush, PushMerger, place_of
from memrepo_drive.push.inspect import CommitInspector, IncomingCommits, Read

__all__ = ["CheckedPush", "CommitInspector", "IncomingCommits", "PushMerger", "Read", "merge_base", "place_of"]
