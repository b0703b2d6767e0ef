"""Finds erased text and file names in messages and files, and removes every line that holds one."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from memrepo_notes.files import MEMORY, links
from memrepo_notes.markdown import blocks, metadata
from memrepo_notes.text import encoding, normalised

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FENCE = re.compile(r"[ \t]*+(?:`{3,}+(?![^`]*`)|~{3,})")
# A shorter line of an erased file, or a heading of one word, would match what has nothing to do with it.
_QUOTABLE = re.compile(r"(?:#++ ++(?=\S+ )|(?!#))((?=.*[^\W_]).{6,})")
_UTF16 = ("utf-16-le", "utf-16-be")
_FEW = 256
_ANCHOR = 8


class ErasedText:
    """The texts and file names of one erasure."""

    def __init__(self, texts: Iterable[str], names: Collection[str] = ()) -> None:
        """A text matches anywhere, in any of its `spellings_of`. A file's name matches only as a whole."""
        names = {normalised(form, name) for name in names for form in ("NFC", "NFD")} | set(names)
        whole = "|".join(rf"{re.escape(name)}|\[\[{re.escape(name.removesuffix('.md'))}(?=[]|#])" for name in names)
        self._name = re.compile(rf"(?<![\w.-])(?:{whole})(?![\w-])") if names else None
        spellings = {spelling for text in texts if text for spelling in spellings_of(text)}
        # Many texts are indexed by their first characters, so that a search does not slow down with their number.
        indexed = {text for text in spellings if len(text) >= _ANCHOR} if len(spellings) > _FEW else set()
        self._plain = sorted(spellings - indexed)
        self._by_start: dict[str, list[str]] = {}
        for text in indexed:
            self._by_start.setdefault(text[:_ANCHOR], []).append(text)

    def found_in(self, text: str) -> bool:
        """Return whether the text holds any erased text or name."""
        if any(spelling in text for spelling in self._plain) or (self._name and self._name.search(text)):
            return True
        starts = self._by_start
        return bool(starts) and any(
            text.startswith(spelling, at)
            for at in range(len(text))
            for spelling in starts.get(text[at : at + _ANCHOR], ())
        )

    def split(self, text: str) -> tuple[str, list[str]]:
        """Return the text without the lines that hold erased text, and those lines."""
        if not self.found_in(text):
            return text, []
        bom, lines = _lines(text)
        kept, gone = [bom], []
        for line in lines:
            if not self.found_in(line):
                kept.append(line)
                continue
            gone.append(line.rstrip("\r\n"))
            if (delimiter := _delimiter_in(line)) and not self.found_in(delimiter):
                kept.append(delimiter + line[len(gone[-1]) :])
        return "".join(kept), gone

    def without(self, text: str) -> str:
        return self.split(text)[0]

    def split_file(self, data: bytes) -> tuple[bytes, list[str]]:
        """Return the file without the lines that hold erased text, in its own encoding, and those lines.

        A binary file has no lines, so if it holds erased text it is emptied, and one empty line is reported.
        """
        decoded = encoding.decode(data)
        lines: list[str] = []
        for text, charset in [decoded] if decoded else _as_utf16(data):
            kept, lines = self.split(text)
            if lines:
                data = encoding.encode(kept, charset)
                break
        views = () if decoded else ("utf-8", "latin-1", *_UTF16)
        if any(self.found_in(data.decode(name, "replace")) for name in views):
            return b"", [""]
        return data, lines


def text_of(line: str) -> str:
    """Return a line's text without its bullet marker and its metadata."""
    line = line.removeprefix(encoding.BOM).strip()
    bullet = blocks.BULLET.match(line)
    return metadata.text_of(line[bullet.end() :]) if bullet else line


def quote_in(text: str) -> str | None:
    """Return the text by which a line of an erased file is recognised elsewhere, or None if it is too unspecific."""
    found = _QUOTABLE.match(text)
    return found[1] if found else None


def without_index_lines(data: bytes, names: Collection[str], goes: Callable[[str], bool]) -> tuple[bytes, list[str]]:
    """Return MEMORY.md without the bullets that start with a link to an erased file, and those bullets.

    Links are resolved among the paths in `names`, and `goes` says whether a path is erased.
    """
    decoded = encoding.decode(data)
    for text, charset in [decoded] if decoded else _as_utf16(data):
        bom, lines = _lines(text)
        if gone := {line for line in lines if (path := _listed_in(line, names)) and goes(path)}:
            return encoding.encode(bom + "".join(line for line in lines if line not in gone), charset), [*gone]
    return data, []


def _as_utf16(data: bytes) -> Iterator[tuple[str, str]]:
    """Yield (text, encoding) for each byte order in which a binary file is valid UTF-16 text.

    UTF-16 without a byte order mark counts as binary. Decoding it lets an erasure remove only the matching lines.
    """
    for charset in _UTF16:
        with suppress(UnicodeError):
            if "\0" not in (text := data.decode(charset)):
                yield text, charset


def _lines(text: str) -> tuple[str, list[str]]:
    """Split the text into its byte order mark, if any, and its lines with their ends."""
    bom = encoding.BOM if text.startswith(encoding.BOM) else ""
    return bom, _LINE.findall(text, len(bom))


def _listed_in(line: str, names: Collection[str]) -> str | None:
    """Return the path that the line links to, if it is a bullet that starts with a link."""
    if not links.may_hold(line) or not blocks.BULLET.match(line):
        return None
    block = blocks.bullet("", f"{line.rstrip()}\n", in_index=True)
    return next(links.targets(MEMORY, block, names), None) if block.kind is blocks.Kind.LINK else None


def _delimiter_in(line: str) -> str:
    """Return the line's delimiter of a code fence or a comment, or "" if it has none.

    The delimiter stays when its line is removed, or the rest of the note would be parsed differently.
    """
    if fence := _FENCE.match(line):
        return fence[0]
    if line.lstrip().startswith("<!--") and "-->" not in line:
        return "<!--"
    return "-->" if line.rstrip().endswith("-->") and "<!--" not in line else ""


def spellings_of(given: str) -> Iterator[str]:
    """Yield the ways in which a text may be stored: in either Unicode form, and escaped for a note or for JSON."""
    for text in {given, normalised("NFC", given), normalised("NFD", given)}:
        before, bracket, after = text.rpartition("[")
        yield from (text, metadata.escaped(text), f"{before}\\{bracket}{after}" if bracket else text)
        yield from (json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
