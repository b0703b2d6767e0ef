"""Finds erased text and file names in messages and files, and removes every line that holds one."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from memrepo_notes.erasure.owned_lines import owned_spans
from memrepo_notes.files import MEMORY, links
from memrepo_notes.markdown import blocks, metadata
from memrepo_notes.text import Span, cut, encoding, normalised

LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FENCE = re.compile(r"[ \t]*+(?:`{3,}+(?![^`]*`)|~{3,})")
# A shorter line of an erased file, or a heading of one word, would match what has nothing to do with it.
_QUOTABLE = re.compile(r"(?:#++ ++(?=\S+ )|(?!#))((?=.*[^\W_]).{6,})")
_OURS = re.compile(r"(?<=[\[;]) ?(?:added: ?\d{4}-\d\d-\d\d|source:)")
_UTF16 = ("utf-16-le", "utf-16-be")
_FEW = 256
_ANCHOR = 8


class ErasedText:
    """The texts and file names of one erasure."""

    def __init__(self, texts: Iterable[str], names: Collection[str] = (), *, ignore_case: bool = False) -> None:
        """A text matches anywhere, in any of its `spellings_of`. A file's name matches only as a whole."""
        self._ignore_case = ignore_case
        names = {normalised(form, name) for name in names for form in ("NFC", "NFD")} | set(names)
        whole = "|".join(rf"{re.escape(name)}|\[\[{re.escape(name.removesuffix('.md'))}(?=[]|#])" for name in names)
        self._name = re.compile(rf"(?<![\w.-])(?:{whole})(?![\w-])") if names else None
        spellings = {spelling for text in texts if text for spelling in spellings_of(text, ignore_case=ignore_case)}
        # Many texts are indexed by their first characters, so that a search does not slow down with their number.
        is_many = len(spellings) > _FEW
        self._plain = sorted(text for text in spellings if not is_many or len(text) < _ANCHOR)
        self._sorted = sorted(text for text in spellings if is_many and len(text) >= _ANCHOR)
        self._starts = {text[:_ANCHOR] for text in self._sorted}

    def found_in(self, text: str) -> bool:
        """Return whether the text holds any erased text or name.

        The date and the keys of an entry's stamp are ours, so erasing "2026" does not take all entries of that year.
        """
        if not self._holds(text):
            return False
        return not any(map(self._holds, set(_OURS.findall(text)))) or self._holds(_OURS.sub("\0", text))

    def _holds(self, text: str) -> bool:
        text = text.casefold() if self._ignore_case else text
        return any(self.spellings_in(text)) or bool(self._name and self._name.search(text))

    def spellings_in(self, text: str) -> Iterator[str]:
        """Yield each spelling of an erased text that occurs in this one, perhaps more than once."""
        yield from (spelling for spelling in self._plain if spelling in text)
        starts = self._starts
        for at in range(len(text) if starts else 0):
            if (start := text[at : at + _ANCHOR]) in starts:
                yield from (spelling for spelling in self._starting_with(start) if text.startswith(spelling, at))

    def _starting_with(self, start: str) -> list[str]:
        first = bisect_left(self._sorted, start)
        return self._sorted[first : bisect_right(self._sorted, start, first, key=lambda text: text[:_ANCHOR])]

    def spans(self, text: str) -> list[Span]:
        """Return the parts of a message that go, in order: the lines that hold erased text."""
        return [line.span() for line in LINE.finditer(text) if self.found_in(line[0])] if self.found_in(text) else []

    def split(self, text: str, *, is_note: bool = False) -> tuple[str, list[str]]:
        """Return the text without the lines that hold erased text, and those lines.

        In a note, a bullet takes its nested and wrapped lines with it, and a source link goes without its entry.
        """
        if not self.found_in(text):
            return text, []
        gone: list[str] = []
        if is_note:
            bom, lines = _lines(text)
            text = bom + "".join(self._without_sources(line, gone) for line in lines)
            text = _without_bullets(text, self.found_in, gone)
        bom, lines = _lines(text)
        kept = [bom]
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

    def _without_sources(self, line: str, gone: list[str]) -> str:
        """Return an entry's line without the source links that hold erased text, if nothing else in it does."""
        bullet = blocks.BULLET.match(line)
        if not bullet or not self.found_in(line):
            return line
        head = line.rstrip("\r\n")
        text, pairs = metadata.split(head[bullet.end() :])
        links = [value for key, value in pairs if key == metadata.SOURCE and self.found_in(value)]
        clean = bullet[0] + metadata.join(text, tuple(pair for pair in pairs if pair[1] not in links))
        if not links or self.found_in(clean):
            return line
        gone += links
        return clean + line[len(head) :]

    def split_file(self, data: bytes, *, is_note: bool = False) -> tuple[bytes, list[str]]:
        """Return the file without the lines that hold erased text, in its own encoding, and those lines.

        A binary file has no lines, so if it holds erased text it is emptied, and one empty line is reported.
        """
        decoded = encoding.decode(data)
        lines: list[str] = []
        for text, charset in [decoded] if decoded else _as_utf16(data):
            kept, lines = self.split(text, is_note=is_note)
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


def quotes_in(lines: Iterable[str]) -> list[str]:
    """Return the texts by which an erased file's lines are recognised elsewhere. An unspecific line has none."""
    return [found[1] for line in lines if (found := _QUOTABLE.match(line))]


def without_index_lines(data: bytes, names: Collection[str], goes: Callable[[str], bool]) -> tuple[bytes, list[str]]:
    """Return MEMORY.md without the bullets that start with a link to an erased file, and those bullets.

    Links are resolved among the paths in `names`, and `goes` says whether a path is erased.
    """

    def is_listed(line: str) -> bool:
        return bool((path := _listed_in(line, names)) and goes(path))

    decoded = encoding.decode(data)
    for text, charset in [decoded] if decoded else _as_utf16(data):
        if any(map(is_listed, _lines(text)[1])):
            gone: list[str] = []
            return encoding.encode(_without_bullets(text, is_listed, gone), charset), gone
    return data, []


def _without_bullets(text: str, goes: Callable[[str], bool], gone: list[str]) -> str:
    """Return a note without the bullets whose own line `goes` and all that is under them, which is added to `gone`."""
    spans = list(owned_spans(text, goes))
    gone += [line for start, stop in spans for line in text[start:stop].splitlines() if line.strip()]
    return cut(text, spans)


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
    return bom, LINE.findall(text, len(bom))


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


def spellings_of(given: str, *, ignore_case: bool = False) -> Iterator[str]:
    """Yield the ways in which a text may be stored: in either Unicode form, and escaped for a note or for JSON.

    With `ignore_case` they are case-folded, as the text that is searched must be.
    """
    if ignore_case:
        # An escape in JSON hides a letter's case from the folding.
        for cased in {given, given.lower(), given.upper(), given.title(), given.capitalize()}:
            yield from map(str.casefold, spellings_of(cased))
        return
    for text in {given, normalised("NFC", given), normalised("NFD", given)}:
        before, bracket, after = text.rpartition("[")
        yield from (text, metadata.escaped(text), f"{before}\\{bracket}{after}" if bracket else text)
        yield from (json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
