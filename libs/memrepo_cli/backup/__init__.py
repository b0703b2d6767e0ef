"""Takes and restores backups of a whole cluster. Start at `create.py`; `layout.py` has the files on disk."""

__all__ = ["create", "layout", "restore"]
