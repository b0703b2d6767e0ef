"""Recognizes the sentences of an erased entry in messages that arrive later, without keeping their words.

An agent saves an entry at once, and its platform may send the transcript only hours later, or send it again. There are
three kinds of fingerprint, each so short that many other words have the same:

    =  all the terms of a wording, or of a sentence that taught it, for a sentence that says nothing else
    ~  the words of a sentence that went from a session, for that sentence if it is sent to that session again
    +  the two most telling terms of a wording, for any sentence of a session that taught it

A wording as common as "Runs tests" has no pair once its evidence has been found.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import combinations, islice

from memrepo_contracts.erasure import Target
from memrepo_notes.erasure import Phrase, Span, sentence_spans, text_of, with_spacing
from memrepo_notes.text import content, words

_WHOLE, _AGAIN, _PAIR = "=", "~", "+"
# Two terms of a pair are looked for within this many words of each other.
_WINDOW = 16
_MAX_TERMS, _MAX_AGAIN = 12, 100
# In JSON, a note's line ends at an escaped line break, and an entry's text at a quotation mark.
_JSON_BREAK = re.compile(r'\\n|(?<!\\)"')


def sentence_fingerprints(key: bytes, target: Target) -> set[str]:
    """Return the fingerprints of an entry and of the sentences that taught it. None fits an entry that stays."""
    lineage = target.lineage
    assert lineage is not None
    others = [content(text) for text in lineage.others]
    texts = (*lineage.wordings, *target.quotes)
    found = {_WHOLE + _gist(key, text) for text in texts if (terms := content(text)) and terms not in others}
    # The hash of a single word could be guessed.
    said = (one for one in target.sentences if one.role != "tool" and len(words(one.text)) > 1)
    found |= {_AGAIN + _again(key, one.session, one.text) for one in islice(said, _MAX_AGAIN)}
    has_evidence = any(one.role == "user" for one in target.sentences)
    for teacher, wordings in lineage.teachers.items():
        for phrase in (one for one in map(Phrase.of, wordings) if one.is_distinctive or not has_evidence):
            ranked = sorted(phrase.terms, key=lambda term: (term not in phrase.specifics, -len(term), term))
            pairs = (pair for pair in combinations(ranked[:_MAX_TERMS], 2) if not any({*pair} <= one for one in others))
            if pair := next(pairs, None):
                found.add(_PAIR + _hash(key, [teacher]) + _hash(key, pair))
    return found


class ErasedSentences:
    """Finds in one session's messages the sentences of the entries that were erased from one drive."""

    def __init__(self, key: bytes, fingerprints: Collection[str], session: str, source: str) -> None:
        self._key, self._session = key, session
        self._again = {fingerprint[1:] for fingerprint in fingerprints if fingerprint[0] == _AGAIN}
        self._wholes = {fingerprint[1:] for fingerprint in fingerprints if fingerprint[0] == _WHOLE}
        own = tuple(_PAIR + _hash(key, [teacher]) for teacher in (session, source))
        self._pairs = {fingerprint[len(own[0]) :] for fingerprint in fingerprints if fingerprint.startswith(own)}

    def spans(self, text: str) -> list[Span]:
        if not (self._wholes or self._again or self._pairs):
            return []
        return list(with_spacing(text, (at for at in sentence_spans(text) if self._matches(text[slice(*at)]))))

    def _matches(self, sentence: str) -> bool:
        # A context or a tool's output shows the entry with its stamp.
        wholes = {sentence, text_of(sentence)}
        if '":' in sentence:
            wholes |= {text_of(part) for part in _JSON_BREAK.split(sentence)}
        return (
            _again(self._key, self._session, sentence) in self._again
            or any(_gist(self._key, text) in self._wholes for text in wholes)
            or any(_hash(self._key, pair) in self._pairs for pair in (_near_terms(sentence) if self._pairs else ()))
        )


def _gist(key: bytes, text: str) -> str:
    """Return a hash of a text's terms, which differs for its denial and for a question about it."""
    phrase = Phrase.of(text)
    return _hash(key, [*phrase.terms, *["-"] * phrase.is_negated, *["?"] * phrase.is_question])


def _again(key: bytes, session: str, sentence: str) -> str:
    return _hash(key, [" ".join((session, *words(sentence)))])


def _near_terms(sentence: str) -> Iterator[tuple[str, str]]:
    terms = [term for word in words(sentence) for term in content(word)]
    return ((term, other) for at, term in enumerate(terms) for other in terms[at + 1 : at + _WINDOW])


def _hash(key: bytes, terms: Iterable[str]) -> str:
    return blake2b(" ".join(sorted(terms)).encode(errors="replace"), key=key, digest_size=3).hexdigest()
