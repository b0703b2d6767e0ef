"""The methods of `Memrepo`, with one mixin for each part of the REST API. Start at `sessions.py`."""

__all__ = ["events", "policy", "sessions", "teams", "transcript", "users"]
