"""Counts each organization's usage by day, from the event stream and the meter. Start at `counter.py`."""

from memrepo_gateway.usage.counter import UsageCounter
from memrepo_gateway.usage.store import TallyStore

__all__ = ["TallyStore", "UsageCounter", "routes"]
