"""Turns a context that an agent writes back as a file into the file again.

A context has no source links and holds lines of several notes. Stored as it came, it would take every entry's source
and copy one project's facts into MEMORY.md, where every project reads them.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from memrepo_notes.blocks import plain
from memrepo_notes.changes import Write
from memrepo_notes.context import PROJECT_NOTE, RECALLED, TOO_LONG, as_shown
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, is_markdown, note_at
from memrepo_notes.projects import Scope

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SOURCE_OF_PART = re.compile(rf"(?:{re.escape(PROJECT_NOTE)}|{re.escape(RECALLED)})(.+?\.(?:md|markdown))[], ]", re.I)


def restored(write: Write, scope: Scope) -> Write:
    """`scope` is of the revision that the writer read. A file that holds nothing of a context is returned as it is."""
    if not is_markdown(write.path):
        return write
    old = note_at(scope.projects.files, write.path)
    had = set(plain(old.text).split("\n")) if old else set()
    lines = list(_own_lines(write, had, scope))
    if any(line.startswith(TOO_LONG) and _bare(line) not in had for line in lines):
        raise Refused(
            "invalid",
            f"This is a shortened context, and storing it would remove what it left out. Read '{write.path}', and "
            "change that.",
        )
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    written = set(map(_bare, lines))
    for path in dict.fromkeys([write.path, MEMORY, *scope.notes]):
        for shown, stored in _shown_and_stored(path, scope):
            # An entry that is moved out of a context into another note takes its source along, if it has a date.
            if shown != stored and shown not in had and shown in written and (path == write.path or "added:" in shown):
                originals[shown].append(stored)
    for at, line in enumerate(lines):
        if originals.get(bare := _bare(line)):
            lines[at] = originals[bare].popleft() + line[len(bare) :]
    return Write(write.path, "".join(lines).encode(errors="surrogateescape"))


def _own_lines(write: Write, had: set[str], scope: Scope) -> Iterator[str]:
    """Yield the file's lines, without those that a context has from other notes."""
    others: set[str] = set()
    gap: list[str] = []
    for line in _LINE.findall(write.data.decode(errors="surrogateescape")):
        if line.isspace():
            gap.append(line)
            continue
        bare = _bare(line)
        if bare not in had and (part := _SOURCE_OF_PART.match(line)):
            others = {shown for shown, _ in _shown_and_stored(part[1], scope)} if part[1] != write.path else set()
        elif bare not in others:
            yield from (*gap, line)
        gap = []
    yield from gap


def _shown_and_stored(path: str, scope: Scope) -> Iterator[tuple[str, str]]:
    """Yield each line of a note as a context shows it, and as it is stored."""
    note = note_at(scope.projects.files, path)
    for section in note.sections if note else ():
        for block in filter(None, (section.heading, *section.body)):
            shown, stored = (plain(text).split("\n")[:-1] for text in (as_shown(path, block, scope), block.raw))
            # A line of the index that is shown without its description is shown without what is under it, too.
            yield from zip(shown, stored if len(shown) > 1 else ["\n".join(stored)], strict=False)


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")
