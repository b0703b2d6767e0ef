"""A parsed note: its sections and their blocks.

A note is immutable, and an edited note shares with the original every section that the edit left alone.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from memrepo_notes.lazy import lazy
from memrepo_notes.markdown.blocks import Block, Kind
from memrepo_notes.text import UTF8

INDEX_KEY = "#index"
HEADING = -1  # the position that stands for a section's heading, as opposed to a block of its body


class Section(NamedTuple):
    """A heading and what follows it, up to the next heading of any level."""

    heading: Block | None
    in_index: bool  # it is the "Index" section, or a subsection of that
    body: tuple[Block, ...]
    keys: tuple[str, ...]  # the key of each block of the body
    text: str  # the body as written
    lines: int  # the number of lines in the body
    key_chars: str  # a one-character hash of each key, since a string is searched far faster than a tuple

    @classmethod
    def of(cls, heading: Block | None, body: Sequence[Block], *, in_index: bool) -> "Section":
        text, keys = _text(body), tuple([block.key for block in body])
        return cls(heading, in_index, tuple(body), keys, text, text.count("\n"), "".join(map(_key_char, keys)))

    @property
    def title(self) -> str | None:
        return self.heading.text if self.heading else None

    @property
    def key(self) -> str:
        return self.heading.key if self.heading else ""

    @property
    def opening(self) -> str:
        """The heading as written, with the empty lines above it."""
        return self.heading.gap + self.heading.raw if self.heading else ""

    def splice(self, start: int, stop: int, blocks: Sequence[Block]) -> "Section":
        """Return the section with `body[start:stop]` replaced.

        The other blocks are not visited, so that adding to a long section stays cheap.
        """
        offset = self._offset(start)
        old, new = _text(self.body[start:stop]), Section.of(None, blocks, in_index=False)
        return Section(
            self.heading,
            self.in_index,
            self.body[:start] + new.body + self.body[stop:],
            self.keys[:start] + new.keys + self.keys[stop:],
            "".join((self.text[:offset], new.text, self.text[offset + len(old) :])),
            self.lines - old.count("\n") + new.lines,
            self.key_chars[:start] + new.key_chars + self.key_chars[stop:],
        )

    def positions(self, key: str) -> Iterator[int]:
        """Yield the position of each block with this key."""
        char, at = _key_char(key), -1
        while (at := self.key_chars.find(char, at + 1)) >= 0:
            if self.keys[at] == key:
                yield at

    def repeats(self, key: str, above: int | None = None) -> int:
        """Count the blocks with this key, or only those before the position `above`."""
        return self.keys[:above].count(key) if self.key_chars.find(_key_char(key), 0, above) >= 0 else 0

    def lines_above(self, index: int) -> int:
        """Count the lines of the body before the block at this position."""
        if index * 2 < len(self.body):
            return _text(self.body[:index]).count("\n")
        return self.lines - _text(self.body[index:]).count("\n")

    def _offset(self, index: int) -> int:
        if index * 2 < len(self.body):
            return len(_text(self.body[:index]))
        return len(self.text) - len(_text(self.body[index:]))


@dataclass(frozen=True)
class Note:
    """A parsed Markdown file, with all that is needed to give its exact text back."""

    bom: str  # the byte order mark, or ""
    front: str  # front matter
    sections: tuple[Section, ...]  # the first has no heading
    tail: str  # empty lines at the end, and a fence or comment that is never closed
    eol: str  # what an added line ends with
    ends_bare: bool = False  # the file lacks the last line end, which the blocks have
    cr_only: bool = False  # the file has CR where the blocks have LF
    encoding: str = UTF8

    @lazy
    def text(self) -> str:
        parts = [self.front]
        for section in self.sections:
            parts += (section.opening, section.text)
        parts.append(self.tail)
        text = "".join(parts)
        if self.ends_bare:
            text = text.removesuffix("\n").removesuffix("\r")
        return self.bom + (text.replace("\n", "\r") if self.cr_only else text)

    @lazy
    def first_lines(self) -> tuple[int, ...]:
        """The number of the line at which each section's body starts."""
        starts = []
        line = 1 + self.front.count("\n")
        for section in self.sections:
            line += section.opening.count("\n")
            starts.append(line)
            line += section.lines
        return tuple(starts)

    @property
    def lines(self) -> int:
        return self.first_lines[-1] - 1 + self.sections[-1].lines + self.tail.count("\n")

    def numbered(self) -> Iterator[tuple[int, Section, Block]]:
        """Yield (line number, section, block) for every block except the headings."""
        for section, line in zip(self.sections, self.first_lines, strict=True):
            for block in section.body:
                line += block.gap.count("\n")
                yield line, section, block
                line += block.raw.count("\n")

    def find(self, key: str) -> Iterator[tuple[int, int]]:
        """Yield (section number, position) for each entry with this key."""
        for number, section in enumerate(self.sections):
            for index in section.positions(key):
                if section.body[index].kind is Kind.ENTRY:
                    yield number, index


def _key_char(key: str) -> str:
    return chr(hash(key) & 0xFFFFF)


def _text(blocks: Sequence[Block]) -> str:
    return "".join([block.gap + block.raw for block in blocks])
