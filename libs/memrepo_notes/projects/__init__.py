"""Projects: which notes of a drive belong to which project, and what a session in a project may see.

Start at `projects.py`. `ids.py` has the spelling of a project's id.
"""

from memrepo_notes.projects.ids import canonical
from memrepo_notes.projects.projects import (
    ARCHIVE,
    DESCRIPTIONS,
    FOLDER,
    Projects,
    Scope,
    is_archived,
    is_restorable,
    other_project_warnings,
)

__all__ = [
    "ARCHIVE",
    "DESCRIPTIONS",
    "FOLDER",
    "Projects",
    "Scope",
    "canonical",
    "ids",
    "is_archived",
    "is_restorable",
    "other_project_warnings",
    "projects",
]
