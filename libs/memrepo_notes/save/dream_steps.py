"""The steps of a dream's plan.

Plans that wait for approval are stored with their steps, so a field may be added, but none may be renamed or change its
meaning.
"""

from collections import Counter
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal, NamedTuple

from memrepo_notes.markdown import HEADING, Note, blocks, key_of, metadata, plain


class Ref(NamedTuple):
    """A reference to a block as the plan saw it. It stops matching if the block's lines, note or section change."""

    path: str
    mark: str  # the block's hash, from `block_hashes`


@dataclass(frozen=True)
class Step:
    """One action of a dream, with the conditions under which it still applies."""

    needs: tuple[Ref, ...] = ()  # the step is skipped unless all of these blocks exist
    missing: str | None = None  # the step is skipped if this file exists
    keep: Ref | None = None  # the bullet that `lines` replace, or that the removed entries are merged into
    lines: str | None = None
    remove: tuple[Ref, ...] = ()
    removal: Literal["dropped", "forgotten", "absorbed"] = "dropped"
    add: str | None = None  # a new entry's line, without its bullet
    move: tuple[Ref, ...] = ()
    to: str | None = None  # the note that is added or moved to
    section: str | None = None
    delete: tuple[str, str] | None = None  # a note, and the id of the content that it must still have
    link: str | None = None  # a note to link to, from the index of MEMORY.md or else from the note `to`
    links_to: str | None = None  # where the links to the deleted note lead from then on
    rename: tuple[str, str] | None = None  # a note and its new path; links follow
    content: str | None = None  # the id of the content that the renamed note must still have
    project: str | None = None  # the project that the note which it writes to must belong to
    said_at: float | None = None  # the time of the latest message that it rests on

    @property
    def key(self) -> str | None:
        """The key of the entry that the step adds or rewrites."""
        if self.add:
            return key_of(metadata.text_of(self.add))
        return blocks.bullet("", self.lines, in_index=False).key if self.lines else None


Rounds = list[list[Step]]  # each round's steps refer to the blocks as the earlier rounds leave them


def block_hashes(note: Note) -> dict[tuple[int, int], str]:
    """Return a hash that identifies each block of the note, by (section number, position)."""
    seen: Counter[str] = Counter()
    marks = {}
    for number, section in enumerate(note.sections):
        for position, block in enumerate((section.heading, *section.body), HEADING):
            if block:
                mark = blake2b(f"{section.key}\n{plain(block.raw)}".encode(), digest_size=8).hexdigest()
                marks[number, position] = f"{mark}{seen[mark]}"
                seen[mark] += 1
    return marks
