"""Turns notes, diffs, file lists and links into what the templates show. Start at `note.py`."""

__all__ = [
    "backlinks",
    "cards",
    "conflicts",
    "diffs",
    "file_tree",
    "hits",
    "markdown",
    "note",
    "reference",
    "usage_charts",
]
