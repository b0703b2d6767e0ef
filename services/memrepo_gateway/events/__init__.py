"""Serves the stream of events to readers, as CloudEvents. Start at `feed.py`, which the webhooks also read."""
