"""Works out the merge base of a push, and where pushed commits stand among the service's own.

The service's commits form one line of first parents, numbered by serial. A push is the second parent of the commit that
merged it. A pushed commit can claim anything, so it is known by its `Pushed` record, never by its trailer.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from memrepo_notes.diff import Pushed


class PushStart(NamedTuple):
    """What the pusher's checkout had of the drive."""

    bases: list[Pushed]  # commits of the drive, none an ancestor of another; the service's own are their own base
    oldest: int  # the serial from which the oldest line of its work started
    own: frozenset[int]  # the serials of the commits that merged its earlier pushes


def place_all(parents: Mapping[str, Sequence[str]], merged: int, place: Callable[[str], Pushed]) -> dict[str, Pushed]:
    """Return the place of each new commit, given the serial of the commit that merges them.

    `parents` lists each new commit after its own parents, and `place` looks up any other commit.
    """
    placed: dict[str, Pushed] = {}
    for revision, own in parents.items():
        newest = max((placed.get(parent) or place(parent) for parent in own), key=_by_base, default=None)
        placed[revision] = Pushed(revision, merged, newest.base if newest else None, newest.serial if newest else 0)
    return placed


def start_of(known: Iterable[Pushed], parents_of: Callable[[str], list[Pushed]]) -> PushStart:
    """Return what the pusher had of the drive, given the drive's commits that the new ones name as parents."""
    known = sorted(set(known), key=lambda commit: (-commit.serial, commit.revision != commit.base, -commit.merged))
    if not known:
        return PushStart([], 0, frozenset())
    oldest, newest = known[-1].serial, known[0].serial
    own, covered = set(), set()
    pending = [commit for commit in known if commit.revision != commit.base]
    while pending:
        commit = pending.pop()
        own.add(commit.merged)
        for parent in parents_of(commit.revision):
            if parent.revision != parent.base and parent.merged > oldest and parent not in covered:
                covered.add(parent)
                pending.append(parent)
    # A pushed commit that was merged by serial `newest` is contained in that commit, so it is no separate base.
    bases = [commit for commit in known if commit not in covered and commit.merged > newest]
    if not bases or bases[0].serial < newest:
        bases.insert(0, known[0])
    return PushStart(bases, oldest, frozenset(own))


def _by_base(commit: Pushed) -> tuple[int, bool]:
    return commit.serial, commit.base is not None
