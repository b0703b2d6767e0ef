"""From a drive and its transcripts to a plan. Pure. Start at `cautious.py`."""
