"""The one task for each drive that queues its requests, runs them and appends to its log.

Start at `writer.py`. What each kind of write does is in `memrepo_drive.writes`.
"""
