"""Decides which sentences say what an erased entry said, and which are about another entry.

An entry is seldom in the words that it was learned from, so sentences are compared by their terms: the stems of their
content words. How close a sentence must be depends on where it stands:

    anywhere                       it holds a wording; or has all of its terms, and a number of it or few other terms;
                                   or has most of its terms and no others
    in a session that taught it    it has most of the terms or one of the numbers, or is the closest there is
    in the reply to a lesson       it has a term that the rest of the user's message does not
    in a message that is cited     it is the closest, or else no other entry was learned from it

A sentence that another entry explains better always stays. So "We use npm workspaces" stays when "Uses npm" is erased,
if there is an entry about the workspaces.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from memrepo_notes.erasure.erased_text import ErasedText
from memrepo_notes.erasure.sentences import Span, cut, sentence_spans, with_spacing
from memrepo_notes.text import content, likeness, words

_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")
_NAME = re.compile(r"(?<=\S )[A-Z]\w+")
# The share of a wording's terms that a sentence needs in a session that taught it, and if it is the closest there.
_MOST, _SOME = 0.6, 1 / 3
_NUMBER_CHARS = 3


class Phrase(NamedTuple):
    """A text in the forms in which it is compared."""

    spelled: str  # its words, with a space around each
    words: frozenset[str]
    terms: frozenset[str]
    specifics: frozenset[str]  # the terms that are numbers or names, which count double

    @classmethod
    def of(cls, text: str) -> "Phrase":
        # A tool's input or output may be JSON.
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        own = words(text) or text.split()
        terms = content(text) or frozenset(own)
        numbers = {term for term in terms if any(map(str.isdigit, term))}
        return cls(f" {' '.join(own)} ", frozenset(own), terms, content(" ".join(_NAME.findall(text))) | numbers)

    def share_in(self, sentence: "Phrase") -> float:
        """Return the share of this phrase's terms that the sentence has, from 0 to 1."""
        shared = len(self.terms & sentence.terms) + len(self.specifics & sentence.terms)
        return shared / (len(self.terms) + len(self.specifics) or 1)


class Said(NamedTuple):
    """A sentence of a transcript."""

    message: int
    is_users: bool
    text: str


