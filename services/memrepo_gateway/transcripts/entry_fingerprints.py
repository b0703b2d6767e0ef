"""Recognizes the sentences of an erased entry in messages that arrive later, without keeping their words.

An agent saves an entry at once, and its platform may send the transcript only hours later, or send it again. There are
two kinds of fingerprint, each so short that many other words have the same:

    =  all the terms of a wording, or of a sentence that taught or echoed it, for a sentence that says nothing else
    +  the two most telling terms of a wording, for any sentence of a session that taught it
"""

import re
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b
from itertools import combinations

from memrepo_contracts.erasure import Lineage
from memrepo_notes.erasure import Phrase, cut, sentence_spans, text_of, with_spacing
from memrepo_notes.text import content, words

_WHOLE, _PAIR = "=", "+"
# Two terms of a pair are looked for within this many words of each other.
_WINDOW = 16
_MAX_TERMS = 12
# In JSON, a note's line ends at an escaped line break, and an entry's text at a quotation mark.
_JSON_BREAK = re.compile(r'\\n|(?<!\\)"')


def sentence_fingerprints(key: bytes, lineage: Lineage, sentences: Iterable[str]) -> set[str]:
    """Return the fingerprints of an entry and of the sentences that taught it. None fits an entry that stays."""
    others = [content(text) for text in lineage.others]
    wholes = {terms for text in (*lineage.wordings, *sentences) if (terms := content(text)) and terms not in others}
    found = {_WHOLE + _hash(key, terms) for terms in wholes}
    for teacher, wordings in lineage.teachers.items():
        for phrase in map(Phrase.of, wordings):
            ranked = sorted(phrase.terms, key=lambda term: (term not in phrase.specifics, -len(term), term))
            pairs = (pair for pair in combinations(ranked[:_MAX_TERMS], 2) if not any({*pair} <= one for one in others))
            if pair := next(pairs, None):
                found.add(_PAIR + _hash(key, [teacher]) + _hash(key, pair))
    return found


class ErasedSentences:
    """Removes from one session's messages the sentences of the entries that were erased from one drive."""

    def __init__(self, key: bytes, fingerprints: Collection[str], session: str, source: str) -> None:
        self._key = key
        self._wholes = {fingerprint[1:] for fingerprint in fingerprints if fingerprint[0] == _WHOLE}
        own = tuple(_PAIR + _hash(key, [teacher]) for teacher in (session, source))
        self._pairs = {fingerprint[len(own[0]) :] for fingerprint in fingerprints if fingerprint.startswith(own)}

    def without(self, text: str) -> str:
        if not self._wholes and not self._pairs:
            return text
        return cut(text, with_spacing(text, (at for at in sentence_spans(text) if self._matches(text[slice(*at)]))))

    def _matches(self, sentence: str) -> bool:
        # A context or a tool's output shows the entry with its stamp.
        wholes = list(map(content, {sentence, text_of(sentence)}))
        if '":' in sentence:
            wholes += [Phrase.of(text_of(part)).terms for part in set(_JSON_BREAK.split(sentence))]
        return any(_hash(self._key, terms) in self._wholes for terms in wholes) or any(
            _hash(self._key, pair) in self._pairs for pair in (_near_terms(sentence) if self._pairs else ())
        )


def _near_terms(sentence: str) -> Iterator[tuple[str, str]]:
    terms = [term for word in words(sentence) for term in content(word)]
    return ((term, other) for at, term in enumerate(terms) for other in terms[at + 1 : at + _WINDOW])


def _hash(key: bytes, terms: Iterable[str]) -> str:
    return blake2b(" ".join(sorted(terms)).encode(errors="replace"), key=key, digest_size=3).hexdigest()
