"""Reverting: corrects the merge of a revert for what was taught, revised, forgotten and reverted around it.

`Saver.undo` merges the files as they were before a commit. A merge sees only three revisions, so it cannot know that a
second person has taught the same, or that the entry which it restores came from a save that is reverted too.
`teachings.py` follows that through the history, `correct.py` makes the notes agree, and `leftovers.py` says what
stayed.
"""

from memrepo_notes.save.revert.correct import correct
from memrepo_notes.save.revert.past_saves import PastSave, related_keys
from memrepo_notes.save.revert.teachings import Teachings

__all__ = ["PastSave", "Teachings", "correct", "related_keys"]
