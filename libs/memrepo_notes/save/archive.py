"""Takes a note out of the archive, for a dream that saw it used or for a person who asks."""

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, Files, FreePaths, links, note_at, paths
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import HEADING, Kind
from memrepo_notes.projects import ARCHIVE, DESCRIPTIONS, Projects, is_archived, is_restorable
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.apply_dream import apply_steps
from memrepo_notes.save.dream_steps import Ref, Step, block_hashes
from memrepo_notes.save.project_folders import keep_folders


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
    home = paths.clean(FreePaths(files).take(home), limits)
    # A description is left where it is if the index cannot be written to.
    description = descriptions(files).get(path) if note_at(files, MEMORY) else None
    saved = apply_steps(files, [[step_back(path, home, description)], [Step(link=home)]])[0]
    keep_folders(saved, Projects(files))
    return saved
