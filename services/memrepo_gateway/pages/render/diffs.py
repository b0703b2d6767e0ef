"""Splits a unified diff into the lines that a card shows."""

import re
from collections.abc import Iterator
from typing import Literal

_HUNK = re.compile(r"@@ -(\d+)\S* \+(\d+)")
_KINDS = {"+": "added", "-": "removed", "@": "hunk", "\\": "hunk"}
_MAX_CHARS = 4_000


def diff_lines(diff: str, most: int) -> tuple[list[tuple[str, str]], int]:
    """Return (CSS class, text) for up to `most` lines after the diff's header, and how many more lines there are."""
    lines = diff.removesuffix("\n").split("\n")
    lines = lines[next((at for at, line in enumerate(lines) if line.startswith("@@")), 0) :]
    shown = [
        (_KINDS.get(line[:1], "same"), line[:_MAX_CHARS] + "…" * (len(line) > _MAX_CHARS)) for line in lines[:most]
    ]
    return shown, len(lines) - len(shown)


def changed_lines(diff: str) -> Iterator[tuple[Literal["added", "removed"], int, str]]:
    """Yield each added and removed line, with its number in the file that has it."""
    old = new = None
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            old, new = int(hunk[1]), int(hunk[2])
        elif old is not None and new is not None:
            if line.startswith("+"):
                yield "added", new, line[1:].removesuffix("\r")
            elif line.startswith("-"):
                yield "removed", old, line[1:].removesuffix("\r")
            old, new = old + line.startswith((" ", "-")), new + line.startswith((" ", "+"))
