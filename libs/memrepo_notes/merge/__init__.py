"""The three-way merge of a drive, entry by entry.

Start at `three_way.py`, which runs the steps:

1. `entry_verdicts.py` decides what becomes of each bullet, across all files.
2. `file_outcomes.py` decides what becomes of each file, and at which path.
3. `note_layout.py` writes out each note that both sides changed. It uses `prose_lines.py` for what is not a bullet.

`nested_lines.py` merges the lines that are indented under a bullet.
"""

from memrepo_notes.merge.file_outcomes import Merged
from memrepo_notes.merge.three_way import merge

__all__ = ["Merged", "merge", "nested_lines"]
