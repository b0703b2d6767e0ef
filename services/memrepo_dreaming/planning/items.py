"""Entries with what their place and their stamp say about them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from memrepo_contracts import cards
from memrepo_dreaming.planning.recency import Recency, Span
from memrepo_notes.blocks import Block, Kind
from memrepo_notes.entries import Entry, entries_of
from memrepo_notes.files import MEMORY
from memrepo_notes.note import Note
from memrepo_notes.stems import listed
from memrepo_notes.steps import Ref, marks_of
from memrepo_notes.words import words

# Names and titles that file an entry without saying whom or what it is about.
_GENERAL = frozenset(
    words(
        "md markdown memory memories note notes more misc miscellaneous other general common global topics index "
        "user me my about profile personal preference preferences prefs feedback rule rules convention conventions "
        "style coding code tool tools tooling workflow workflows habits setup environment facts lessons learned "
        "learnings decisions and the of important editor info context dev development stuff todo todos scratch"
    )
)
GROUPS = listed("people person persons contacts colleagues team teams family friends clients customers")
# Under these, a line with no subject of its own is about someone else.
_OTHERS = GROUPS | listed("""
    manager boss sister brother mother father mum mom dad parents wife husband partner son daughter kids children
""")
# And under these it means the opposite of what it says.
_OPPOSITE = frozenset(words("not no never don dont avoid wrong bad anti mistakes rejected old deprecated obsolete"))
_NO_SUBJECT = re.compile(r"(?:[^\W\d]+s|[Ii]s|[Hh]as|[Hh]e|[Ss]he|[Tt]hey|[Hh]is|[Hh]er|[Tt]heir)\b|(?!\w+ [a-z]+s\b)")
_LEAD_IN = re.compile(r"[:：][*_]*$|^(\*\*|__).*\1$")


class Item(NamedTuple):
    ref: Ref
    entry: Entry
    sources: tuple[str, ...]
    added: date | None
    taught: Span
    titles: frozenset[str]  # the words of its path, its headings and the line that introduces its list

    @property
    def text(self) -> str:
        return self.entry.block.text

    @property
    def path(self) -> str:
        return self.entry.path

    @property
    def place(self) -> frozenset[str]:
        place = self.titles - _GENERAL
        # `a.md` and `notes-2.md` are about nothing, but `projects/a.md` is.
        return place if any(len(word) > 1 or not word.isascii() for word in place) else frozenset()

    @property
    def scope(self) -> frozenset[str]:
        """What its place adds to its text. "Uses npm" in the notes of two projects is two facts."""
        place = self.place
        return place.difference(words(self.text)) if place else place

    @property
    def stands_apart(self) -> bool:
        """The same words elsewhere say nothing of it."""
        scope = self.scope
        return bool(scope & _OPPOSITE or (scope & _OTHERS and _NO_SUBJECT.match(self.text)))

    @property
    def is_step(self) -> bool:
        """A line of a numbered procedure, which means something only in its order."""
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
    marks = marks_of(note)
    items = []
    for entry, (place, titles) in zip(entries_of(path, note), _titled(path, note), strict=True):
        named, stamp, _ = entry.stamp()
        sources = named or tuple(implied.get(entry.id) or implied.get(entry.key, ()))
        added = _date(stamp)
        items.append(Item(Ref(path, marks[place]), entry, sources, added, recency.of(entry.key, added), titles))
    return items


def is_general(title: str) -> bool:
    return _GENERAL.issuperset(words(title))


def _titled(path: str, note: Note) -> Iterator[tuple[tuple[int, int], frozenset[str]]]:
    above: list[Block] = []
    for number, section in enumerate(note.sections):
        heading = section.heading
        # The title of MEMORY.md is that of the whole drive.
        if heading and not (path == MEMORY and number == heading.level == 1):
            above = [*(parent for parent in above if parent.level < heading.level), heading]
        titles = headed = frozenset(words(" ".join([path, *(parent.text for parent in above)])))
        for position, block in enumerate(section.body):
            if block.kind is Kind.ENTRY:
                yield (number, position), titles
            elif block.kind is Kind.PROSE and _LEAD_IN.search(block.raw.strip()[-500:]):
                titles = headed.union(words(block.raw))


def _date(stamp: str | None) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat((stamp or "")[:10])
    return None
