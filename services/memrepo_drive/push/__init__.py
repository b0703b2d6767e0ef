"""Accepts a `git push`: `inspect.py` checks its commits outside the writer, then `apply.py` merges them."""
