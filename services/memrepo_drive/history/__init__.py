"""Reads a drive's history: as cards for callers, as outlines for dreams, and as a file's former names.

Start at `cards.py`. Nothing here changes a drive.
"""
