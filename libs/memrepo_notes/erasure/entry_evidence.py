"""Decides which sentences of a session an erased entry was learned from, and which repeat them there.

An agent often saves an entry in words of its own, so shared words are only one sign. For each wording, the sentence
with the highest score goes, if that is high enough. The score is the cosine of the two by the search model, plus:

    more    it shares terms with the wording; it is about its speaker; it is in the user's last message before the save
    less    it is a question; it was said after the save; it is the best evidence of another entry

A tool's output competes with the user's sentences, since an agent learns from both. In a message that a dream has cited
something always goes. The agent's echo goes too, as does any sentence that gives away one of the entry's numbers.
"""

import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from memrepo_notes.erasure.entry_quotes import EntryQuotes
from memrepo_notes.erasure.phrases import MOST, Phrase, phrases_of

_THRESHOLD = 0.33
_PER_SHARE, _ABOUT_SPEAKER, _LAST = 0.4, 0.06, 0.1
_QUESTION, _TOO_LATE, _ACCOUNTED_FOR = 0.1, 0.3, 0.15
# Another sentence of the same message goes too if it reaches the threshold and this share of the best score,
# which is lower for one that has terms of the wording which the best lacks.
_NEARLY, _SUPPLYING = 0.85, 0.65
# The share of a wording's terms with which a sentence counts as the evidence of another entry.
_SOME = 1 / 3
# For each wording, so many of the sentences before its save are compared by meaning.
_MAX_USERS, _MAX_TOOLS = 150, 30
# A message that is older than this at a save is not what prompted it.
_TURN_SECONDS = 600
_ECHOED_TERMS = 4
_SPEAKER = re.compile(r" (?:i|me|my|mine|we|us|our) ")
# The default model reads English alone, and its cosines for other languages are noise.
_FOREIGN_SPEAKER = re.compile(r" (?:ich|meine?|wir|je|j|mon|nous|yo|soy|tengo|mi|io|sono|eu|sou|ik|mijn|я|мы) |我|私")

Cosines = Mapping[tuple[str, str], float]  # by an entry's text and a sentence


class Said(NamedTuple):
    """A sentence of a transcript, and the times between which it was said."""

    message: int
    role: str
    text: str
    earliest: float = -math.inf
    latest: float = math.inf


class _Timing(NamedTuple):
    """Where in a transcript a wording was saved, as far as that is known."""

    end: float  # the number of the first message that is surely later
    last: int | None  # that of the user's last message before it
    is_call: bool = False  # the transcript has the agent's call