class EntryQuotes(ErasedText):
    """Finds the sentences that quote or restate an entry."""

    def __init__(self, wordings: Iterable[str], lines: Iterable[str], others: Iterable[str]) -> None:
        """`lines` are its nested lines and the sentences that taught it. `others` are the entries that stay."""
        super().__init__(())
        self._wordings = _phrases(wordings)
        self._others: dict[str, list[Phrase]] = {}
        twins = []
        for other in map(Phrase.of, others):
            twins += [other] if other in self._wordings else []
            for term in other.terms:
                self._others.setdefault(term, []).append(other)
        # A line such as "yes" would match anything, and a sentence that taught a twin's words may be the twin's.
        self._lines = [
            line
            for line in map(Phrase.of, lines)
            if len(line.words) > 1 and content(line.spelled) and not any(twin.terms <= line.terms for twin in twins)
        ]
        # Each begins every form of a phrase's longest term, so most text is passed over without being split in words.
        longest = {max(sorted(phrase.terms), key=len) for phrase in (*self._wordings, *self._lines) if phrase.terms}
        self._starts = {term[: max(len(term) - 1, 2)] for term in longest}

    def found_in(self, text: str) -> bool:
        return bool(self.spans(text))

    def spans(self, text: str) -> list[Span]:
        if not self._may_hold(text):
            return []
        sentences = (span for span in sentence_spans(text) if self._may_hold(text[slice(*span)]))
        return with_spacing(text, (span for span in sentences if self._quotes(Phrase.of(text[slice(*span)]))))

    def without(self, text: str) -> str:
        return cut(text, self.spans(text))

    def without_mentions(self, text: str) -> str:
        """Return a text that is known to be about the entry, without the sentences that have any of its terms."""
        spans = (span for span in sentence_spans(text) if self._mentions(Phrase.of(text[slice(*span)])))
        return self.without(cut(text, with_spacing(text, spans)))

    def explained(self, sentence: str) -> bool:
        """Return whether other entries explain all that the sentence shares with this one."""
        return not self._mentions(Phrase.of(sentence))

    def evidence(
        self, transcript: Sequence[Said], taught: Iterable[str], cited: Mapping[int, Collection[str]]
    ) -> set[Said]:
        """Return the sentences of one session that the entry was learned from, and those that repeat it there.

        `taught` has the wordings that the session taught. `cited` has the messages that dreams gave as evidence, each
        with the other entries that were learned from it.
        """
        phrases = {said: Phrase.of(said.text) for said in transcript}
        chosen = {said for said, phrase in phrases.items() if self._repeats(phrase, is_users=said.is_users)}
        for number, also_taught in cited.items():
            message = {said: phrase for said, phrase in phrases.items() if said.message == number}
            users = {said: phrase for said, phrase in message.items() if said.is_users} or message
            closest = {said for wording in self._wordings for said in self._closest(users, wording, 0)}
            others = list(map(Phrase.of, also_taught))
            unclaimed = {said for said in users if not any(other.share_in(users[said]) >= _SOME for other in others)}
            chosen |= closest or unclaimed or set(users)
        users = {said: phrase for said, phrase in phrases.items() if said.is_users}
        for wording in (wordings := _phrases(taught)):
            chosen.update(self._closest(users, wording, _SOME))
        saved = (
            said.message for said, phrase in phrases.items() if any(one.spelled in phrase.spelled for one in wordings)
        )
        if chosen.isdisjoint(users) and (saved_at := next(saved, None)) is not None:
            # The agent put it in words of its own, so it is what the user had just said, if that was one thing.
            last = max((said.message for said in users if said.message < saved_at), default=None)
            before = [said for said in users if said.message == last]
            chosen.update(before if len(before) == 1 else ())
        return chosen | set(self._echoes(phrases, chosen))

    def _echoes(self, phrases: Mapping[Said, Phrase], chosen: Collection[Said]) -> Iterator[Said]:
        """Yield the sentences with which the agent's next message takes up the user's chosen ones."""
        own = {term for wording in self._wordings for term in wording.terms if term not in self._others}
        telling = {said.message: set(own) for said in chosen if said.is_users}
        for said, phrase in phrases.items():
            if said.message in telling and said not in chosen:
                telling[said.message] -= phrase.terms
        for said, phrase in phrases.items():
            if not said.is_users and not phrase.terms.isdisjoint(telling.get(said.message - 1, ())):
                yield said

    def _may_hold(self, text: str) -> bool:
        lower = text.lower()
        return not text.isascii() or "\\u" in text or any(start in lower for start in self._starts)

    def _quotes(self, sentence: Phrase) -> bool:
        def restates(wording: Phrase) -> bool:
            room = len(wording.terms) if len(wording.terms) > 1 else 0
            if wording.terms <= sentence.terms:
                has_number = room > 0 and any(map(_is_number, wording.specifics))
                return has_number or len(sentence.terms - wording.terms) <= room
            is_part = len(sentence.terms) > 1 and sentence.terms <= wording.terms
            return is_part and wording.share_in(sentence) >= _MOST

        quoted = [phrase for phrase in (*self._wordings, *self._lines) if phrase.spelled in sentence.spelled]
        return any(
            not self._is_anothers(sentence, phrase, if_equal=True)
            for phrase in (*quoted, *filter(restates, self._wordings))
        )

    def _mentions(self, sentence: Phrase) -> bool:
        return any(self._is_about(sentence, wording) for wording in self._wordings)

    def _is_about(self, sentence: Phrase, wording: Phrase) -> bool:
        return bool(wording.terms & sentence.terms) and not self._is_anothers(sentence, wording, if_equal=False)

    def _repeats(self, sentence: Phrase, *, is_users: bool) -> bool:
        """Return whether a sentence of a session that taught the entry says much the same, or gives it away."""

        def gives_away(wording: Phrase) -> bool:
            own = [term for term in wording.specifics & sentence.terms if term not in self._others]
            # The agent names what it has just saved. The user may well go on to say something else about a name.
            return any(_is_number(term) or not is_users for term in own)

        def has_most(wording: Phrase) -> bool:
            return len(wording.terms & sentence.terms) > 1 and wording.share_in(sentence) >= _MOST

        return any(
            (wording.spelled in sentence.spelled or has_most(wording) or gives_away(wording))
            and self._is_about(sentence, wording)
            for wording in self._wordings
        ) or any(line.share_in(sentence) >= _MOST and self._is_about(sentence, line) for line in self._lines)

    def _closest(self, sentences: Mapping[Said, Phrase], wording: Phrase, at_least: float) -> Iterator[Said]:
        """Yield the sentence that is closest to a wording, and those of its message that supply the other terms."""
        ranks = {
            said: (wording.share_in(phrase), likeness(wording.terms, phrase.terms))
            for said, phrase in sentences.items()
            if self._is_about(phrase, wording)
        }
        ranked = sorted(ranks, key=ranks.__getitem__, reverse=True)
        if not ranked or (ranks[ranked[0]][0] < at_least and wording.specifics.isdisjoint(sentences[ranked[0]].terms)):
            return
        missing = wording.terms
        for said in ranked:
            if said.message == ranked[0].message and missing & sentences[said].terms:
                missing -= sentences[said].terms
                yield said

    def _is_anothers(self, sentence: Phrase, phrase: Phrase, *, if_equal: bool) -> bool:
        """Return whether an entry that stays has all that the sentence shares with the phrase, and fits it better."""

        def fit(one: Phrase) -> tuple[int, float, float]:
            return len(one.terms & sentence.terms), one.share_in(sentence), likeness(one.words, sentence.words)

        shared, own = phrase.terms & sentence.terms, fit(phrase)
        others = min((self._others.get(term, []) for term in shared), key=len, default=[])
        return any(shared <= other.terms and (fit(other) >= own if if_equal else fit(other) > own) for other in others)


def _is_number(term: str) -> bool:
    return not term.isalpha() and len(term) >= _NUMBER_CHARS


def _phrases(wordings: Iterable[str]) -> list[Phrase]:
    """Return the phrase of each wording, and of each sentence with several terms in a wording that has many."""
    phrases = []
    for wording in wordings:
        parts = (Phrase.of(wording[slice(*span)]) for span in sentence_spans(wording))
        phrases += [Phrase.of(wording), *(part for part in parts if len(part.terms) > 1)]
    return list(dict.fromkeys(phrases))
