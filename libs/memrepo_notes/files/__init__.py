"""A drive's files at one revision: their content, allowed paths, entries and ids, and the links between them.

Start at `files.py`.
"""

from memrepo_notes.files.entries import NoteEntry, entries_at, entries_of, entry_at, key_in
from memrepo_notes.files.files import (
    MEMORY,
    NEW_MEMORY,
    File,
    Files,
    Spot,
    block_at,
    changed_paths,
    find,
    is_markdown,
    lines_in,
    new_note,
    note_at,
    note_of,
    notes_with,
    same,
)
from memrepo_notes.files.parse_cache import PARSES
from memrepo_notes.files.paths import NAME_BYTES, FreePaths, original_of
from memrepo_notes.files.similar_entries import SimilarityIndex

__all__ = [
    "MEMORY",
    "NAME_BYTES",
    "NEW_MEMORY",
    "PARSES",
    "File",
    "Files",
    "FreePaths",
    "NoteEntry",
    "SimilarityIndex",
    "Spot",
    "block_at",
    "changed_paths",
    "conflict_markers",
    "entries_at",
    "entries_of",
    "entry_at",
    "find",
    "is_markdown",
    "key_in",
    "lines_in",
    "links",
    "new_note",
    "note_at",
    "note_of",
    "notes_with",
    "original_of",
    "paths",
    "same",
]
