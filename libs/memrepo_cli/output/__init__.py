"""Everything that the command prints: text, tables, JSON, cards and progress. Start at `screen.py`."""
