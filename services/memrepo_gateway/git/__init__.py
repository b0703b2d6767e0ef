"""Serves each drive as a git remote over HTTP. Start at `routes.py`; `protocol.py` has the wire format."""
