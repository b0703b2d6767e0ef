"""The state of one drive in memory, and the step that commits a change to it. Start at `open_drive.py`."""
