"""The diff of two revisions in terms of entries: which were added, edited, moved or removed.

Start at `entry_diff.py`. `tombstones.py` and `history_index.py` hold what saves have recorded about their edits, which
the files alone cannot show. `file_reports.py` and `unified_diff.py` present a diff to people.
"""
