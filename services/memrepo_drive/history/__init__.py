"""Reads a drive's history: as cards, as outlines for dreams, and for where entries and files came from and went.

Start at `cards.py`. Nothing here changes a drive.
"""

from memrepo_drive.history.cards import card_of, diff_of, entry_of, unchanged_card
from memrepo_drive.history.file_renames import CommitPosition, FileRenames

__all__ = [
    "CommitPosition",
    "FileRenames",
    "card_of",
    "conflicts",
    "diff_of",
    "entry_of",
    "for_dreams",
    "given",
    "listing",
    "provenance",
    "unchanged_card",
    "whereabouts",
]
