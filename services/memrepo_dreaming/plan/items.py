"""Entries with what their place and their stamp say about them."""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from importlib.resources import files
from typing import NamedTuple

from memrepo_contracts import cards
from memrepo_dreaming.plan.recency import Recency, TimeRange
from memrepo_notes.context import introduces
from memrepo_notes.files import MEMORY, NoteEntry, entries_of
from memrepo_notes.markdown import Block, Kind, Note
from memrepo_notes.save import Ref, block_hashes
from memrepo_notes.text import words

_LISTS = tomllib.loads(files("memrepo_dreaming.plan").joinpath("words.toml").read_text("utf-8"))
_GENERAL, _DISTANCING, _PREFERENCES = (
    frozenset(words(_LISTS[name])) for name in ("general_titles", "distancing_titles", "preferences")
)


class Item(NamedTuple):
    ref: Ref
    entry: NoteEntry
    sources: tuple[str, ...]
    added: date | None
    taught: TimeRange
    titles: frozenset[str]  # the words of its path, its headings and the line that introduces its list
    list_at: tuple[int, int]  # its section, and the position of the last line above it that is no bullet

    @property
    def text(self) -> str:
        return self.entry.block.text

    @property
    def path(self) -> str:
        return self.entry.path

    @property
    def subject(self) -> frozenset[str]:
        """The words of its titles that say whom or what it is about."""
        subject = self.titles - _GENERAL
        # `a.md` and `notes-2.md` are about nothing, but `projects/a.md` is.
        return subject if any(len(word) > 1 or not word.isascii() for word in subject) else frozenset()

    @property
    def stands_apart(self) -> bool:
        """Whether its titles change its meaning, so that the same words from the user say nothing of it."""
        return not self.titles.isdisjoint(_DISTANCING)

    @property
    def is_step(self) -> bool:
        """Whether it is a line of a numbered procedure, which means something only in its order."""
        block = self.entry.block
        return block.marker.strip()[0].isdigit() and not block.pairs

    def shown(self) -> cards.Entry:
        entry = self.entry
        _, added, meta = entry.stamp()
        return cards.Entry(
            id=entry.id,
            path=entry.path,
            line=entry.line,
            section=entry.section,
            text=self.text,
            sources=list(self.sources),
            added=added,
            meta=meta,
            details=entry.block.details,
        )


def items_of(path: str, note: Note, implied: Mapping[str, Sequence[str]], recency: Recency) -> list[Item]:
    """`implied` has the sources of lines that name none, by id or else by key."""
    marks = block_hashes(note)
    items = []
    # Most entries have the range and the list of their neighbours, so they share those objects.
    ranges: dict[TimeRange, TimeRange] = {}
    lists: dict[tuple[int, int], tuple[int, int]] = {}
    for entry, (place, titles, above) in zip(entries_of(path, note), _titled(path, note), strict=True):
        named, stamp, _ = entry.stamp()
        sources = named or tuple(implied.get(entry.id) or implied.get(entry.key, ()))
        added = _date(stamp)
        taught, list_at = recency.of(entry.key, added), (place[0], above)
        taught, list_at = ranges.setdefault(taught, taught), lists.setdefault(list_at, list_at)
        items.append(Item(Ref(path, marks[place]), entry, sources, added, taught, titles, list_at))
    return items


def is_general(title: str) -> bool:
    return _GENERAL.issuperset(words(title))


def is_preference(text: str) -> bool:
    return not _PREFERENCES.isdisjoint(words(text))


def _titled(path: str, note: Note) -> Iterator[tuple[tuple[int, int], frozenset[str], int]]:
    headings: list[Block] = []
    for number, section in enumerate(note.sections):
        heading = section.heading
        # The title of MEMORY.md is that of the whole drive.
        if heading and not (path == MEMORY and number == heading.level == 1):
            headings = [*(parent for parent in headings if parent.level < heading.level), heading]
        titles = headed = frozenset(words(" ".join([path, *(parent.text for parent in headings)])))
        above = -1
        for position, block in enumerate(section.body):
            if block.kind is Kind.ENTRY:
                yield (number, position), titles, above
            elif not block.is_bullet:
                above = position
                titles = headed.union(words(block.raw[-500:])) if introduces(block) else titles


def _date(stamp: str | None) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((stamp or "")[:10])
    return None
