"""Works out how much of an import's notes sessions will start with, for its card."""

import posixpath
from collections.abc import Iterable

from memrepo_contracts.cards import LoadedNote, SessionLoads
from memrepo_notes.context import context_of
from memrepo_notes.files import MEMORY, Files, note_at
from memrepo_notes.imports import claude_code
from memrepo_notes.markdown import Kind
from memrepo_notes.projects import Projects, Scope

_MAX_NAMED = 5
_TO_LOAD = "To have its rules loaded, import it with its 'project', or with format=claude-code for every session."


def session_loads(files: Files, changed: Iterable[str], budget: int) -> SessionLoads:
    """Return which of the changed notes go into a context of `budget` bytes, and how many of their entries."""
    projects, loaded, others = Projects(files), [], []
    for path in sorted(changed):
        if (note := note_at(files, path)) is None:
            continue
        scope = Scope(projects, projects.owner(path))
        if path != MEMORY and path not in scope.notes:
            others.append(path)
            continue
        given = set(context_of(scope, budget).keys)
        keys = [block.key for section in note.sections for block in section.body if block.kind is Kind.ENTRY]
        fitting = sum(key in given for key in keys)
        loaded.append(LoadedNote(path=path, project=scope.project, entries=len(keys), loaded=fitting))
    sentences = [_about(note) for note in loaded]
    if others:
        more = f" and {len(others) - _MAX_NAMED:,} more" if len(others) > _MAX_NAMED else ""
        named = ", ".join(others[:_MAX_NAMED]) + more
        sentences.append(f"No session starts with the text of {named}. It is recalled, searched or read when needed.")
    if any(posixpath.basename(path).lower() in claude_code.INSTRUCTIONS for path in others):
        sentences.append(_TO_LOAD)
    return SessionLoads(notes=loaded, other_notes=len(others), detail="\n".join(sentences))


def _about(note: LoadedNote) -> str:
    who = f"A session in {note.project}" if note.project else "Every session"
    rest = ". The others are recalled when needed" if note.loaded < note.entries else ""
    counts = f" (entries: {note.loaded:,} of {note.entries:,})" if note.entries else ""
    return f"{who} starts with {note.path}{counts}{rest}."
