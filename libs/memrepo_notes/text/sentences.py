"""Finds where the sentences of a text begin and end, so that one can be cut out and the rest stays as it was."""

import re
from collections.abc import Iterable, Iterator

from memrepo_notes.text.abbreviations import is_abbreviation

Span = tuple[int, int]

_END = re.compile(
    r"(?=[.!?؟。！？।\r\n])(?:(?:(?<!\.)\.++|(?<![!?؟])[!?؟]++)[\"'”’)*]*+(?!\S)|[。！？।]++"
    # A line break ends a sentence, unless it only wraps a long line.
    r"|(?!(?<=[^\n]{60}[\w,])\r?\n[a-z])(?:\r\n?|(?<!\r)\n))"
)
_NUMBERED = re.compile(r"\s*\d{1,3}\.")
_SPACES = re.compile(r"[ \t]*(?:\r?\n)?")


def sentence_spans(text: str) -> Iterator[Span]:
    """Yield the span of each sentence, without the white space around it."""
    start = 0
    for stop in (*(end.end() for end in _END.finditer(text)), len(text)):
        if stop < len(text) and (_NUMBERED.fullmatch(text, start, stop) or is_abbreviation(text, stop)):
            continue
        sentence = text[start:stop]
        if sentence.strip():
            yield stop - len(sentence.lstrip()), start + len(sentence.rstrip())
        start = stop


def with_spacing(text: str, spans: Iterable[Span]) -> list[Span]:
    """Return the spans in order, each with the spaces after it, and with its line's end if that is all there is."""
    widened: list[Span] = []
    for start, stop in sorted(spans):
        if widened and widened[-1][1] >= start:
            start, stop = widened[-1][0], max(stop, widened.pop()[1])
        after = _SPACES.match(text, stop)
        assert after is not None
        is_whole_line = start == 0 or text[start - 1] == "\n"
        widened.append((start, stop + len(after[0] if is_whole_line else after[0].rstrip("\r\n"))))
    return widened


def cut(text: str, spans: Iterable[Span], offset: int = 0) -> str:
    """Return the text without the spans, which are in order. The text begins at `offset` of what they refer to."""
    kept, at = [], 0
    for start, stop in spans:
        kept.append(text[at : max(start - offset, at)])
        at = max(stop - offset, at)
    return "".join(kept) + text[at:]
