"""Importing: reads an uploaded archive as a folder of files, and merges that folder into a drive.

Start at `folder.py`, which cleans up an archive's members, and then read `merge_folder.py`. The memory of
other products is first read as facts, by `claude_code.py` and `mem0.py`, and made into notes by `facts.py`.
"""

from memrepo_notes.imports.facts import Fact, FactLayout, FoundFacts
from memrepo_notes.imports.folder import ArchiveMember, ImportedFolder, check_count
from memrepo_notes.imports.merge_folder import FolderMerge
from memrepo_notes.imports.removed_content import RemovedContent
from memrepo_notes.imports.user_export import find_user_export

__all__ = [
    "ArchiveMember",
    "Fact",
    "FactLayout",
    "FolderMerge",
    "FoundFacts",
    "ImportedFolder",
    "RemovedContent",
    "check_count",
    "claude_code",
    "find_user_export",
    "folder",
    "mem0",
    "zip_reader",
]
