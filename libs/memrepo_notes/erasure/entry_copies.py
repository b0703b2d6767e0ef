"""Finds an entry's wording where it has been copied letter for letter, as into a text file, JSON or a tool's output.

A distinctive wording is a copy wherever it stands. Any other is one only where it stands apart, as a line, a string or
a cell does: "Uses npm" is not copied in "Uses npm workspaces".
"""

import re
from collections.abc import Iterable, Iterator

from memrepo_notes.erasure.erased_text import spellings_of, text_of
from memrepo_notes.erasure.phrases import Phrase
from memrepo_notes.text import Span, cut

_STAMP = r"(?: \[(?:source|added):[^\]\n\"]*\])?"
_OPENS = re.compile(r"(?:^|[\n\r\t\"'`“|>=:;,(\[\]\ufeff—]|\\[nt]|(?<!\w)[-*+•]|[\w)][.)] |:\d+ ) *$")
_CLOSES = re.compile(r"\.?(?:$|[\n\r\t\"'`”|<;)\]]|\\[nrt\"]|,\S| +[(\[|—#]| *$| +\r?\n)|\. ")
_REACH = 16


class EntryCopies:
    def __init__(self, wordings: Iterable[str], lines: Iterable[str] = ()) -> None:
        """`lines` are the entry's nested lines. One that is not distinctive is a copy only below a wording."""
        self._lines = set(lines)
        self._is_distinctive: dict[str, bool] = {}
        for phrase in (*map(Phrase.of, wordings), *(one for one in map(Phrase.of, self._lines) if one.is_distinctive)):
            # One word alone may be anything, such as a value in a configuration file.
            if len(phrase.words) > 1:
                self._is_distinctive |= dict.fromkeys(spellings_of(phrase.text), phrase.is_distinctive)
        spellings = "|".join(map(re.escape, sorted(self._is_distinctive, key=len, reverse=True))) or "(?!)"
        self._pattern = re.compile(rf"(?:(?<!\w)|(?<=\\[nt]))({spellings})(?!\w){_STAMP}")

    def spans(self, text: str) -> Iterator[Span]:
        """Yield the span of each copy, with its stamp."""
        for found in self._pattern.finditer(text) if any(one in text for one in self._is_distinctive) else ():
            start, stop = found.span()
            if self._is_distinctive[found[1]] or (
                _OPENS.search(text[max(start - _REACH, 0) : start]) and _CLOSES.match(text, stop)
            ):
                yield start, stop

    def without(self, text: str) -> str:
        """Return a file's text without the copies.

        A line goes whole if it says nothing else. Otherwise the rest of it stays, so that JSON is still JSON.
        """
        kept, is_below = [], False
        for line in text.splitlines(True):
            if not (is_below and text_of(line) in self._lines):
                rest = cut(line, self.spans(line))
                is_below = rest != line and not rest.strip(" \t\r\n-*+•.")
                kept += [] if is_below else [rest]
        return "".join(kept)

    def blanked(self, data: bytes) -> bytes:
        """Return a binary file with spaces for each distinctive wording. Its length stays, so it may still open."""
        for spelling in (one for one, is_distinctive in self._is_distinctive.items() if is_distinctive):
            for charset in ("utf-8", "utf-16-le", "utf-16-be"):
                copy, space = spelling.encode(charset, "replace"), " ".encode(charset)
                data = data.replace(copy, space * (len(copy) // len(space)))
        return data
