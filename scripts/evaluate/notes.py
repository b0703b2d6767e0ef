"""Reads a drive's notes, given as the content of each path."""

from collections.abc import Mapping
from typing import NamedTuple

from memrepo_notes.context.context import without_sources
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import File, note_at
from memrepo_notes.projects.projects import Projects

Notes = Mapping[str, str]


class Entry(NamedTuple):
    path: str
    project: str | None
    text: str


def files_of(notes: Notes) -> dict[str, File]:
    return {path: File(content.encode()) for path, content in notes.items()}


def entries_in(notes: Notes) -> list[Entry]:
    files = files_of(notes)
    projects = Projects(files)
    return [
        Entry(path, projects.owner(path), entry.block.text)
        for path in sorted(files)
        if (note := note_at(files, path))
        for entry in entries_of(path, note)
    ]


def shown(notes: Notes) -> str:
    """Return the notes as a judge reads them: with their paths and projects, and without their sources."""
    projects = Projects(files_of(notes))
    return "".join(
        f'<note path="{path}" project="{projects.owner(path) or "none"}">\n{without_sources(notes[path])}</note>\n'
        for path in sorted(notes)
    )
