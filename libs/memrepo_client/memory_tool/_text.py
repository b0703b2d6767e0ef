"""The memory tool's paths, listings and text edits. It does no I/O.

The messages follow the wording that Anthropic documents for the tool, which its models expect.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple
from urllib.parse import unquote

from memrepo_client.content import text_of
from memrepo_contracts.drive import FileContent

ROOT = "/memories"

_VIEW_CHARS = 50_000
_BOM = "\ufeff"
_PROJECT_FRONT_MATTER = re.compile(r"---\n(?:(?!---\n).*\n)*?project:.*\n(?:.*\n)*?---\n")


class ToolCommandError(Exception):
    """The model's command cannot be run. The message is sent to the model in place of a result."""


def drive_path(path: str) -> str:
    """Convert a path under /memories to a path in the drive. The root becomes the empty string."""
    if path != ROOT and not path.startswith(f"{ROOT}/"):
        raise ToolCommandError(f"Error: Path must start with {ROOT}, got: {path}")
    if ".." in re.split(r"[/\\]", unquote(path)):
        raise ToolCommandError(f"Error: Path {path} would escape the {ROOT} directory. Write it without '..'.")
    names = [name for name in path.removeprefix(ROOT).split("/") if name not in ("", ".")]
    return unicodedata.normalize("NFC", "/".join(names))


