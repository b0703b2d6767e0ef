"""The changes that a writer can ask for, and the checks on them that need no drive."""

import posixpath
import re
from dataclasses import dataclass, replace

from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, is_markdown, paths
from memrepo_notes.limits import Limits
from memrepo_notes.text import encoding

DESCRIPTION_CHARS = 200

_LINE_BREAK = re.compile("[\n\r\v\f\x85\u2028\u2029]")
_CONTROL = re.compile("[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class RememberChange:
    text: str
    path: str = MEMORY
    section: str | None = None
    source: str | None = None  # in place of the writer's
    day: str | None = None  # in place of today


@dataclass(frozen=True)
class ReviseChange:
    entry: str
    text: str


@dataclass(frozen=True)
class ForgetChange:
    entry: str


@dataclass(frozen=True)
class WriteChange:
    path: str
    data: bytes


@dataclass(frozen=True)
class MoveChange:
    path: str
    to: str


@dataclass(frozen=True)
class DeleteChange:
    path: str


@dataclass(frozen=True)
class DescribeChange:
    """Sets the description that follows a note's link in the index."""

    path: str
    text: str


Change = RememberChange | ReviseChange | ForgetChange | WriteChange | MoveChange | DeleteChange | DescribeChange


def clean(change: Change, limits: Limits) -> Change:
    """Return the change with its paths and text normalised, or raise `Refused` if it is not valid."""
    match change:
        case RememberChange(text, path, section):
            path = paths.clean(path, limits)
            if not posixpath.splitext(path)[1]:
                path = paths.clean(f"{path}.md", limits)
            if not is_markdown(path):
                raise Refused("invalid", f"Entries live in Markdown notes, and '{path}' is not one. Name a .md file.")
            title = (section or "").strip().removeprefix("### ").removeprefix("## ").removeprefix("# ")
            section = _line(title, "section", limits) if title else None
            return replace(change, text=_line(text, "text", limits), path=path, section=section)
        case ReviseChange(_, text):
            return replace(change, text=_line(text, "text", limits))
        case ForgetChange():
            return change
        case WriteChange(path, data):
            path = paths.clean(path, limits)
            if len(data) > limits.file_bytes:
                raise Refused("too_large", f"'{path}' is over {limits.file_bytes:,} bytes. Split it.")
            if path == MEMORY and encoding.decode(data) is None:
                raise Refused("invalid", f"{MEMORY} must be text, and this is in no known encoding. Send UTF-8.")
            return WriteChange(path, data)
        case MoveChange(path, to):
            return MoveChange(_movable(path, limits), _movable(to, limits))
        case DeleteChange(path):
            return DeleteChange(_movable(path, limits))
        case DescribeChange(path, text):
            if path == MEMORY:
                raise Refused("invalid", f"{MEMORY} is not in its own index, so it takes no 'description'.")
            return DescribeChange(path, _line(text, "description", replace(limits, entry_chars=DESCRIPTION_CHARS)))


def _line(text: str, name: str, limits: Limits) -> str:
    """Return the text as one line, or refuse it. `name` is what an error message calls the text."""
    line = " ".join(piece for part in _LINE_BREAK.split(text) if (piece := part.strip()))
    if len(line) > limits.entry_chars:
        raise Refused(
            "too_large", f"The {name} is over {limits.entry_chars:,} characters. Shorten it, or write a note."
        )
    if not line:
        raise Refused("invalid", f"The {name} is empty. Say what to keep, or use forget to remove an entry.")
    if found := _CONTROL.search(line):
        raise Refused("invalid", f"The {name} holds the control character U+{ord(found[0]):04X}. Leave it out.")
    return line


def _movable(path: str, limits: Limits) -> str:
    path = paths.clean(path, limits)
    if path == MEMORY:
        raise Refused("invalid", f"{MEMORY} cannot be moved, replaced or deleted. Write to it instead.")
    return path
