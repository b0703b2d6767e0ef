"""Paths, listings and edits, in the words that Anthropic documents for the tool and its models expect. Pure."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import unquote

from memrepo_client._content import text_of
from memrepo_contracts.drive import FileContent

ROOT = "/memories"

_VIEW_CHARS = 50_000
_BOM = "\ufeff"
_PROJECT_FRONT = re.compile(r"---\n(?:(?!---\n).*\n)*?project:.*\n(?:.*\n)*?---\n")


class Mistake(Exception):
    """What the model is told instead of a result."""


def inside(path: str) -> str:
    """The path in the drive; empty for its root."""
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        raise Mistake(f"Error: Path must start with {ROOT}, got: {path}")
    if ".." in re.split(r"[/\\]", unquote(path)):
        raise Mistake(f"Error: Path {path} would escape the {ROOT} directory. Write it without '..'.")
    names = [name for name in path.removeprefix(ROOT).split("/") if name not in ("", ".")]
    return unicodedata.normalize("NFC", "/".join(names))


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


class Version(NamedTuple):
    """A file at a revision. The text has no byte order mark, and no carriage returns if every line had one."""

    revision: str
    path: str
    text: str
    mark: str = ""
    line_end: str = "\n"

    def content(self, text: str) -> str:
        return self.mark + (text if self.line_end == "\n" else re.sub(r"\r?\n", self.line_end, text))


def version_of(file: FileContent) -> Version:
    text = text_of(file)
    if text is None:
        raise Mistake(f"Error: {ROOT}/{file.path} is a binary file. It can only be renamed or deleted.")
    mark = _BOM if file.content.startswith(_BOM) else ""
    line_end = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
    return Version(file.revision, file.path, text.replace(line_end, "\n"), mark, line_end)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def listing(folder: str, sizes: Mapping[str, int]) -> str:
    shown = f"{ROOT}/{folder}".rstrip("/")
    rows: Counter[str] = Counter({shown: 0})
    for path, size in sizes.items():
        names = path.removeprefix(folder).lstrip("/").split("/")
        rows[shown] += size
        for depth, name in enumerate(names[:2], 1):
            if name.startswith(".") or name == "node_modules":
                break
            rows["/".join([shown, *names[:depth]]) + "/" * (depth < len(names))] += size
    lines = _fitting([f"{_size(size)}\t{path}" for path, size in sorted(rows.items())])
    if len(lines) < len(rows):
        lines.append(f"[{len(rows) - len(lines)} more are left out. View a directory for its files.]")
    head = f"Here're the files and directories up to 2 levels deep in {shown}, excluding hidden items and node_modules:"
    return "\n".join([head, *lines])


def _size(size: int) -> str:
    if size < 1024:
        return f"{size}B"
    return f"{size / 1024:.1f}K" if size < 1 << 20 else f"{size / (1 << 20):.1f}M"


def _fitting(lines: list[str]) -> list[str]:
    size = 0
    for count, line in enumerate(lines):
        size += len(line) + 1
        if size > _VIEW_CHARS:
            return lines[:count] or [f"{line[:_VIEW_CHARS]} [The rest of this line is left out.]"]
    return lines


def _numbered(lines: list[str], first: int, last: int) -> list[str]:
    return [f"{number:6}\t{line}" for number, line in enumerate(lines[first - 1 : last], first)]


def page(shown: str, text: str, view_range: Sequence[int] | None) -> str:
    lines = lines_of(text)
    first, last = view_range or (1, -1)
    first, last = max(1, first), len(lines) if last == -1 else min(last, len(lines))
    if lines and first > last:
        raise Mistake(f"Error: Invalid `view_range` parameter: {view_range}. It should be within [1, {len(lines)}].")
    rows = _fitting(_numbered(lines, first, last))
    if first + len(rows) <= last:
        rows.append(f"[The file has {len(lines)} lines. Go on with view_range [{first + len(rows)}, {last}].]")
    return "\n".join([f"Here's the content of {shown} with line numbers:", *rows])


def snippet(text: str, start: int, length: int) -> str:
    first, last = text.count("\n", 0, start) + 1, text.count("\n", 0, start + length) + 1
    return "\n".join(_fitting(_numbered(lines_of(text), max(1, first - 2), last + 2)))


def places(text: str, old: str) -> list[int]:
    return [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]


def only_place(shown: str, text: str, old: str) -> int:
    found = places(text, old)
    if not found:
        raise Mistake(f"No replacement was performed, old_str `{old}` did not appear verbatim in {shown}.")
    if len(found) > 1:
        lines = ", ".join(dict.fromkeys(str(text.count("\n", 0, at) + 1) for at in found[:100]))
        raise Mistake(
            f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {lines}. "
            "Please ensure it is unique"
        )
    return found[0]


def inserted(text: str, after: int, new: str) -> str:
    lines = lines_of(text)
    return "\n".join([*lines[:after], new.removesuffix("\n"), *lines[after:]]) + "\n"


def line_in(now: str, seen: str, line: int) -> int:
    """How many lines of `now` come before the place that follows this line of `seen`."""
    if now == seen or line == 0:
        return line
    for kind, start, end, now_start, now_end in SequenceMatcher(None, lines_of(seen), lines_of(now)).get_opcodes():
        if start < line <= end:
            return now_end if kind != "equal" and line == end else min(now_start + line - start, now_end)
    return len(lines_of(now))


def place_in(now: str, seen: str, old: str, at: int) -> int | None:
    """Where `now` has the text that `seen` has at this offset: on the line that this one has become."""
    line = line_in(now, seen, seen.count("\n", 0, at) + 1) - 1
    found = [place for place in places(now, old) if now.count("\n", 0, place) == line]
    if len(found) == 1:
        return found[0]
    # Its line has moved, if the whole of that line is there once.
    start, end = seen.rfind("\n", 0, at) + 1, (seen + "\n").index("\n", at + len(old))
    moved = places(f"\n{now}\n", f"\n{seen[start:end]}\n")
    return moved[0] + at - start if len(moved) == 1 else None


def project_front(text: str) -> str:
    """Return the note's front matter if that names a project. The server adds it, and it must stay at the top."""
    found = _PROJECT_FRONT.match(text)
    return found[0] if found else ""


def unseen(now: str, seen: str) -> str:
    front, known = project_front(now), set(lines_of(seen))
    rest = "".join(f"{line}\n" for line in lines_of(now.removeprefix(front)) if line.strip() and line not in known)
    return rest and front + rest
