"""Takes a note out of the archive, for a dream that saw it used or for a person who asks."""

import posixpath
from collections.abc import Iterator
from itertools import count

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, Files, links, note_at, paths
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import HEADING, Kind
from memrepo_notes.projects import ARCHIVE, DESCRIPTIONS, Projects, is_archived, is_restorable
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.apply_dream import apply_steps
from memrepo_notes.save.dream_steps import Ref, Step, block_hashes


def descriptions(files: Files) -> dict[str, Ref]:
    """Return the line that describes each archived note, by the note's path."""
    note, lines = note_at(files, DESCRIPTIONS), dict[str, Ref]()
    for (number, at), mark in block_hashes(note).items() if note else ():
        if note and at != HEADING and (block := note.sections[number].body[at]).kind is Kind.LINK:
            lines |= dict.fromkeys(links.targets(DESCRIPTIONS, block, files), Ref(DESCRIPTIONS, mark))
    return lines


def step_back(path: str, home: str, description: Ref | None) -> Step:
    """Return the step that moves an archived note to `home`, and its description to the index."""
    line = (description,) if description else ()
    return Step(rename=(path, home), move=line, to=MEMORY if line else None, section="Index")


def restore(files: Files, path: str, limits: Limits) -> Saved:
    """Put an archived file back in its place and in the index. If the place is taken, it goes beside it."""
    if not is_restorable(path):
        raise Refused("invalid", f"'{path}' is not an archived note. Name one by its path under '{ARCHIVE}'.")
    if path not in files:
        raise Refused("not_found", f"The archive has no '{path}'. It may have been put back already.")
    home = path
    while is_archived(home):
        home = home.removeprefix(ARCHIVE)
    home = paths.clean(_free_path(home, files), limits)
    # A description is left where it is if the index cannot be written to.
    description = descriptions(files).get(path) if note_at(files, MEMORY) else None
    moves = [step_back(path, home, description), *_folder_moves(files, path, home)]
    return apply_steps(files, [moves, [Step(link=home)]])[0]


def _folder_moves(files: Files, note: str, home: str) -> Iterator[Step]:
    """A project owns the folder of its note's name, so that follows a note which comes back under another."""
    projects = Projects(files)
    old, new = (posixpath.splitext(one.removeprefix(ARCHIVE))[0] + "/" for one in (note, home))
    if old != new and (project := projects.owner(note)):
        for path in files:
            inside = path.removeprefix(ARCHIVE)
            if inside.lower().startswith(old.lower()) and projects.owner(path) == project:
                yield Step(rename=(path, path.removesuffix(inside) + new + inside[len(old) :]))


def _free_path(wanted: str, files: Files) -> str:
    """Return `wanted` in the spelling of the folders that exist, with a number after each name that is taken."""
    taken = {path.casefold() for path in files}
    folders = {path[:at].casefold(): path[:at] for path in files for at, char in enumerate(path) if char == "/"}
    *parents, name = wanted.split("/")
    folder = ""
    for parent in parents:
        free = _numbered(folder + parent, "", taken)
        folder = folders.get(free.casefold(), free) + "/"
    stem, extension = posixpath.splitext(name)
    return _numbered(folder + stem, extension, taken | folders.keys())


def _numbered(stem: str, extension: str, taken: set[str]) -> str:
    names = (stem + (f"-{number}" if number > 1 else "") + extension for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