class EntryEvidence:
    """Weighs the sentences of one session."""

    def __init__(
        self,
        quotes: EntryQuotes,
        transcript: Sequence[Said],
        taught: Mapping[str, float | None],
        cited: Mapping[int, Collection[str]],
        also_taught: Collection[str] = (),
    ) -> None:
        """`taught` has the wordings that the session taught, each with the time at which its agent saved it, if it did.

        `cited` has the messages that dreams gave as evidence, each with the other entries that were learned from it.
        `also_taught` has the session's other entries.
        """
        self._quotes = quotes
        self._phrases = {said: Phrase.of(said.text) for said in transcript}
        self._users = [said for said in transcript if said.role == "user"]
        self._cited = cited
        self._others = phrases_of([*also_taught, *(text for texts in cited.values() for text in texts)])
        self._timings = {
            wording: self._timing(wording, saved_at)
            for text, saved_at in taught.items()
            if saved_at or not cited
            for wording in phrases_of([text])
        }

    def to_compare(self) -> tuple[list[str], list[str]]:
        """Return the entries and the sentences whose cosines `chosen` can use."""
        sentences = [said for said in self._users if said.message in self._cited][:_MAX_USERS]
        for wording, timing in self._timings.items():
            before = [said for said in self._candidates(wording, timing) if said.message < timing.end]
            sentences += [said for said in before if said.role == "user"][-_MAX_USERS:]
            sentences += [said for said in before if said.role != "user"][-_MAX_TOOLS:]
        entries = (*self._quotes.wordings, *self._others)
        return [one.text for one in entries], list(dict.fromkeys(said.text for said in sentences))

    def chosen(self, cosines: Cosines) -> list[Said]:
        """Return the sentences that the entry was learned from, and those that repeat it, in order."""
        claims = self._claims(cosines)
        chosen = {said for said, phrase in self._phrases.items() if self._repeats(said, phrase)}
        for number in self._cited:
            message = [said for said in self._phrases if said.message == number]
            own = [said for said in message if said.role == "user"] or message
            timing = _Timing(math.inf, number)
            best = {said for one in self._quotes.wordings for said in self._best(one, own, timing, cosines, claims)}
            chosen |= best or {said for said in own if said not in claims} or set(own)
        for wording, timing in self._timings.items():
            best = set(self._best(wording, self._candidates(wording, timing), timing, cosines, claims))
            if not best and chosen.isdisjoint(self._users):
                best = set(self._by_order(wording, timing, cosines, claims))
            chosen |= best
        chosen |= set(self._echoes(chosen))
        return [said for said in self._phrases if said in chosen]

    def _timing(self, wording: Phrase, saved_at: float | None) -> _Timing:
        first = self._users[0].message if self._users else math.inf
        calls = (
            said.message
            for said, phrase in self._phrases.items()
            if said.role != "user" and said.message > first and f'"{wording.text}' in phrase.text
        )
        if (call := next(calls, None)) is not None:
            return _Timing(call, max(said.message for said in self._users if said.message < call), is_call=True)
        # If nothing was said before the save, the platform's clock is ahead.
        if saved_at is None or all(said.earliest > saved_at for said in self._users):
            return _Timing(math.inf, None)
        end = min((said.message for said in self._phrases if said.earliest > saved_at), default=math.inf)
        last = [said for said in self._users if said.earliest <= saved_at][-1]
        return _Timing(end, last.message if saved_at - _TURN_SECONDS <= last.latest <= saved_at else None)

    def _candidates(self, wording: Phrase, timing: _Timing) -> list[Said]:
        """Return the user's sentences, and those of tools' output before the save that do not merely show the entry."""
        return [
            said
            for said, phrase in self._phrases.items()
            if said.role == "user"
            or (said.role == "tool" and said.message < timing.end and wording.spelled not in phrase.spelled)
        ]

    def _claims(self, cosines: Cosines) -> dict[Said, float]:
        """Return the sentence that is the best evidence of each other entry, with how well the two fit."""
        claims: dict[Said, float] = {}
        for other in self._others if self._users else ():
            fit, said = max((self._fit(other, said, cosines), said) for said in self._users)
            if fit >= _THRESHOLD or other.share_in(self._phrases[said]) >= _SOME:
                claims[said] = max(fit, claims.get(said, 0))
        return claims

    def _fit(self, entry: Phrase, said: Said, cosines: Cosines) -> float:
        """Return the cosine with a bonus for shared terms. Where there is no cosine, those stand in for it."""
        sentence = self._phrases[said]
        share = entry.share_in(sentence)
        if (cosine := cosines.get((entry.text, said.text))) is None:
            is_telling = share >= _SOME or not entry.specifics.isdisjoint(sentence.terms)
            cosine = _THRESHOLD * is_telling if said.role == "user" else 0
        # Of two that hold the entry, the one that says less beside it is the likelier.
        return cosine + _PER_SHARE * share * (1 + 1 / (1 + len(entry.added_by(sentence)))) / 2

    def _best(
        self, wording: Phrase, among: Sequence[Said], timing: _Timing, cosines: Cosines, claims: Mapping[Said, float]
    ) -> Iterator[Said]:
        """Yield the sentence with the best score, and those of its message that are as good or supply other terms."""

        def score(said: Said) -> float:
            sentence, fit = self._phrases[said], self._fit(wording, said, cosines)
            if wording.terms & sentence.terms and not self._quotes.is_about(sentence, wording):
                return 0
            is_of_turn = said.message == timing.last or (said.role == "tool" and said.message > (timing.last or 0))
            return (
                fit
                + _LAST * (is_of_turn and timing.last is not None)
                + (-_QUESTION if sentence.is_question else _ABOUT_SPEAKER * bool(_SPEAKER.search(sentence.spelled)))
                - _TOO_LATE * (said.message >= timing.end)
                - _ACCOUNTED_FOR * (claims.get(said, -1) > fit)
            )

        scores = {said: score(said) for said in among}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        if not ranked or scores[ranked[0]] < _THRESHOLD:
            return
        missing, best = wording.terms, scores[ranked[0]]
        for said in (said for said in ranked if said.message == ranked[0].message and scores[said] > 0):
            shared = wording.terms & self._phrases[said].terms
            is_good = scores[said] >= max(_THRESHOLD, best * (_SUPPLYING if shared & missing else _NEARLY))
            is_telling = is_good or shared & missing & wording.specifics or (wording.text, said.text) not in cosines
            if (is_telling and shared & missing) or (is_good and not shared):
                missing -= shared
                yield said

    def _by_order(self, wording: Phrase, timing: _Timing, cosines: Cosines, claims: Collection[Said]) -> list[Said]:
        """Return what the user had just said of themselves, if that was one thing and no model could read it."""
        last = [said for said in self._users if said.message == timing.last]
        if not last or not (timing.is_call or last[0].earliest == last[0].latest):
            return []
        if any(said.role == "tool" and last[0].message < said.message < timing.end for said in self._phrases):
            return []

        def is_unread(said: Said) -> bool:
            sentence = self._phrases[said]
            if _FOREIGN_SPEAKER.search(sentence.spelled):
                return not sentence.is_question
            is_own = bool(_SPEAKER.search(sentence.spelled)) and not sentence.is_question
            return (wording.text, said.text) not in cosines and (is_own or (timing.is_call and len(last) == 1))

        unread = [said for said in last if said not in claims and is_unread(said)]
        return unread if len(unread) == 1 else []

    def _repeats(self, said: Said, sentence: Phrase) -> bool:
        """Return whether a sentence says much the same as the entry or one of its nested lines, or gives it away."""
        quotes, is_persons = self._quotes, said.role in ("user", "other")

        def gives_away(wording: Phrase) -> bool:
            # The agent names what it has just saved. The user may well go on to say something else about a name.
            return bool(quotes.own((wording.numbers if is_persons else wording.specifics) & sentence.terms))

        def has_most(line: Phrase) -> bool:
            is_close = len(line.terms & sentence.terms) > 1 and line.share_in(sentence) >= MOST
            return is_close and (not is_persons or (not sentence.is_question and line.is_subject_of(sentence)))

        return (
            quotes.says(said.text, is_persons=is_persons)
            or any((has_most(one) or gives_away(one)) and quotes.is_about(sentence, one) for one in quotes.wordings)
            or any(
                (has_most(one) or one.is_all_of(sentence) or quotes.own(one.numbers & sentence.terms))
                and quotes.is_about(sentence, one)
                for one in quotes.details
            )
        )

    def _echoes(self, chosen: Collection[Said]) -> Iterator[Said]:
        """Yield the sentences with which the agent takes up the user's chosen ones, before and after it saves."""
        own = {term for wording in self._quotes.wordings for term in wording.terms}
        messages: dict[int, list[Said]] = {}
        for said in self._phrases:
            messages.setdefault(said.message, []).append(said)
        telling, lesson, replies = set[str](), 0, 0
        for number, message in messages.items():
            terms = {said: self._phrases[said].terms for said in message}
            if users := [said for said in message if said.role == "user"]:
                # The clauses of a long sentence may be about other things, so only a short one lends its own terms.
                short = (terms[said] for said in users if said in chosen and len(terms[said]) <= _ECHOED_TERMS)
                rest = (terms[said] for said in users if said not in chosen)
                is_lesson = any(said in chosen for said in users)
                telling = self._quotes.own(own.union(*short).difference(*rest)) if is_lesson else set()
                lesson, replies = number, 0
                continue
            replies += any(said.role == "assistant" for said in message)
            for said in message:
                is_reply = number == lesson + 1 or (said.role == "assistant" and replies <= 2)
                if is_reply and not telling.isdisjoint(terms[said]):
                    yield said
