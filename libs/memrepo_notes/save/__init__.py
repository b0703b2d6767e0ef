"""Saving: applies a writer's changes, or a dream's steps, to a drive's files, and checks the result.

A save passes through `changes.py` (validation), `apply.py` (applying and merging) and `checks.py` (limits, warnings and
the save record). Start at `apply.py`. A dream's steps go through `apply_dream.py` instead.
"""

from memrepo_notes.save.apply import Author, Revision, Saved, Saver
from memrepo_notes.save.apply_dream import apply_steps
from memrepo_notes.save.checks import CheckedSave, check_lines, check_save, update_similar
from memrepo_notes.save.draft import Stamp, day_of
from memrepo_notes.save.dream_steps import Ref, Rounds, Step, block_hashes
from memrepo_notes.save.project_folders import keep_folders

__all__ = [
    "Author",
    "CheckedSave",
    "Ref",
    "Revision",
    "Rounds",
    "Saved",
    "Saver",
    "Stamp",
    "Step",
    "apply_steps",
    "archive",
    "block_hashes",
    "changes",
    "check_lines",
    "check_save",
    "day_of",
    "keep_folders",
    "update_similar",
]
