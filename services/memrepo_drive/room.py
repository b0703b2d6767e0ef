"""Estimates the memory that a piece of work takes, and stops the work before it takes more than it has room for.

Every request starts with a little room. Where it turns out to need more, which is always before it has changed
anything, `NeedsRoom` is raised. The request then waits for a turn in `writer/pool.py`, and runs again.
"""

import sys
from typing import NamedTuple

from memrepo_contracts.problems import Problem
from memrepo_notes.files import File, Files, is_markdown, lines_in
from memrepo_notes.text import common_ends

# Measured bytes of memory: for each byte and each line of a parse, and for each line that is compared or shown.
_PER_BYTE, _PER_PARSED_LINE, _PER_LINE = 6, 300, 1_500


class NeedsRoom(Problem):
    """The work needs `size` bytes. It is handled like a refusal, and never reaches a caller."""

    def __init__(self, size: int) -> None:
        super().__init__("busy", "The drive service is short of memory. Try again shortly.")
        self.size = size


class Room(NamedTuple):
    """The bytes of memory that a piece of work may take."""

    size: int

    def require(self, size: int) -> None:
        if size > self.size:
            raise NeedsRoom(size)


SMALL, MEDIUM, UNLIMITED = Room(4 << 20), Room(48 << 20), Room(sys.maxsize)


def memory_for_text(size: int, lines: int) -> int:
    """Return the memory that it takes to merge, compare or show this many bytes and lines of notes."""
    return size * _PER_BYTE + lines * _PER_LINE


def memory_to_parse(file: File) -> int:
    return len(file.data) * _PER_BYTE + file.lines * _PER_PARSED_LINE


def memory_to_remove(old: Files, new: Files, path: str) -> int:
    """Return the memory that it takes to follow the lines by which a note has shrunk. This compares nothing."""
    return max(0, lines_in(old, [path]) - lines_in(new, [path])) * _PER_LINE


def memory_to_compare(path: str, old: File | None, new: File | None) -> int:
    """Return the memory that it takes to compare two versions of a file, or to show one."""
    before, after = (file.data if file else b"" for file in (old, new))
    head, tail = common_ends(before, after)
    changed = [data[head : len(data) - tail] for data in (before, after)]
    if not is_markdown(path):
        return memory_for_text(sum(map(len, changed)), 0)
    parses = max((memory_to_parse(file) for file in (old, new) if file and not file.is_parsed), default=0)
    return max(parses, memory_for_text(sum(map(len, changed)), sum(File(part).lines for part in changed)))
