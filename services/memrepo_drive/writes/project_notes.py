"""Keeps notes linked to their projects after a write has been merged. Both functions change `saved` in place."""

from memrepo_notes.files import Files
from memrepo_notes.projects import Projects, Scope, other_project_warnings
from memrepo_notes.save import Saved, keep_folders

_MAX_WARNINGS = 10


def link_new_notes(saved: Saved, scope: Scope) -> None:
    """Name the project in the front matter of each note that the write made for it."""
    if claimed := scope.claim(saved.files, saved.touched):
        saved.files, saved.touched = {**saved.files, **claimed}, saved.touched | claimed.keys()


def keep_projects(saved: Saved, scope: Scope) -> None:
    """Mend a write whose text came from the caller, as that of a save or a push does.

    This keeps a project's folder beside its note, restores a project's name where the caller left out the front matter,
    links new notes, and warns of notes outside the caller's project that the write has created or lengthened.
    """
    keep_folders(saved, scope.projects)
    if kept := scope.projects.names_kept(saved.files, saved.touched):
        saved.files = {**saved.files, **kept}
    link_new_notes(saved, scope)
    if not scope.project:
        return
    before, after = scope.projects.files, saved.files
    grown = [
        path
        for path in saved.touched
        if path in after and scope.is_foreign(path) and len(after[path].data) > _size(before, path)
    ]
    if grown:
        saved.conflicts += other_project_warnings(Scope(Projects(after), scope.project), grown)[:_MAX_WARNINGS]


def _size(files: Files, path: str) -> int:
    return len(files[path].data) if path in files else 0
