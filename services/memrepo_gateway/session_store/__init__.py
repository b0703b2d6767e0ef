"""Sessions as they are stored, which most other folders read. Start with `records.py`."""
