"""Sessions' messages, from their intake to the dream that reads them. Start with `intake.py`."""
