"""Formats recalled entries for a prompt, and defines the short hashes by which a session is given no entry twice."""

from collections.abc import Sequence
from typing import NamedTuple

from memrepo_notes.context.context import RECALLED, introduces, without_sources
from memrepo_notes.markdown import Note, plain
from memrepo_notes.text import words

DEFAULT_BYTES, MAX_BYTES = 1_500, 100_000
SHORT_HASH_CHARS = 8
MORE = "  - (The note has more lines under this entry.)"
SHARED = ", in the shared drive "

_TITLE_CHARS = 80


class Excerpt(NamedTuple):
    place: str  # the note's path, and the entry's heading if that says more than the path
    lines: str


def short_hash(entry: str) -> str:
    """Return the short hash of an entry, from its id or its key.

    Both begin with a hash of the entry's text, so the result stays the same after a move, but not after a revision.
    """
    return entry[:SHORT_HASH_CHARS]


def split_hashes(given: str) -> list[str]:
    """Split a string of concatenated short hashes."""
    return [given[at : at + SHORT_HASH_CHARS] for at in range(0, len(given), SHORT_HASH_CHARS)]


def excerpt(path: str, note: Note, number: int, position: int) -> Excerpt:
    """Return the entry at this section number and position as it is shown when recalled."""
    section = note.sections[number]
    above = next((block for block in reversed(section.body[:position]) if not block.is_bullet), None)
    titles = [section.title or "", above.raw.strip() if above and introduces(above) else ""]
    telling = [f'"{title[:_TITLE_CHARS]}"' for title in titles if not set(words(title)) <= set(words(path))]
    place = f"{path}, under {', '.join(telling)}" if telling else path
    return Excerpt(place, plain(without_sources(section.body[position].raw)))


def within(excerpts: Sequence[Excerpt], budget: int) -> tuple[str, list[int]]:
    """Return the text for as many excerpts as fit, tried in their order, and the indexes of those that it holds."""
    by_title: dict[str, list[str]] = {}
    taken = []
    for at, (place, whole) in enumerate(excerpts):
        title = f"\n{RECALLED}{place}]\n"
        room = budget - (0 if title in by_title else len(title.encode()))
        first, _, rest = whole.partition("\n")
        forms = (whole, f"{first}\n{MORE}\n") if rest else (whole,)
        if lines := next((form for form in forms if len(form.encode()) <= room), None):
            by_title.setdefault(title, []).append(lines)
            budget = room - len(lines.encode())
            taken.append(at)
    return "".join(title + "".join(lines) for title, lines in by_title.items()), taken
