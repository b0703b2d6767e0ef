"""Decides where a page shows each open conflict."""

from collections.abc import Iterable

from memrepo_contracts.cards import Conflict, OpenConflict
from memrepo_notes.files import key_in

# About this many lines of a note are in view before any scrolling.
_IN_VIEW = 15


def by_line(conflicts: Iterable[OpenConflict], path: str, shown: range) -> dict[int, list[OpenConflict]]:
    """Return the conflicts to show in place of each line of a note that is a version of one.

    A conflict stands at its first version on the page, so the lines of its other versions have none.
    """
    placed: dict[int, list[OpenConflict]] = {}
    for conflict in conflicts:
        lines = sorted(one.line for one in conflict.versions if one.path == path and one.line in shown)
        for line in lines:
            placed.setdefault(line, []).extend([conflict] if line == lines[0] else [])
    return placed


def first_beyond(conflicts: Iterable[OpenConflict], path: str, shown: range) -> int | None:
    """Return the line of a note's first conflict that is not in view at the top of the page, if it has one."""
    lines = (min(one.line for one in conflict.versions if one.path == path) for conflict in conflicts)
    return min((line for line in lines if line not in shown[:_IN_VIEW]), default=None)


def still_open(conflict: Conflict, conflicts: Iterable[OpenConflict]) -> OpenConflict | None:
    """Return what a card's conflict has become, or None if it is settled."""
    # A version that has moved is known by its key alone, and so counts for less.
    names = {name for one in conflict.versions for name in (one.id, key_in(one.id))}
    shared = [
        (sum((one.id in names) + (key_in(one.id) in names) for one in other.versions), other)
        for other in conflicts
        if other.kind == "edited_twice"
    ]
    count, closest = max(shared, key=lambda pair: pair[0], default=(0, None))
    return closest if count else None
