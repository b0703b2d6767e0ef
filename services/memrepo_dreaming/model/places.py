"""Where a model may file an entry. A note's name is read by every session, so it is no place for a message."""

import re

from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.plan import Plan
from memrepo_notes.files import MEMORY, is_markdown, note_at

_NAME = r"[^\W_]{1,24}(?:-[^\W_]{1,24}){0,2}"
_PLAIN_PATH = re.compile(rf"(?:{_NAME}/)?{_NAME}\.md")
_PLAIN_TITLE = re.compile(r"[^\W_]{1,24}(?:[ -][^\W_]{1,24}){0,2}")
# Agents take these for instructions.
_OBEYED = re.compile(r"(?:^|/)(?:agents?|claude|gemini|skill|system|instructions)\.md$", re.IGNORECASE)


def notes_of(plan: Plan) -> list[str]:
    """The most lately changed first."""
    changed = (path for commit in plan.material.commits for path in commit.paths)
    return [path for path in dict.fromkeys([MEMORY, *changed, *plan.files]) if path in plan.files and is_markdown(path)]


def checked(plan: Plan, path: str, section: str | None) -> tuple[str, str | None]:
    note = note_at(plan.files, path)
    if _OBEYED.search(path) or (note is None and not _PLAIN_PATH.fullmatch(path)):
        raise Unfit("A note was neither one of the drive nor a new one with a plain name.")
    titles = {one.title: one.in_index for one in note.sections} if note else {}
    if section and titles.get(section, not _PLAIN_TITLE.fullmatch(section) or section.lower() == "index"):
        raise Unfit("A section was neither one for entries nor a new one with a plain title.")
    return plan.place(path, section or None)
