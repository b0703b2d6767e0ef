"""Serves the stream of events to readers, as CloudEvents. Start at `feed.py`, which the webhooks also read."""

from memrepo_gateway.events.feed import EventFeed, Position, PositionExpired
from memrepo_gateway.events.stream import within_scope

__all__ = ["EventFeed", "Position", "PositionExpired", "routes", "within_scope"]
