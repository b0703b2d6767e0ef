"""Teams' and guests' drives that a session uses beside its own. Start with `mounter.py`."""
