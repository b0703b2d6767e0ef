"""How recalled entries are written into a prompt, and the marks by which a session is given none twice."""

from collections.abc import Sequence
from typing import NamedTuple

from memrepo_notes.context.context import RECALLED, introduces, without_sources
from memrepo_notes.markdown.blocks import plain
from memrepo_notes.markdown.note import Note
from memrepo_notes.text.words import words

DEFAULT_BYTES, MAX_BYTES = 1_500, 100_000
SHORT_HASH_CHARS = 8
MORE = "  - (The note has more lines under this entry.)"
SHARED = ", in the shared drive "

_TITLE_CHARS = 80


class Excerpt(NamedTuple):
    place: str  # its note, and what it stands under if that adds to the note's name
    lines: str


def short_hash(entry: str) -> str:
    """An entry's id and its key both begin with a hash of its text, so a mark outlasts a move but not a revision."""
    return entry[:SHORT_HASH_CHARS]


def split_hashes(given: str) -> list[str]:
    """Split marks that are written one after another."""
    return [given[at : at + SHORT_HASH_CHARS] for at in range(0, len(given), SHORT_HASH_CHARS)]


def excerpt(path: str, note: Note, number: int, position: int) -> Excerpt:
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
