"""Opening, changing and listing sessions, and what their agents are given. Start with `open.py`."""
