"""Takes and restores backups, and repairs damage. Start at `create.py`; `layout.py` has the files on disk."""

__all__ = ["create", "later_erasures", "layout", "repair", "restore"]
