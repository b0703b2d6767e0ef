"""The one task for each drive that queues its requests, runs them and appends to its log.

Start at `writer.py`. What each kind of write does is in `memrepo_drive.writes`.
"""

from memrepo_drive.writer.allocator import Allocator
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.policy_cache import PolicyCache
from memrepo_drive.writer.pool import WriterPool

__all__ = ["Allocator", "Job", "PolicyCache", "WriterDependencies", "WriterPool"]
