"""Texts that are to be erased, and what is left of anything else without the lines that hold them."""

import json
import re
from collections.abc import Collection, Iterable, Iterator

from memrepo_notes import encoding, metadata
from memrepo_notes.words import normalised

_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_FENCE = re.compile(r"[ \t]*+(?:`{3,}+(?![^`]*`)|~{3,})")
_FEW = 256
_ANCHOR = 8


class Needles:
    def __init__(self, texts: Iterable[str], names: Collection[str] = ()) -> None:
        """A text is also found as a note or JSON spells it, in either Unicode form; a file's name only whole."""
        whole = "|".join(rf"{re.escape(name)}|\[\[{re.escape(name.removesuffix('.md'))}(?=[]|#])" for name in names)
        self._name = re.compile(rf"(?<![\w.-])(?:{whole})(?![\w-])") if names else None
        spellings = {spelling for text in texts if text for spelling in _spellings(text)}
        # Very many are looked up by their first characters, so that the time does not grow with their number.
        indexed = {text for text in spellings if len(text) >= _ANCHOR} if len(spellings) > _FEW else set()
        self._plain = sorted(spellings - indexed)
        self._by_start: dict[str, list[str]] = {}
        for text in indexed:
            self._by_start.setdefault(text[:_ANCHOR], []).append(text)

    def are_in(self, text: str) -> bool:
        if any(needle in text for needle in self._plain) or (self._name and self._name.search(text)):
            return True
        starts = self._by_start
        return bool(starts) and any(
            text.startswith(needle, at) for at in range(len(text)) for needle in starts.get(text[at : at + _ANCHOR], ())
        )

    def split(self, text: str) -> tuple[str, list[str]]:
        """The text without those lines, and the lines."""
        if not self.are_in(text):
            return text, []
        bom = encoding.BOM if text.startswith(encoding.BOM) else ""
        kept, gone = [bom], []
        for line in _LINE.findall(text, len(bom)):
            if not self.are_in(line):
                kept.append(line)
                continue
            gone.append(line.rstrip("\r\n"))
            if (sign := _sign_in(line)) and not self.are_in(sign):
                kept.append(sign + line[len(gone[-1]) :])
        return "".join(kept), gone

    def without(self, text: str) -> str:
        return self.split(text)[0]

    def split_file(self, data: bytes) -> tuple[bytes, list[str]]:
        """A file keeps its encoding. One that is not text has no lines, so nothing of it is kept."""
        decoded = encoding.decode(data)
        if decoded is None:
            views = [data.decode(name, "replace") for name in ("utf-8", "latin-1", "utf-16-le", "utf-16-be")]
            return (b"", [""]) if any(map(self.are_in, views)) else (data, [])
        text, lines = self.split(decoded[0])
        return (encoding.encode(text, decoded[1]) if lines else data), lines


def _sign_in(line: str) -> str:
    """That opens or closes a fence or a comment. Without it, the rest of the note would read differently."""
    if fence := _FENCE.match(line):
        return fence[0]
    opens, closes = line.lstrip().startswith("<!--"), "-->" in line
    return (
        "<!--"
        if opens and not closes
        else "-->"
        if closes and "<!--" not in line and line.rstrip().endswith("-->")
        else ""
    )


def _spellings(given: str) -> Iterator[str]:
    for text in {given, normalised("NFC", given), normalised("NFD", given)}:
        before, bracket, after = text.rpartition("[")
        yield from (text, metadata.escaped(text), f"{before}\\{bracket}{after}" if bracket else text)
        yield from (json.dumps(text, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
