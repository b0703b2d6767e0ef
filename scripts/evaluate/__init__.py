"""Scores dreams, so that an operator can qualify a model: `make eval`."""
