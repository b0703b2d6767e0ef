"""Finds the words of a line that match a query, as they are written there, so that a page can highlight them."""

import re

from memrepo_drive.search import terms
from memrepo_notes.text import unspaced_characters

_LETTERS = r"(?>(?:[^\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff])+)"
_WORD = re.compile(rf"{_LETTERS}(?:(?:\+\+|#)(?!\w))?")
_MAX_WORDS, _MAX_WORD_CHARS, _MAX_READ = 12, 80, 5_000
_CHARS_BEFORE = 80


def matching_words(text: str, query: str) -> list[str]:
    """Return the distinct words of the text that have one of the query's terms, such as "deployed" for "deploys"."""
    asked, found = set(terms.of_query(query)), list[str]()
    for word in list(dict.fromkeys(_WORD.findall(text)))[:_MAX_READ]:
        if shared := asked.intersection(terms.of_line(word)):
            # In a script without spaces, this word is a whole phrase.
            found += sorted(shared) if unspaced_characters(word) else [word]
    for compound in list(dict.fromkeys(terms.COMPOUND.findall(text)))[:_MAX_READ]:
        if not set(_WORD.findall(compound)).intersection(found) and asked.intersection(terms.of_line(compound)):
            found.append(compound)
    return [word for word in dict.fromkeys(found) if len(word) <= _MAX_WORD_CHARS][:_MAX_WORDS]


def around_first(text: str, words: list[str], chars: int) -> str:
    """Return up to `chars` characters of the text, from its start or else from just before the first of the words."""
    first = min((at for word in words if (at := text.find(word)) >= 0), default=0)
    start = 0 if first + _MAX_WORD_CHARS <= chars or len(text) <= chars else max(first - _CHARS_BEFORE, 0)
    return text[start : start + chars]
