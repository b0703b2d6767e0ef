"""Answers the requests that arrive over the bus. Start at `dispatch.py`, which maps each to its handler."""

from memrepo_drive.handlers.dispatch import Dispatcher
from memrepo_drive.handlers.search import Searcher

__all__ = ["Dispatcher", "Searcher"]
