"""Credentials and what they reach: platform keys, session tokens and viewer tokens. Start with `caller.py`."""
