"""Keeps a project's folder beside its note.

The folder belongs to the project only while a note of the same name says so. Without one, its notes would be recalled
outside the project, and another project could adopt them.
"""

import posixpath
from collections.abc import Container, Iterator

from memrepo_notes.files import MEMORY, File, FreePaths, links, new_note
from memrepo_notes.projects import ARCHIVE, Projects, is_archived, projects
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.draft import move_files


def keep_folders(saved: Saved, before: Projects, exempt: Container[str] = ()) -> None:
    """Keep in their project the files that `saved` has parted from its note. `before` describes the drive's tip.

    If the note has moved, they follow it, with a number after a name that is taken. If it is gone, an empty note takes
    its place. The files in `exempt` do not count, nor do those that the save itself has moved.
    """
    placed = set(saved.edits.moves.values())
    left = {*saved.edits.moves, *placed, *(path for path in saved.touched if path not in saved.files)}
    notes = {path: project for path in sorted(left) if path in before.files and (project := before.named_by(path))}
    if not notes:
        return
    after = Projects(saved.files)
    wanted: dict[str, str] = {}
    for note, project in notes.items():
        if lost := [path for path in _lost(note, before, after) if path not in placed and path not in exempt]:
            home = _new_path(note, project, saved, before, after) or _add_empty_note(note, project, saved)
            wanted |= {path: to for path in lost if (to := _beside(home, path, note)) != path}
    if wanted:
        moves = FreePaths(saved.files.keys() - wanted.keys()).take_all(wanted)
        saved.files = move_files(saved.files, moves, saved.edits, saved.touched)


def _lost(note: str, before: Projects, after: Projects) -> Iterator[str]:
    """Yield the files in the folder of a project's note that are no longer that project's."""
    project, folder = before.named_by(note), _folder_of(note).casefold()
    for path in sorted(after.files):
        if path.removeprefix(ARCHIVE).casefold().startswith(folder) and not after.named_by(path):
            owner = after.owner(path)
            # A new file in a folder that is now another project's was written for that one.
            if before.owner(path) == project != owner and (path in before.files or owner is None):
                yield path


def _new_path(note: str, project: str, saved: Saved, before: Projects, after: Projects) -> str | None:
    """Return where a project's note is now: where it was moved, or where it was written as it was deleted."""
    if to := saved.edits.moves.get(note):
        return to if after.named_by(to) == project else None
    return next((path for path in after.notes.get(project, ()) if path not in before.files), None)


def _add_empty_note(note: str, project: str, saved: Saved) -> str:
    """Add a note that only names the project, at the old note's path if that is free. Return its path."""
    path = FreePaths(saved.files).take(note)
    saved.files = {**saved.files, path: File(projects.naming(new_note(path), project))}
    if not is_archived(path):
        saved.files = {**saved.files, MEMORY: links.add_to_index(saved.files, path)}
    saved.touched |= {path, MEMORY}
    return path


def _beside(home: str, path: str, note: str) -> str:
    """Return the path in the folder of `home` for a file in the folder of `note`. One that is archived stays so."""
    inside = path.removeprefix(ARCHIVE)
    return path.removesuffix(inside) + _folder_of(home) + inside.split("/", _folder_of(note).count("/"))[-1]


def _folder_of(note: str) -> str:
    return posixpath.splitext(note.removeprefix(ARCHIVE))[0] + "/"
