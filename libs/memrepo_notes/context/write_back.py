"""Turns a context that an agent writes back as a file into the file again.

A context has no source links and holds lines of several notes. Stored as it came, it would take every entry's source
and copy one project's facts into MEMORY.md, where every project reads them.
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterator

from memrepo_notes.context.context import PROJECT_NOTE, RECALLED, TOO_LONG, as_shown
from memrepo_notes.context.recall import MORE, SHARED
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, File, Files, is_markdown, note_at, same
from memrepo_notes.markdown import plain
from memrepo_notes.projects import Scope

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_SOURCE_OF_PART = re.compile(rf"(?:{re.escape(PROJECT_NOTE)}|{re.escape(RECALLED)})(.+?\.(?:md|markdown))[], ]", re.I)


def restore_file(path: str, data: bytes, scope: Scope) -> bytes:
    """Return what to store when an agent writes `data` to `path`.

    Source links are put back, and lines that the context took from other notes are dropped. Data that holds nothing of
    a context is returned as it is. Raise `Refused` if storing it would lose lines or edits. `scope` must be that of the
    revision which the agent read.
    """
    if not is_markdown(path):
        return data
    old = note_at(scope.projects.files, path)
    had = set(plain(old.text).split("\n")) if old else set()
    lines = list(_own_lines(path, data, had, scope))
    originals: defaultdict[str, deque[str]] = defaultdict(deque)
    written = set(map(_bare, lines))
    for origin in dict.fromkeys([path, MEMORY, *scope.notes]):
        for shown, stored in _shown_and_stored(origin, scope):
            # An entry that is moved out of a context into another note takes its source along, if it has a date.
            if shown != stored and shown not in had and shown in written and (origin == path or "added:" in shown):
                originals[shown].append(stored)
    for at, line in enumerate(lines):
        if originals.get(bare := _bare(line)):
            lines[at] = originals[bare].popleft() + line[len(bare) :]
    return "".join(lines).encode(errors="surrogateescape")


def restore_files(pushed: Files, scope: Scope) -> Files:
    """Apply `restore_file` to each changed note of a pushed checkout that a context is made from."""
    base, files = scope.projects.files, dict(pushed)
    for path in (MEMORY, *scope.notes):
        if path in pushed and not same(pushed[path], base.get(path)):
            data = restore_file(path, pushed[path].data, scope)
            files[path] = pushed[path] if data == pushed[path].data else File(data)
    return files


def _own_lines(path: str, data: bytes, had: set[str], scope: Scope) -> Iterator[str]:
    """Yield the written lines, without those that the context took from other notes.

    `had` holds the lines of the stored file, which are never taken for a context's labels.
    """
    (_, own), *parts = _parts(data.decode(errors="surrogateescape"), had)
    # A context begins with MEMORY.md, and those lines must not be copied into a project's note.
    if any(title.startswith(f"{PROJECT_NOTE}{path}]") for title, _ in parts):
        memory = {shown for shown, _ in _shown_and_stored(MEMORY, scope)} - had
        own = [line for line in own if line.isspace() or _bare(line) not in memory]
        own = own if "".join(own).strip() else []
    for title, lines in (("", own), *parts):
        source = _SOURCE_OF_PART.match(title)
        if source and SHARED in title:
            raise _not_the_file("This holds entries that were recalled from a shared drive.", path)
        if source and source[1] != path:
            yield from _added_after(lines, source[1], scope, is_whole=title.startswith(PROJECT_NOTE))
        elif any(line.startswith(TOO_LONG) and _bare(line) not in had for line in lines):
            raise _not_the_file("This is a shortened context, and would remove what it left out.", path)
        else:
            yield from lines


def _parts(text: str, had: set[str]) -> list[tuple[str, list[str]]]:
    """Split a context at the labels that name its notes. Return (label, lines) pairs; the first label is empty."""
    parts: list[tuple[str, list[str]]] = [("", [])]
    for line in _LINE.findall(text):
        if _SOURCE_OF_PART.match(line) and _bare(line) not in had:
            above = parts[-1][1]
            if above and above[-1].isspace():
                above.pop()
            parts.append((line, []))
        else:
            parts[-1][1].append(line)
    return parts


def _added_after(lines: list[str], path: str, scope: Scope, *, is_whole: bool) -> list[str]:
    """Return the lines that the agent added below the part from the note `path`. Refuse edits inside that part."""
    shown = [line for line, _ in _shown_and_stored(path, scope)]
    known = {*shown, MORE}
    ours = [_bare(line) in known or line.startswith(TOO_LONG) for line in lines]
    end = max((at + 1 for at, line in enumerate(lines) if ours[at] and line.strip()), default=0)
    added = lines[end:] if "".join(lines[end:]).strip() else []
    is_changed = any(line.strip() and not is_ours for line, is_ours in zip(lines[:end], ours, strict=False))
    if added and is_whole and end and not lines[end - 1].startswith(TOO_LONG):
        is_changed |= _bare(lines[end - 1]) != shown[-1]
    # Only a context has a date without a source, so such a line is an edit of one of its entries.
    if is_changed or (added and not end) or any("[added: " in line for line in added):
        raise _not_the_file(f"This is a context in which lines of '{path}' were changed.", path)
    return added


def _not_the_file(why: str, path: str) -> Refused:
    return Refused("invalid", f"{why} Read '{path}', and change that.")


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
