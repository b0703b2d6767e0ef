"""The pages' routes, with one module for each tab or menu. Start at `files.py`."""

__all__ = ["account", "admin", "archive", "dreams", "entries", "files", "forget", "front", "history", "projects"]
