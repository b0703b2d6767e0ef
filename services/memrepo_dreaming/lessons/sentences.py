"""Typed text, made regular and cut into sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memrepo_dreaming.lessons.patterns import CJK_LETTER, masked, one_of
from memrepo_notes.words import normalised

_LOOKALIKES = (
    (re.compile("[\r\x85\u2028\u2029]"), "\n"),
    (re.compile("[\x00\ufeff\u200b\u200e\u200f\u2060\xad]+"), ""),
    (re.compile("[\xa0\u2000-\u200a\u202f\u3000\x0b\x0c\x1c-\x1f]"), " "),
    (re.compile("[‘’‚ʼ]"), "'"),
    (re.compile("[“”„]"), '"'),
)
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {ord("。"): ord(".")}
_BULLET = re.compile(r"(?:[-*+•]|\d{1,2}[.)]) ")
_BOLD = re.compile(r"(?<![\w/*])\*\*(\w[^*]{0,200})\*\*(?![\w/])")
_STOP = re.compile(r"""[.!?؟।]["')]?(?= )|[。！？]""")
_ABBREVIATION = re.compile(
    rf"(?:\b{one_of('mr mrs ms dr dra prof sr sra st vs etc approx incl bzw ca nr np')}|\b\w\.\w|(?-i:\b[A-Z])"
    r"|\b[zp]|(?:\b(?:am|den|der|dem|vom|zum) \d\d?)|\.)\.$",
    re.IGNORECASE,
)
# These may also end a sentence, so what follows decides.
_GOES_ON = re.compile(
    rf"(?i:\b{one_of('inc ltd corp co llc plc bros jr dept univ ave blvd rd esp excl resp usw ggf evtl')})\. [a-z\d(&]"
    rf"|(?i:\b{one_of('jan feb mar apr jun jul aug sept? oct nov dec min max fig vol ext tel apt')}|\w no)\. \d"
)
_WRAPPED_AT = 60


class Sentence(NamedTuple):
    text: str
    listed: bool  # it is in an item of a list


def cleaned(text: str) -> str:
    text = text.replace("\r\n", "\n")
    for lookalike, plain in _LOOKALIKES:
        text = lookalike.sub(plain, text)
    if text.isascii():
        return text
    # In Chinese and Japanese, full-width marks are the user's own spelling.
    return normalised("NFC", text if CJK_LETTER.search(text) else text.translate(_FULL_WIDTH))


def sentences(text: str) -> Iterator[Sentence]:
    for line in _unwrapped(text):
        bullet = _BULLET.match(line)
        line = _BOLD.sub(r"\1", line[bullet.end() :] if bullet else line)
        start = 0
        inner = {found.end() - 2 for found in _GOES_ON.finditer(line)}
        for stop in _STOP.finditer(masked(line)):
            if stop.end() not in inner and not _ABBREVIATION.search(line[max(start, stop.end() - 9) : stop.end()]):
                yield Sentence(line[start : stop.end()].strip(), bool(bullet))
                start = stop.end()
        if rest := line[start:].strip():
            yield Sentence(rest, bool(bullet))


def _unwrapped(text: str) -> list[str]:
    """A line that an editor broke in mid-sentence is joined again."""
    lines: list[list[str]] = []
    before = ""
    for raw in text.split("\n"):
        line = " ".join(raw.split())
        if line[:1].islower() and (before.endswith(",") or (len(before) >= _WRAPPED_AT and before[-1].isalnum())):
            lines[-1].append(line)
        elif line:
            lines.append([line])
        before = line
    return [" ".join(parts) for parts in lines]
