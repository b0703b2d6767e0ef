"""Scores search, and the recall of entries for a session's task. Start at `__main__.py`."""
