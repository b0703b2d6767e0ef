"""Shares heavy work out by organization, so that one tenant's load does not become another's wait.

Each entry point says whom its task works for (`tenant.py`). Work that is scarce takes a turn in a `FairQueue`
(`fair_queue.py`), and so does every call of `asyncio.to_thread` (`threads.py`).
"""

from memrepo_runtime.fairness.fair_queue import FairQueue, count_refusal
from memrepo_runtime.fairness.tenant import current_tenant, work_for
from memrepo_runtime.fairness.threads import FairThreads

__all__ = ["FairQueue", "FairThreads", "count_refusal", "current_tenant", "work_for"]
