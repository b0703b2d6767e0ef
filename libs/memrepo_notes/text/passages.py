"""Finds the sentences of a message that hold some words, so that they can be shown without being stored twice."""

import re
from bisect import bisect_right
from itertools import accumulate

from memrepo_notes.lazy import lazy
from memrepo_notes.text.sentences import Span, sentence_spans
from memrepo_notes.text.stems import content
from memrepo_notes.text.words import folded

_NOT_A_LETTER = re.compile(r"[\W_]+")
_ELLIPSIS = re.compile(r"…|\.\.\.")
# Of a longer passage only this many characters are taken, around the words.
_MAX_CHARS = 600


class PassageFinder:
    def __init__(self, text: str) -> None:
        self._text = text
        self._spans = list(sentence_spans(text))

    def quoted(self, quote: str) -> list[Span]:
        """Return the sentences that hold a quote, whatever its case and punctuation. It may leave parts out."""
        letters, starts = self._letters
        found, at = [], 0
        for piece in filter(None, map(_letters_of, _ELLIPSIS.split(quote))):
            if (at := letters.find(piece, at)) < 0:
                return self.closest(quote)
            first, last = (bisect_right(starts, place) - 1 for place in (at, at + len(piece) - 1))
            share = (at - starts[first]) / (starts[first + 1] - starts[first])
            (start, end), stop = self._spans[first], self._spans[last][1]
            words_at = start + int(share * (end - start))
            start = max(start, min(words_at - _MAX_CHARS // 4, stop - _MAX_CHARS))
            found.append((start, min(stop, start + _MAX_CHARS)))
            at += len(piece)
        return found

    def closest(self, text: str) -> list[Span]:
        """Return the sentence that has the most of a text's words of content, if one has more than half of them."""
        wanted = content(text)
        shared = [len(wanted & content(self._text[start:stop])) for start, stop in self._short]
        most = max(shared, default=0)
        return [self._short[shared.index(most)]] if 2 * most > len(wanted) else []

    @lazy
    def _short(self) -> list[Span]:
        return [(start, stop) for start, stop in self._spans if stop - start <= _MAX_CHARS]

    @lazy
    def _letters(self) -> tuple[str, list[int]]:
        """The text's letters and digits, and where among them each sentence begins."""
        sentences = [_letters_of(self._text[start:stop]) for start, stop in self._spans]
        return "".join(sentences), [0, *accumulate(map(len, sentences))]


def excerpt_of(text: str, spans: list[Span]) -> str:
    """Return the spans of a text in order, with an ellipsis wherever words between them are left out."""
    excerpt, end = "", 0
    for start, stop in sorted(spans):
        gap = text[end:start]
        excerpt += ((" … " if gap.strip() else gap) if excerpt else "") + text[max(start, end) : stop]
        end = max(end, stop)
    return excerpt


def _letters_of(text: str) -> str:
    return _NOT_A_LETTER.sub("", folded(text))
