"""The gateway's side of dreams: their routes, when one is due, and note usage. Start with `schedule.py`."""
