"""Answers the requests that arrive over the bus. Start at `dispatch.py`, which maps each to its handler."""
