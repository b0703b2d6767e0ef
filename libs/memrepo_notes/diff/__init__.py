"""The diff of two revisions in terms of entries: which were added, edited, moved or removed.

Start at `entry_diff.py`. `tombstones.py` and `history_index.py` hold what saves have recorded about their edits, which
the files alone cannot show, and `conflict_index.py` which entries are in conflict. `file_reports.py` and
`unified_diff.py` present a diff to people.
"""

from memrepo_notes.diff.conflict_index import ConflictRecord, Relation
from memrepo_notes.diff.entry_diff import Diff, EntryOutcome, Successor, compare
from memrepo_notes.diff.file_reports import FileReport, report, summarise
from memrepo_notes.diff.history_index import HistoryIndex, Pushed, SaveRecord
from memrepo_notes.diff.large_diffs import Reports, compare_in_parts
from memrepo_notes.diff.match_files import FilePair, SectionPair, find_moves, outline, pair_sections
from memrepo_notes.diff.open_conflicts import ConflictFinder, Rivals
from memrepo_notes.diff.tombstones import KnownEdits, Tombstone
from memrepo_notes.diff.unified_diff import unified

__all__ = [
    "ConflictFinder",
    "ConflictRecord",
    "Diff",
    "EntryOutcome",
    "FilePair",
    "FileReport",
    "HistoryIndex",
    "KnownEdits",
    "Pushed",
    "Relation",
    "Reports",
    "Rivals",
    "SaveRecord",
    "SectionPair",
    "Successor",
    "Tombstone",
    "compare",
    "compare_in_parts",
    "find_moves",
    "guess_edits",
    "outline",
    "pair_sections",
    "report",
    "summarise",
    "unified",
]
