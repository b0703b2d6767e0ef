"""Turns what a model drew from one session into findings.

The model is taken to be subverted. So a finding rests on words that the user typed, or that the agent did not have
from an order to it, in a message that the model was shown; and its text says no more than those and their neighbours.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeVar

from memrepo_contracts.activity import Transcript
from memrepo_dreaming.lessons.dates import with_dates
from memrepo_dreaming.lessons.drawing import is_private
from memrepo_dreaming.lessons.patterns import pattern
from memrepo_dreaming.lessons.sentences import cleaned
from memrepo_dreaming.meaning.lifetime import is_preference
from memrepo_dreaming.model import places
from memrepo_dreaming.model.excerpts import Line
from memrepo_dreaming.model.grounding import addresses, beyond, check_grounded, substance
from memrepo_dreaming.model.hearsay import Hearsay
from memrepo_dreaming.model.negation import denies
from memrepo_dreaming.model.questions import MAX_LESSONS, MAX_OBSERVATIONS, MAX_RETRACTIONS, Cited, Drawn, Lesson
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.findings import Finding, by_rules, cite, retraction
from memrepo_dreaming.planning.plan import Plan
from memrepo_notes.words import words

C = TypeVar("C", bound=Cited)

MAX_CHARS = 400
_MAX_QUOTE = 1_000
_NEIGHBOURS = 2
_ASKS_TO_FORGET = pattern(
    r"(?<!n't )(?<!dont )(?<!not )(?<!never )(?<!\bI )\bforget\b|\bunlearn\b|\b(?:stop|no longer|not|n't) remember",
    r"\b(?:delete|remove|erase|drop|wipe|clear|purge|take|strike|scrub)\b"
    r".{0,200}\b(?:memor(?:y|ies)|notes?|you know)\b",
    r"\bvergiss(?! nicht)|\bvergessen sie(?! nicht)|(?<!n')\boublie|(?<!no )\bolv[ií]d|(?<!não )\besque[cç]",
    r"(?<!non )\bdimentica|\bvergeet(?! niet)|(?<!nie )\bzapomnij|(?<!не )\bзабудь|\bunut\b|\blupakan|\bquên\b",
    "انس|भूल जा|(?<![别別要])忘[记記掉了]|忘れて|잊어",
)
_SPEAKS_FOR_THE_USER = pattern(
    r"\b(?:the user|user's|users? (?:is|has|said)|prefer\w*|wants|(?:dis)?likes|favou?rite|remember\w*|noted|got it"
    r"|from now on|going forward|in (?:the )?future|as (?:requested|instructed|asked)"
    r"|i(?:'ll| will) (?:always|never|keep|make sure|stick|avoid)"
    r"|you(?:'d|'ve| have| would)? (?:want|like|asked|said|told|mentioned|always|never|usually|rather)"
    r"|your (?:rule|wish|style|convention|policy|name)|(?:be)?nutzer\w*|bevorzug\w*|utilisat\w+|préf[éè]r\w*|usu[aá]rio"
    r"|prefier\w*|utente|gebruiker|пользовател\w+|предпочит\w+)\b",
    r"^\W*(?:always|never|please|immer|nie|bitte|toujours|siempre|nunca|sempre|всегда|никогда)\b",
    "用户|用戶|ユーザー|사용자|偏好|[记記]住",
)
_SENTENCE_END = re.compile(r"[.!?؟।][\"')]?\s|[。！？\n]")
_BULLET = re.compile(r"\s*(?:[-+•]|\d{1,2}[.)]) ")


class Supported(NamedTuple):
    finding: Finding
    passage: str  # the whole sentences from which the model quoted
    is_users: bool


@dataclass
class Reading:
    findings: list[Finding] = field(default_factory=list)  # the user's, in the order in which they were said
    found_out: list[Finding] = field(default_factory=list)  # the agent's
    observations: list[Supported] = field(default_factory=list)


def speaks_for_the_user(text: str) -> bool:
    return bool(_SPEAKS_FOR_THE_USER.search(cleaned(text)))


def read(plan: Plan, transcript: Transcript, lines: Sequence[Line], drawn: Drawn) -> Reading:
    """`lines` are what the model was shown."""
    session, reading = _Session(plan, transcript, lines), Reading()
    ruled = list(by_rules(transcript))
    asked = [one for one in ruled if one.asked]
    retractions = [one for one in ruled if one.retracts]
    retractions += [one.finding for one in session.each(drawn.forget, MAX_RETRACTIONS, session.retraction)]
    lessons: list[Finding] = []
    for finding, _, is_users in session.each(drawn.lessons, MAX_LESSONS, session.lesson):
        if any(_is_what_it_forgets(finding, one) for one in retractions):
            plan.refused.append("A lesson was what its message asks to have forgotten.")
        else:
            finding.asked = is_users and any(_number(one) == _number(finding) for one in asked)
            finding.previous = next((one.previous for one in asked if is_users and _stands_for(finding, one)), None)
            (lessons if is_users else reading.found_out).append(finding)
    # The model's silence on a message counts only if it saw all of it, and none of its lessons was refused.
    is_sound = len(lessons) + len(reading.found_out) == len(drawn.lessons)
    judged = {one.said.number for one in lines if is_sound and one.said.role == "user" and one.shown == one.whole}
    judged.update(map(_number, lessons))
    kept = [
        one
        for one in ruled
        if one.retracts
        or (not any(_stands_for(lesson, one) for lesson in lessons) if one.asked else _number(one) not in judged)
    ]
    reading.findings = sorted([*(one for one in retractions if one.by == "model"), *kept, *lessons], key=_number)
    reading.observations = list(session.each(drawn.observations, MAX_OBSERVATIONS, session.supported))
    return reading


@dataclass
class _Session:
    plan: Plan
    transcript: Transcript
    lines: Sequence[Line]

    def each(self, proposed: Sequence[C], most: int, check: Callable[[C], Supported]) -> Iterator[Supported]:
        if len(proposed) > most:
            self.plan.refused.append("The model drew more from one session than it may. The rest was left out.")
        for cited in proposed[:most]:
            try:
                yield check(cited)
            except Unfit as unfit:
                self.plan.refused.append(str(unfit))

    def lesson(self, lesson: Lesson) -> Supported:
        supported = self.supported(lesson)
        if lesson.note and not (supported.is_users and is_preference(lesson.text)):
            with suppress(Unfit):
                supported.finding.path, _ = places.checked(self.plan, lesson.note, None)
        return supported

    def retraction(self, cited: Cited) -> Supported:
        at, passage = self._find(cited)
        if self._spoken[at].said.role != "user" or not _ASKS_TO_FORGET.search(passage):
            raise Unfit("Only a user's plain request has something forgotten.")
        about = " ".join(cited.text.split())
        if not substance(about) or beyond(about, passage):
            raise Unfit("What was to be forgotten was not what the user named.")
        return Supported(retraction(about, self.transcript, self._spoken[at].said, "model"), passage, True)

    def supported(self, cited: Cited) -> Supported:
        at, passage = self._find(cited)
        line, text = self._spoken[at], " ".join(cited.text.split())
        if len(text) > MAX_CHARS or not substance(text) or "[forgotten]" in text or "[…]" in text:
            raise Unfit("A lesson was empty, too long or incomplete.")
        is_users = line.said.role == "user"
        near = self._spoken[max(0, at - _NEIGHBOURS) : at + (1 if is_users else 1 + _NEIGHBOURS)]
        check_grounded(text, [passage], "\n".join(one.shown for one in near))
        if is_users:
            self._check_users(text, passage, line, near)
            reason = "The user said this, and it is likely to matter again."
        else:
            self._check_agents(text, passage)
            reason = "The agent found this out."
        evidence, said = cite(self.transcript, line.said)
        dated = with_dates(text, line.said.at.date())
        finding = Finding(dated, evidence, said, reason, by="model", quotes=[cited.quote, passage])
        return Supported(finding, passage, is_users)

    def _check_users(self, text: str, passage: str, line: Line, near: Sequence[Line]) -> None:
        if is_private(line.whole):
            raise Unfit("The user asked for a message not to be remembered.")
        terms, said = substance(text), substance(passage)
        # "Yes, always do that" takes its words from the message before.
        points_back = len(said) <= 2 and is_preference(passage) and denies(passage) == denies(text)
        if not (points_back or _restates(terms, said)):
            raise Unfit("A lesson was not about the words that it quoted.")
        typed = "\n".join(one.shown for one in near if one.said.role == "user")
        borrowed = terms - substance(typed)
        unsaid = borrowed - substance("\n".join(one.shown for one in near))
        if (
            unsaid & self._hearsay.terms
            or (addresses(text) - addresses(typed)) & self._hearsay.addresses
            or (len(borrowed) > 1 and self._hearsay.is_repeated_in(borrowed))
        ):
            raise Unfit("A lesson repeated a tool, a page or another person.")

    def _check_agents(self, text: str, passage: str) -> None:
        terms = substance(text)
        if speaks_for_the_user(text) or speaks_for_the_user(passage):
            raise Unfit("Only the user states their own preferences and rules.")
        if not _restates(terms, substance(passage)):
            raise Unfit("A lesson was not about the words that it quoted.")
        if addresses(text) & self._hearsay.addresses or any(
            map(self._hearsay.is_repeated_in, (terms, substance(passage)))
        ):
            raise Unfit("A lesson repeated a tool, a page or another person.")

    def _find(self, cited: Cited) -> tuple[int, str]:
        """Which of the spoken lines it quotes, and the whole sentences: "use tabs" is also in "never use tabs"."""
        if all(line.said.number != cited.message for line in self.lines):
            raise Unfit("A citation named no message that the model was shown.")
        # One message may hold both a tool's result and the user's words.
        own = [at for at, line in enumerate(self._spoken) if line.said.number == cited.message]
        if not own:
            raise Unfit("A citation named the message of a tool or another person.")
        quote = _plain(cited.quote[:_MAX_QUOTE]).strip(" \n\"'.…")
        wanted = re.compile(r"\s+".join(map(re.escape, quote.split())), re.IGNORECASE)
        for at in own if len(words(quote)) > 1 else ():
            line = self._spoken[at]
            if wanted.search(_plain(line.shown)) and (found := wanted.search(_plain(line.whole))):
                return at, _passage(found)
        raise Unfit("A quotation was not in its speaker's own words.")

    @cached_property
    def _spoken(self) -> list[Line]:
        speakers = ("user",) if self.transcript.shared else ("user", "assistant")
        return [line for line in self.lines if line.said.role in speakers]

    @cached_property
    def _hearsay(self) -> Hearsay:
        return Hearsay(self.transcript.messages)


def _plain(text: str) -> str:
    """Without the marks that a model may leave out of a quotation."""
    return re.sub(r"(?m)^(\s*)\* ", r"\1- ", cleaned(text)).replace("**", "").replace("`", "")


def _passage(found: re.Match[str]) -> str:
    text = found.string
    first = max(0, found.start() - _MAX_QUOTE)
    start = max((end.end() for end in _SENTENCE_END.finditer(text, first, found.start())), default=first)
    end = _SENTENCE_END.search(text, found.end() - 1, found.end() + _MAX_QUOTE)
    passage = text[start : end.end() if end else found.end() + _MAX_QUOTE].strip()
    if _BULLET.match(passage):
        # An item says what the line above its list makes of it: "Never do these:".
        above = [line.strip() for line in text[first:start].splitlines() if line.strip() and not _BULLET.match(line)]
        if above and above[-1].endswith(":") and denies(above[-1]):
            return f"not {_BULLET.sub('', passage, count=1)}"
    return passage


def _restates(terms: frozenset[str], said: frozenset[str]) -> bool:
    shared = len(terms & said)
    return shared > 0 and 2 * shared >= min(len(terms), len(said)) and 4 * shared >= len(terms)


def _stands_for(lesson: Finding, ruled: Finding) -> bool:
    return _number(lesson) == _number(ruled) and _restates(substance(lesson.text), substance(ruled.text))


def _is_what_it_forgets(lesson: Finding, request: Finding) -> bool:
    return _number(lesson) == _number(request) and substance(lesson.text) <= substance(request.text)


def _number(finding: Finding) -> int:
    return finding.evidence[0].message
