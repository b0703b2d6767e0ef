"""Sentences, and a view of them in which quotations and code cannot be taken for the speaker's words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memrepo_dreaming.rules.vocabulary import Language, languages_of
from memrepo_notes.text import is_abbreviation

# No lesson is longer, so no word list is ever matched against a longer sentence.
LONGEST = 500

_QUOTED = re.compile(
    r"""`{1,3}[^`\n]{1,500}`{1,3}|"[^"\n]{1,500}"|“[^“”\n]{1,500}”|[«「„][^«»「」„“\n]{1,500}[»」“]"""
    r"|(?<!\w)'(?>(?:[^'\n]|(?<=\w)'(?=\w)){1,500})'(?!\w)"
)
_APOSTROPHES = str.maketrans("’‘ʼ", "'''")
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1b\u200b\u202a-\u202e\u2066-\u2069\ufeff]")
_BOLD = re.compile(r"(?<!\S)\*\*(\w[^*]{0,500})(?<! )\*\*(?!\w)")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]) ")
_WRAPPED = re.compile(r"(?<=[^\n]{60}[\w,])\r?\n(?=[a-z])")
# A dot after a space is a path, as in "git add .", unless a capital follows it or a file name comes before it.
_END = re.compile(r"(?<![ .!?])[.!?؟]++(?= )|\.(?= [A-Z])|(?:(?<=\.\w\w )|(?<=\.\w\w\w ))\.(?= )|[。！？।]++")


class Sentence(NamedTuple):
    """A sentence on one line. `is_item` says that its line is an item of a list."""

    text: str
    is_item: bool


def masked(text: str) -> str:
    """Return a text of the same length, with x's for what is quoted or code, and with plain apostrophes."""
    return _QUOTED.sub(lambda span: f'"{"x" * (len(span[0]) - 2)}"', text.translate(_APOSTROPHES))


def without_bold(text: str) -> str:
    """Return the text without Markdown's marks for bold. `**kwargs` and `x**2` stay as they are."""
    return _BOLD.sub(r"\1", text)


def without_filler(sentence: str) -> Iterator[tuple[Language, str, str]]:
    """Yield each language that the sentence may be in, with the sentence less its filler, both as it is and masked."""
    whole = masked(sentence)
    for language in languages_of(whole):
        seen = language.after("filler", whole)
        yield language, sentence[len(whole) - len(seen) :], seen


def sentences(text: str) -> Iterator[Sentence]:
    """Yield the sentences of a text. A line break ends one, unless it only wraps a long line."""
    for raw in _WRAPPED.sub(" ", text).splitlines():
        line = " ".join(without_bold(_INVISIBLE.sub("", raw)).split())
        bullet = _BULLET.match(line)
        start = bullet.end() if bullet else 0
        for end in _END.finditer(masked(line), start):
            if not is_abbreviation(line, end.end()):
                yield Sentence(line[start : end.end()].strip(), bool(bullet))
                start = end.end()
        if rest := line[start:].strip():
            yield Sentence(rest, bool(bullet))
