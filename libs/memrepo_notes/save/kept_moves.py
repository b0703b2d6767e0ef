"""Finds the moves that a revert must leave, because later saves have moved the files or taken their places."""

from collections.abc import Iterator, Mapping
from uuid import uuid4

from memrepo_notes.files import Files, FreePaths
from memrepo_notes.save.changes import MoveChange


def overtaken(
    moves: Mapping[str, str], later: Mapping[str, str], before: Files, after: Files, tip: Files
) -> dict[str, str]:
    """Return those of a commit's `moves` that stay, given the `later` ones and the files before and after it."""
    standing = {old: new for old, new in moves.items() if later.get(new, new) in tip and old in before}
    staying = {}
    for old, new in standing.items():
        now = later.get(new, new)
        is_vacated = old in after and later.get(old, old) == old
        if now not in (old, new) or (now == new and old in tip and not is_vacated):
            staying[old] = new
    # A file that stays keeps the one whose place it took from going back.
    while blocked := {new: standing[new] for new in staying.values() if new in standing and new not in staying}:
        staying |= blocked
    return staying


def places(staying: Mapping[str, str], later: Mapping[str, str], before: Files, tip: Files) -> dict[str, str]:
    """Return the moves to make in the files from `before` a commit, so that merging them in keeps the `staying` ones.

    The merge leaves a file where it is if the revert has it under the commit's name for it, or under the tip's.
    """
    moves = dict(staying)
    for old, new in staying.items():
        if new in before and new not in staying:
            # It took the place of a deleted file, which comes back there if it can, and else beside it.
            if (now := later.get(new, new)) not in before and now not in moves.values():
                moves[old] = now
            else:
                moves[new] = FreePaths([*before, *tip, *moves.values()]).take(new)
    return moves


def in_order(moves: Mapping[str, str]) -> Iterator[MoveChange]:
    """Yield the moves so that each finds its place free. Files that swap places go by way of a spare name."""
    left = dict(moves)
    while left:
        if old := next((old for old, new in left.items() if new not in left), None):
            yield MoveChange(old, left.pop(old))
        else:
            old, spare = next(iter(left)), f"{uuid4().hex}.md"
            left[spare] = left.pop(old)
            yield MoveChange(old, spare)