def is_under(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


class FileVersion(NamedTuple):
    """A file at one revision. `text` has no byte order mark, and no carriage returns if every line had one."""

    revision: str
    path: str
    text: str
    mark: str = ""
    line_end: str = "\n"

    def content(self, text: str) -> str:
        """Return `text` with this file's byte order mark and line ends put back."""
        return self.mark + (text if self.line_end == "\n" else re.sub(r"\r?\n", self.line_end, text))


def version_of(file: FileContent) -> FileVersion:
    text = text_of(file)
    if text is None:
        raise ToolCommandError(f"Error: {ROOT}/{file.path} is a binary file. It can only be renamed or deleted.")
    mark = _BOM if file.content.startswith(_BOM) else ""
    line_end = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
    return FileVersion(file.revision, file.path, text.replace(line_end, "\n"), mark, line_end)


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def listing(folder: str, sizes: Mapping[str, int]) -> str:
    """Return what `view` shows for a folder: its files and folders, two levels deep, with their sizes."""
    tool_path = f"{ROOT}/{folder}".rstrip("/")
    rows: Counter[str] = Counter({tool_path: 0})
    for path, size in sizes.items():
        names = path.removeprefix(folder).lstrip("/").split("/")
        rows[tool_path] += size
        for depth, name in enumerate(names[:2], 1):
            if name.startswith(".") or name == "node_modules":
                break
            rows["/".join([tool_path, *names[:depth]]) + "/" * (depth < len(names))] += size
    lines = _fitting([f"{_size(size)}\t{path}" for path, size in sorted(rows.items())])
    if len(lines) < len(rows):
        lines.append(f"[{len(rows) - len(lines)} more are left out. View a directory for its files.]")
    head = (
        f"Here're the files and directories up to 2 levels deep in {tool_path}, "
        "excluding hidden items and node_modules:"
    )
    return "\n".join([head, *lines])


def _size(size: int) -> str:
    if size < 1024:
        return f"{size}B"
    return f"{size / 1024:.1f}K" if size < 1 << 20 else f"{size / (1 << 20):.1f}M"


def _fitting(lines: list[str]) -> list[str]:
    """Return as many of the first lines as fit into one view."""
    size = 0
    for count, line in enumerate(lines):
        size += len(line) + 1
        if size > _VIEW_CHARS:
            return lines[:count] or [f"{line[:_VIEW_CHARS]} [The rest of this line is left out.]"]
    return lines


def _numbered(lines: list[str], first: int, last: int) -> list[str]:
    return [f"{number:6}\t{line}" for number, line in enumerate(lines[first - 1 : last], first)]


def page(tool_path: str, text: str, view_range: Sequence[int] | None) -> str:
    """Return what `view` shows for a file: the numbered lines in the range, as far as they fit."""
    lines = lines_of(text)
    first, last = view_range or (1, -1)
    first, last = max(1, first), len(lines) if last == -1 else min(last, len(lines))
    if lines and first > last:
        raise ToolCommandError(
            f"Error: Invalid `view_range` parameter: {view_range}. It should be within [1, {len(lines)}]."
        )
    rows = _fitting(_numbered(lines, first, last))
    if first + len(rows) <= last:
        rows.append(f"[The file has {len(lines)} lines. Go on with view_range [{first + len(rows)}, {last}].]")
    return "\n".join([f"Here's the content of {tool_path} with line numbers:", *rows])


def snippet(text: str, start: int, length: int) -> str:
    """Return the numbered lines around an edit, given its offset and length in characters."""
    first, last = text.count("\n", 0, start) + 1, text.count("\n", 0, start + length) + 1
    return "\n".join(_fitting(_numbered(lines_of(text), max(1, first - 2), last + 2)))


def places(text: str, old: str) -> list[int]:
    """Return every offset at which `old` occurs, overlaps included."""
    return [found.start() for found in re.finditer(f"(?={re.escape(old)})", text)]


def only_place(tool_path: str, text: str, old: str) -> int:
    """Return the offset of `old`. Raise `ToolCommandError` unless it occurs exactly once."""
    found = places(text, old)
    if not found:
        raise ToolCommandError(f"No replacement was performed, old_str `{old}` did not appear verbatim in {tool_path}.")
    if len(found) > 1:
        lines = ", ".join(dict.fromkeys(str(text.count("\n", 0, at) + 1) for at in found[:100]))
        raise ToolCommandError(
            f"No replacement was performed. Multiple occurrences of old_str `{old}` in lines: {lines}. "
            "Please ensure it is unique"
        )
    return found[0]


def inserted(text: str, after: int, new: str) -> str:
    lines = lines_of(text)
    return "\n".join([*lines[:after], new.removesuffix("\n"), *lines[after:]]) + "\n"


def line_in(now: str, seen: str, line: int) -> int:
    """Map the position after line `line` of `seen` onto `now`, and return how many lines come before it there."""
    if now == seen or line == 0:
        return line
    for kind, start, end, now_start, now_end in SequenceMatcher(None, lines_of(seen), lines_of(now)).get_opcodes():
        if start < line <= end:
            return now_end if kind != "equal" and line == end else min(now_start + line - start, now_end)
    return len(lines_of(now))


def place_in(now: str, seen: str, old: str, at: int) -> int | None:
    """Return the offset in `now` of the `old` that is at offset `at` in `seen`, or None if it has changed."""
    line = line_in(now, seen, seen.count("\n", 0, at) + 1) - 1
    found = [place for place in places(now, old) if now.count("\n", 0, place) == line]
    if len(found) == 1:
        return found[0]
    # The line may have moved. Accept that if the whole line occurs exactly once.
    start, end = seen.rfind("\n", 0, at) + 1, (seen + "\n").index("\n", at + len(old))
    moved = places(f"\n{now}\n", f"\n{seen[start:end]}\n")
    return moved[0] + at - start if len(moved) == 1 else None


def project_front_matter(text: str) -> str:
    """Return the note's front matter if that names a project. The server adds it, and it must stay at the top."""
    found = _PROJECT_FRONT_MATTER.match(text)
    return found[0] if found else ""


def unseen_lines(now: str, seen: str) -> str:
    """Return the lines of `now` that `seen` lacks, under any project front matter, or "" if there are none."""
    front_matter, known = project_front_matter(now), set(lines_of(seen))
    rest = "".join(
        f"{line}\n" for line in lines_of(now.removeprefix(front_matter)) if line.strip() and line not in known
    )
    return rest and front_matter + rest
