"""Packs a drive's log into snapshots, and loads a drive from one. Start at `snapshot.py`."""
