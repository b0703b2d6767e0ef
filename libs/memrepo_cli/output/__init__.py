"""Everything that the command prints: text, tables, JSON, cards and progress. Start at `screen.py`."""

__all__ = ["cards", "progress", "screen"]
