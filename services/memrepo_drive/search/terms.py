"""Extracts the search terms of a line and of a query. A query has no syntax."""

import re

import Stemmer

from memrepo_notes.text import unspaced_characters, words

_MAX_QUERY_TERMS = 64
_CAMEL_CASE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
COMPOUND = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?:[_.-]++[A-Za-z0-9]++)+")
_JOINT = re.compile(r"[_.-]")
_LETTERS_OR_DIGITS = re.compile(r"[a-z]{3,}|[0-9]{3,}")
_STANDARD = re.compile(r"(?<=[Cc]\+\+)(?=[0-9])")
# Letters that are typed without their mark, although Unicode does not take them apart.
_PLAIN = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe"})
_COMMON = frozenset(
    words(
        "a about also am an and any are as at be been being but by can could d did do does for from had has have he "
        "her hers him his how i if in into is it its just ll m me might must my no not of on or our re s shall she "
        "should so some such t than that the their them then there these they this those to us ve very was we were "
        "what when where which who whom whose why will with would you your"
    )
)


def of_line(text: str) -> list[str]:
    """Return a line's stemmed words, and the parts and joined forms of its identifiers."""
    found = _words(text)
    parts = _words(apart) if (apart := _CAMEL_CASE.sub(" ", text)) != text else []
    parts += [part for word in found if not word.isalpha() for part in _LETTERS_OR_DIGITS.findall(word)]
    found += {*parts, *_joined(text)}.difference(found)
    return [*_stems(found), *unspaced_characters(text)]


def of_query(query: str) -> list[str]:
    """Return a query's distinct terms, without stop words unless it has no others."""
    asked = _words(query)
    asked = [word for word in asked if word not in _COMMON] or asked
    return list(dict.fromkeys(_stems(asked + _joined(query))))[:_MAX_QUERY_TERMS]


def _words(text: str) -> list[str]:
    found = words(_STANDARD.sub(" ", text) if "++" in text else text)
    return found if text.isascii() else [word.translate(_PLAIN) for word in found]


def _joined(text: str) -> list[str]:
    """Return each compound identifier as one word, so that `user_name` also matches `username` and `userName`."""
    return [_JOINT.sub("", compound).lower() for compound in COMPOUND.findall(text)]


def _stems(found: list[str]) -> list[str]:
    # A stemmer is cheap to make, and no two threads may share one.
    stems: list[str] = Stemmer.Stemmer("english", 0).stemWords(found)
    return stems
