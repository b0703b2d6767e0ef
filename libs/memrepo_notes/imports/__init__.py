"""Importing: reads an uploaded archive as a folder of files, and merges that folder into a drive.

Start at `folder.py`, which cleans up an archive's members, and then read `merge_folder.py`.
"""

from memrepo_notes.imports.folder import ArchiveMember, ImportedFolder, check_count
from memrepo_notes.imports.merge_folder import FolderMerge
from memrepo_notes.imports.removed_content import RemovedContent
from memrepo_notes.imports.user_export import find_user_export

__all__ = [
    "ArchiveMember",
    "FolderMerge",
    "ImportedFolder",
    "RemovedContent",
    "check_count",
    "find_user_export",
    "folder",
    "zip_reader",
]
