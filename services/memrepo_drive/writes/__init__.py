"""Turns each kind of write request into a commit in memory. Nothing here waits for I/O or knows of queues.

Start at `handlers.py`, which has one handler for each kind.
"""
