"""The steps of a dream's plan. Held plans store them, so a field may be added but none may change its meaning."""

from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal, NamedTuple

from memrepo_notes.markdown.blocks import plain
from memrepo_notes.markdown.note import HEADING, Note


class Ref(NamedTuple):
    """A block as the plan saw it. Any change to its lines, its note or its section makes it another."""

    path: str
    mark: str


@dataclass(frozen=True)
class Step:
    needs: tuple[Ref, ...] = ()  # unless all of these are there, the step is left out
    missing: str | None = None  # and it is left out if this file exists
    keep: Ref | None = None  # the bullet that `lines` replace, or that absorbs what is removed
    lines: str | None = None
    remove: tuple[Ref, ...] = ()
    removal: Literal["dropped", "forgotten", "absorbed"] = "dropped"
    add: str | None = None  # a new entry's line, without its bullet
    move: tuple[Ref, ...] = ()
    to: str | None = None  # the note that is added or moved to
    section: str | None = None
    delete: tuple[str, str] | None = None  # a note, and the id of the content that it must still have
    link: str | None = None  # a note for the index of MEMORY.md, or for `to`
    links_to: str | None = None  # where the links to the deleted note lead from then on
    rename: tuple[str, str] | None = None  # a note and its new path; links follow
    project: str | None = None  # the project that the note which it writes to must belong to


Rounds = list[list[Step]]  # the steps of a round name the blocks that the rounds before it leave


def block_hashes(note: Note) -> dict[tuple[int, int], str]:
    """By section and position."""
    seen: Counter[str] = Counter()
    marks = {}
    for number, section in enumerate(note.sections):
        for position, block in enumerate((section.heading, *section.body), HEADING):
            if block:
                mark = blake2b(f"{section.key}\n{plain(block.raw)}".encode(), digest_size=8).hexdigest()
                marks[number, position] = f"{mark}{seen[mark]}"
                seen[mark] += 1
    return marks
