"""Scores dreaming on public data: `make eval`."""
