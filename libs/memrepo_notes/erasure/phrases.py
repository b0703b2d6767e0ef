"""A text in the forms in which an erased entry and a sentence are compared."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from memrepo_notes.text import content, sentence_spans, unspaced_characters, words

# The share of a wording's terms that counts as most of it.
MOST = 0.6

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_NAME = re.compile(r"(?<=\S )[A-Z]\w+")
_CLAUSE_END = re.compile(r"[,;:] |[\"“”()|—]| - |\b(?:that|and|but|because|since|so|as)\b", re.IGNORECASE)
_NEGATION = re.compile(
    r" (?:not|no|never|t|dont|cannot|avoids?|dislikes?|hates?|nicht|keine?|nie|pas|jamais|nunca|не) "
)
_YEAR = re.compile(r"(?:19|20)\d\d")
# Words with which a fact is told or recalled, and that add nothing to it.
_TELLING = content("note noted know mind keep told said mentioned still btw fyi ok okay yes got remembered memory")
_NUMBER_CHARS = 3
# With so many words that are no stop words, or one fewer and a name, a text is not said by chance.
_DISTINCTIVE_WORDS = 4


class Phrase(NamedTuple):
    text: str
    spelled: str  # its words, with a space around each
    words: frozenset[str]
    terms: frozenset[str]  # the stems of its content words
    specifics: frozenset[str]  # the terms that are numbers or names, which count double

    @classmethod
    def of(cls, text: str) -> "Phrase":
        # A tool's input or output may be JSON.
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        own = words(text) or text.split()
        terms = content(text) or frozenset(own)
        numbers = {term for term in terms if any(map(str.isdigit, term))}
        return cls(text, f" {' '.join(own)} ", frozenset(own), terms, content(" ".join(_NAME.findall(text))) | numbers)

    @property
    def numbers(self) -> set[str]:
        """The terms that have digits, and are neither short nor a year."""
        return {
            term
            for term in self.specifics
            if not term.isalpha() and len(term) >= _NUMBER_CHARS and not _YEAR.fullmatch(term)
        }

    @property
    def is_distinctive(self) -> bool:
        """Whether it says so much that a sentence with all of its terms is about it. "Uses npm" does not."""
        size = sum(bool(content(word)) for word in self.text.split()) + len(unspaced_characters(self.text)) // 3
        return size + bool(self.specifics) + bool(self.numbers) >= _DISTINCTIVE_WORDS

    @property
    def is_negated(self) -> bool:
        return bool(_NEGATION.search(self.spelled))

    @property
    def is_question(self) -> bool:
        return self.text.rstrip("\"'”’)*").endswith(("?", "？", "؟"))

    def clauses(self) -> list["Phrase"]:
        return [Phrase.of(part) for part in _CLAUSE_END.split(self.text) if part.strip()]

    def share_in(self, sentence: "Phrase") -> float:
        """Return the share of this phrase's terms that the sentence has, from 0 to 1."""
        shared = len(self.terms & sentence.terms) + len(self.specifics & sentence.terms)
        return shared / (len(self.terms) + len(self.specifics) or 1)

    def added_by(self, sentence: "Phrase") -> frozenset[str]:
        """Return the terms with which a sentence says more than this phrase."""
        return sentence.terms - self.terms - _TELLING

    def is_all_of(self, sentence: "Phrase") -> bool:
        """Return whether a sentence says this, or most of it, and neither more nor the opposite."""
        has_most = len(self.terms & sentence.terms) > 1 and self.share_in(sentence) >= MOST
        return (
            (has_most or self.terms <= sentence.terms)
            and not self.added_by(sentence)
            and self.is_negated == sentence.is_negated
        )

    def is_subject_of(self, sentence: "Phrase") -> bool:
        """Return whether a clause of the sentence opens with a term of this phrase, and not with another subject.

        "My sister lives in Oslo" has all of "Lives in Oslo", and is about someone else.
        """
        for clause in sentence.clauses():
            terms = (term for word in words(clause.text) for term in content(word))
            if next((term for term in terms if term in self.terms or term not in _TELLING), None) in self.terms:
                return True
        return False


def phrases_of(wordings: Iterable[str]) -> list[Phrase]:
    """Return the phrase of each wording, and of each sentence with several terms in a wording that has many."""
    phrases = []
    for wording in wordings:
        parts = (Phrase.of(wording[slice(*span)]) for span in sentence_spans(wording))
        phrases += [Phrase.of(wording), *(part for part in parts if len(part.terms) > 1)]
    return list(dict.fromkeys(phrases))
