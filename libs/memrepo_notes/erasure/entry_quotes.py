"""Decides which sentences say what an erased entry said, wherever they stand. `entry_evidence.py` finds the others.

Sentences are compared by their terms: the stems of their content words. To contain the entry's words is not enough:

    a sentence goes if it      holds a copy of a wording; or says the same and nothing else; or has all the terms of a
                               distinctive wording, and no other subject
    an agent's or a tool's     also goes if one of its clauses says the same and nothing else

A sentence that another entry explains better always stays.
"""

from collections.abc import Collection, Iterable

from memrepo_notes.erasure.entry_copies import EntryCopies
from memrepo_notes.erasure.erased_text import ErasedText
from memrepo_notes.erasure.phrases import MOST, Phrase, phrases_of
from memrepo_notes.text import Span, content, cut, likeness, sentence_spans, with_spacing


class EntryQuotes(ErasedText):
    """Finds the sentences that quote or restate an entry."""

    def __init__(
        self, wordings: Collection[str], details: Iterable[str], others: Iterable[str], taught_by: Iterable[str] = ()
    ) -> None:
        """`details` are its nested lines, and `taught_by` the user's sentences. `others` are the entries that stay."""
        super().__init__(())
        self.wordings = phrases_of(wordings)
        self._others: dict[str, list[Phrase]] = {}
        twins = []
        for other in map(Phrase.of, others):
            twins += [other] if any(other.spelled == one.spelled for one in self.wordings) else []
            for term in other.terms:
                self._others.setdefault(term, []).append(other)

        def telling(lines: Iterable[str]) -> list[Phrase]:
            # A line such as "yes" would match anything, and a sentence that taught a twin's words may be the twin's.
            phrases = (line for line in map(Phrase.of, lines) if len(line.words) > 1 and content(line.spelled))
            return [line for line in phrases if not any(twin.terms <= line.terms for twin in twins)]

        self.details, self._taught_by = telling(details), telling(taught_by)
        phrases = (*self.wordings, *self.details, *self._taught_by)
        self._copies = {phrase: EntryCopies([phrase.text]) for phrase in phrases}
        # Each begins every form of a phrase's longest term, so most text is passed over without being split in words.
        longest = {max(sorted(phrase.terms), key=len) for phrase in phrases if phrase.terms}
        self._starts = {term[: max(len(term) - 1, 2)] for term in longest}

    def found_in(self, text: str) -> bool:
        return bool(self.spans(text))

    def spans(self, text: str, *, is_persons: bool = False) -> list[Span]:
        if not self._may_hold(text):
            return []
        sentences = (span for span in sentence_spans(text) if self._may_hold(text[slice(*span)]))
        return with_spacing(text, (span for span in sentences if self.says(text[slice(*span)], is_persons=is_persons)))

    def without(self, text: str) -> str:
        return cut(text, self.spans(text))

    def without_mentions(self, text: str) -> str:
        """Return a text that is known to be about the entry, without the sentences that have any of its terms."""
        spans = (span for span in sentence_spans(text) if self._mentions(Phrase.of(text[slice(*span)])))
        return self.without(cut(text, with_spacing(text, spans)))

    def alludes(self, text: str, evidence: Iterable[Phrase]) -> bool:
        """Return whether a text has a name or number that only the entry or its evidence has, or two such terms."""
        terms = Phrase.of(text).terms
        for phrase in (*self.wordings, *evidence):
            shared = self.own(phrase.terms & terms)
            names = {term for term in phrase.specifics if term.isalpha()}
            if len(shared) > 1 or shared & (names | phrase.numbers):
                return True
        return False

    def says(self, text: str, *, is_persons: bool) -> bool:
        """Return whether one sentence quotes or restates the entry."""
        sentence = Phrase.of(text)
        parts = (
            [] if is_persons and sentence.is_question else [sentence] if is_persons else [sentence, *sentence.clauses()]
        )

        def is_copied(phrase: Phrase) -> bool:
            return any(self._copies[phrase].spans(text))

        def is_stated(phrase: Phrase) -> bool:
            if not phrase.terms <= sentence.terms or not phrase.is_distinctive:
                return False
            is_close = phrase.spelled in sentence.spelled or len(phrase.added_by(sentence)) <= len(phrase.terms)
            is_quoted = not is_persons and phrase.spelled in sentence.spelled
            return is_quoted or ((is_close or bool(phrase.numbers)) and phrase.is_subject_of(sentence))

        found = [
            *(one for one in (*self.wordings, *self._taught_by) if is_copied(one) or is_stated(one)),
            *(one for one in self.wordings if any(map(one.is_all_of, parts))),
            *(one for one in self._taught_by if one.spelled == sentence.spelled),
            # Without its entry, a nested line such as "on Mondays" is no quotation in what a person says.
            *(one for one in self.details if is_stated(one) or (not is_persons and is_copied(one))),
        ]
        return any(not self._is_anothers(sentence, phrase, if_equal=True) for phrase in found)

    def would_teach(self, text: str) -> bool:
        """Return whether a sentence that stays is so much like the entry that a dream would learn it again."""
        sentence = Phrase.of(text)
        return any(
            (wording.specifics or wording.is_distinctive)
            and len(wording.terms & sentence.terms) > 1
            and wording.share_in(sentence) >= MOST
            and wording.is_subject_of(sentence)
            and self.is_about(sentence, wording)
            for wording in self.wordings
        )

    def is_about(self, sentence: Phrase, wording: Phrase) -> bool:
        """Return whether the two share a term, and no entry that stays explains that better."""
        return bool(wording.terms & sentence.terms) and not self._is_anothers(sentence, wording, if_equal=False)

    def own(self, terms: Iterable[str]) -> set[str]:
        """Return those of the terms that no entry which stays has."""
        return {term for term in terms if term not in self._others}

    def _may_hold(self, text: str) -> bool:
        lower = text.lower()
        return not text.isascii() or "\\u" in text or any(start in lower for start in self._starts)

    def _mentions(self, sentence: Phrase) -> bool:
        return any(self.is_about(sentence, wording) for wording in self.wordings)

    def _is_anothers(self, sentence: Phrase, phrase: Phrase, *, if_equal: bool) -> bool:
        """Return whether an entry that stays has all that the sentence shares with the phrase, and fits it better."""

        def fit(one: Phrase) -> tuple[int, float, float]:
            return len(one.terms & sentence.terms), one.share_in(sentence), likeness(one.words, sentence.words)

        shared, own = phrase.terms & sentence.terms, fit(phrase)
        others = min((self._others.get(term, []) for term in shared), key=len, default=[])
        return any(shared <= other.terms and (fit(other) >= own if if_equal else fit(other) > own) for other in others)
