"""Finds the conflict markers that git leaves in a file, so that none is ever stored."""

import re

from memrepo_notes.errors import Refused
from memrepo_notes.files.files import File, Files, note_at
from memrepo_notes.markdown import Kind

_MARKER = re.compile(rb"^(?:(?:<{7}|>{7}) [^\r\n]*|<{7}(?![^\r\n]))", re.MULTILINE)
# What git itself writes after the signs. A note that explains conflicts has "branch" there.
_MADE_BY_GIT = re.compile(rb">{7} (?:[0-9a-f]{7,40}\b|(?:refs/remotes/)?origin/main|Stashed changes)")


def check(files: Files, olds: Files, then: str) -> None:
    """Refuse the files if any has a conflict marker that its version in `olds` lacks.

    `then` ends the error message, and tells the user what to do after removing the markers.
    """
    for path, file in files.items():
        if file is not olds.get(path) and (line := first_new(path, file, olds.get(path))):
            detail = f"'{path}' has a conflict marker on line {line}. Keep both sides, remove the markers, {then}"
            raise Refused("invalid", detail)


def first_new(path: str, file: File, old: File | None) -> int | None:
    """Return the line number of the first new conflict marker, or None.

    A marker that the old version already had does not count, nor does an example inside a code fence.
    """
    had = set(_MARKER.findall(old.data)) if old else set()
    fenced: set[int] | None = None
    line, at = 1, 0
    for found in _MARKER.finditer(file.data):
        line, at = line + file.data.count(b"\n", at, found.start()), found.start()
        if found[0] not in had:
            fenced = _fenced(path, file) if fenced is None else fenced
            if line not in fenced or _MADE_BY_GIT.match(found[0]):
                return line
    return None


def _fenced(path: str, file: File) -> set[int]:
    note = note_at({path: file}, path)
    return {
        number
        for first, _, block in (note.numbered() if note else ())
        if block.kind is Kind.CODE
        for number in range(first, first + block.raw.count("\n"))
    }
