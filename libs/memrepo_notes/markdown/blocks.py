"""The blocks that a note is made of: bullets, lines of prose, code fences and headings.

Each block keeps its original characters, so joining the blocks gives the note back exactly.
"""

import re
from enum import Enum, auto
from hashlib import blake2b
from typing import NamedTuple

from memrepo_notes.markdown import metadata
from memrepo_notes.text import normalised

KEY_LENGTH = 16

# Some keyboards and editors put a no-break space after the bullet's marker.
BULLET = re.compile(r"( {0,3})([-*+]|[0-9]{1,9}[.)])[ \t\xa0]+(?=\S)")
STARTS_WITH_LINK = re.compile(r"[*_]{0,2}(?:\[\[[^\[\]]+\]\]|\[[^\[\]]*\]\([^()]+\))[*_]{0,2}")


class Kind(Enum):
    ENTRY = auto()  # any top-level bullet that is not a LINK
    LINK = auto()  # a bullet in the index that starts with a link
    PROSE = auto()  # one line
    CODE = auto()  # a whole fence or HTML comment
    HEADING = auto()


class Block(NamedTuple):
    kind: Kind
    gap: str  # the empty lines above it
    raw: str  # its lines with their ends; a bullet's include what is nested under it
    text: str  # a bullet's text or a heading's title
    key: str  # equal for two blocks that say the same

    @property
    def is_bullet(self) -> bool:
        return self.kind is Kind.ENTRY or self.kind is Kind.LINK

    @property
    def head(self) -> str:
        """The block's first line, without its line end."""
        return self.raw[: self.raw.index("\n")].removesuffix("\r")

    @property
    def details(self) -> str:
        """The lines after the first, such as those nested under a bullet, with LF line ends."""
        return plain(self.raw[self.raw.index("\n") + 1 :])

    @property
    def marker(self) -> str:
        """The start of a bullet's line before its text, such as "- " or "1. ". Other blocks have none."""
        found = BULLET.match(self.raw)
        return found[0] if found else ""

    @property
    def pairs(self) -> metadata.Pairs:
        """The key-value pairs of a bullet's metadata."""
        return metadata.split(self.head[len(self.marker) :])[1]

    @property
    def level(self) -> int:
        """A heading's level, from 1 to 6."""
        if self.details:
            return 1 if "=" in self.details else 2
        line = self.raw.lstrip()
        return len(line) - len(line.lstrip("#"))

    def with_eol(self, eol: str) -> "Block":
        return self._replace(gap=with_eol(self.gap, eol), raw=with_eol(self.raw, eol))

    def with_head(self, head: str) -> "Block":
        return bullet(self.gap, head + self.raw[len(self.head) :], in_index=self.kind is Kind.LINK)

    def with_details(self, details: str) -> "Block":
        first = self.raw[: self.raw.index("\n") + 1]
        return self._replace(raw=first + with_eol(details, "\r\n" if first.endswith("\r\n") else "\n"))

    def with_other_pairs(self, others: metadata.Pairs) -> "Block":
        """Return the bullet with `others` in place of all its metadata except the sources and the date."""
        stamp = tuple(pair for pair in self.pairs if pair[0] in metadata.STAMP)
        if set(self.pairs) == {*stamp, *others}:
            return self
        return self.with_head(self.marker + metadata.join(self.text, stamp + others))

    def with_sources(self, sources: tuple[str, ...]) -> "Block":
        """Return the bullet with these source links added to its metadata."""
        pairs = self.pairs
        together = metadata.with_sources(pairs, sources)
        return self if together is pairs else self.with_head(self.marker + metadata.join(self.text, together))


def bullet(gap: str, raw: str, *, in_index: bool) -> Block:
    found = BULLET.match(raw)
    assert found is not None
    text = metadata.text_of(raw[found.end() : raw.index("\n")])
    kind = Kind.LINK if in_index and STARTS_WITH_LINK.match(text) else Kind.ENTRY
    return Block(kind, gap, raw, text, key_of(text))


def heading(gap: str, raw: str, title: str) -> Block:
    # The "#" keeps the keys of headings, prose and bullets apart.
    return Block(Kind.HEADING, gap, raw, title, "#" + _normal(title).casefold())


def prose(gap: str, raw: str, kind: Kind = Kind.PROSE) -> Block:
    return Block(kind, gap, raw, "", plain(raw))


def key_of(text: str) -> str:
    """Return the key of an entry: a hash of its text that ignores spacing and Unicode form.

    Keys are stored in tombstones and are part of entry ids, so this hash must never change.
    """
    return blake2b(_normal(text).encode(), digest_size=KEY_LENGTH // 2).hexdigest()


def plain(text: str) -> str:
    """Return the text with CRLF line ends turned into LF."""
    return text.replace("\r\n", "\n")


def with_eol(text: str, eol: str) -> str:
    return plain(text).replace("\n", eol)


def indent_of(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def nests_under(line: str, above: str) -> bool:
    """Return whether `line` is nested under the bullet `above`. Two spaces are enough, even under `1.`."""
    return line[0] in " \t" and indent_of(line) >= indent_of(above) + 2


def _normal(text: str) -> str:
    return normalised("NFC", " ".join(text.split()))
