"""The diff of two sequences, computed by libgit2, and a three-way line merge built on it."""

from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import pygit2

T = TypeVar("T", bound=Hashable)


class Hunk(NamedTuple):
    """One difference between two sequences: `old[start:stop]` became `new[new_start:new_stop]`."""

    start: int
    stop: int
    new_start: int
    new_stop: int


def common_ends(old: Sequence[object], new: Sequence[object]) -> tuple[int, int]:
    """Return the lengths of the common prefix and the common suffix, which never overlap.

    This is a binary search over slices, because comparing slices is far faster than a Python loop over the items.
    """
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old[low:middle] == new[low:middle] else (low, middle - 1)
    head = low
    low, high = 0, min(len(old), len(new)) - head
    while low < high:
        middle = (low + high + 1) // 2
        equal = old[len(old) - middle : len(old) - low] == new[len(new) - middle : len(new) - low]
        low, high = (middle, high) if equal else (low, middle - 1)
    return head, low


def hunks(old: Sequence[T], new: Sequence[T], offset: int = 0) -> list[Hunk]:
    """Return the differences between two sequences, in order. `offset` is added to every position."""
    head, tail = common_ends(old, new)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    offset += head
    if not old or not new or len(old) == len(new) == 1:
        return [Hunk(offset, offset + len(old), offset, offset + len(new))] if old or new else []
    numbers: dict[T, int] = {}
    lines = [b"".join([b"%d\n" % numbers.setdefault(item, len(numbers)) for item in side]) for side in (old, new)]
    found = []
    for hunk in pygit2.Patch.create_from(lines[0], lines[1], context_lines=0, interhunk_lines=0).hunks:
        # A hunk counts lines from 1, but an empty side names the line before it.
        start = offset + hunk.old_start - bool(hunk.old_lines)
        new_start = offset + hunk.new_start - bool(hunk.new_lines)
        found.append(Hunk(start, start + hunk.old_lines, new_start, new_start + hunk.new_lines))
    return found


def kept(differences: Sequence[Hunk], stop: int, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the old and the new position of each unchanged item whose old position is in `range(start, stop)`."""
    shift = 0
    for hunk in (*differences, Hunk(stop, stop, 0, 0)):
        for at in range(start, hunk.start):
            yield at, at + shift
        start, shift = hunk.stop, hunk.new_stop - hunk.stop


def new_position(differences: Sequence[Hunk], at: int) -> int:
    """Return the position in the new sequence that corresponds to the old position `at`.

    Items that were inserted exactly at `at` come before the result. A position inside a hunk maps into its replacement.
    """
    before = bisect_right(differences, at, key=lambda hunk: hunk.start)
    if not before:
        return at
    hunk = differences[before - 1]
    return min(hunk.new_start + at - hunk.start, hunk.new_stop) if at < hunk.stop else hunk.new_stop + at - hunk.stop


def merge_lines(base: Sequence[T], ours: Sequence[T], theirs: Sequence[T]) -> list[T] | None:
    """Return `base` with both sides' changes, or None if they change the same lines or insert at the same place."""
    edits = {
        (hunk.start, hunk.stop, tuple(side[hunk.new_start : hunk.new_stop])): None
        for side in (ours, theirs)
        for hunk in hunks(base, side)
    }
    merged: list[T] = []
    at, last = 0, None
    for start, stop, lines in sorted(edits, key=lambda edit: edit[:2]):
        if start < at or (start, stop) == last:
            return None
        merged += (*base[at:start], *lines)
        at, last = stop, (start, stop)
    return [*merged, *base[at:]]


def merge_text(base: str, ours: str, theirs: str) -> str | None:
    """Merge three texts line by line, as `merge_lines` does. Return None on a conflict."""
    if base == ours or ours == theirs:
        return theirs
    if base == theirs:
        return ours
    merged = merge_lines(base.split("\n"), ours.split("\n"), theirs.split("\n"))
    return None if merged is None else "\n".join(merged)
