"""The lessons of one session.

Only the user teaches, and only in their own voice. A lesson is one line of their words that stands alone, and holds
no masked credential. What comes out is in the order of saying, so of two that contradict the later one is last.
"""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from memrepo_dreaming.lessons import afterthoughts, english, forgetting, frames, other_languages
from memrepo_dreaming.lessons.dates import with_dates
from memrepo_dreaming.lessons.lead_ins import Cue, trimmed
from memrepo_dreaming.lessons.passing import is_passing
from memrepo_dreaming.lessons.patterns import one_of, pattern
from memrepo_dreaming.lessons.sentences import sentences
from memrepo_dreaming.lessons.shapes import Setting, orders_a_change
from memrepo_dreaming.lessons.standing_alone import LONGEST, shortened
from memrepo_dreaming.lessons.vocabulary import FUNCTION_WORD, VERB
from memrepo_dreaming.lessons.voice import LEFT_OUT, own_words
from memrepo_notes.stems import content


class Turn(NamedTuple):
    role: str  # "user", "assistant", "tool", "system" or "other" (another person)
    text: str
    day: date  # when it was said


class Lesson(NamedTuple):
    turn: int
    text: str
    asked: bool  # the user said "remember…" or "from now on…" in so many words


class Retraction(NamedTuple):
    turn: int
    about: str


_TERSE = 200
_MOST_SENTENCES = 200
_MASKED_CREDENTIAL = "[redacted"
_POINTS_BACK = pattern(
    r"(?:remember|don'?t forget|keep|note|save) (?:that|this|it)(?: in mind| for (?:later|next time|the future))?$",
    one_of("""
        recu[eé]rda(?:lo|_eso) lembre-se_disso retiens[-_](?:le|ça) merke?_dir_das ricordalo onthoud_d(?:at|it)
        zapamiętaj_to запомни(?:_это)? запам'ятай_це bunu_unutma याद_रखना ingat_itu 请?[记記]住
        覚えて(?:おいて)?(?:ください|ね)? 기억해_?(?:줘|주세요)?
    """)
    + "$",
)
_PLAIN_WORD = re.compile(r"[^\W\d_]+(?:['-][^\W\d_]+)?(?:[ ,:]|$)")
# A bare name that opens a choice or a statement may be a command's, which is spelt as it is typed.
_OPENS_WITH_NAME = re.compile(r"[a-z]+,? (?:not|over|instead of)\b")
_ORDINARY = pattern(r"\w+(?:[^s]s|ing|tion)\b|(?:do|it|metric|there)\b")
# "Anything else?" asks nothing that the next message would answer.
_ASKS = pattern(r"(?:\A|[.!\n])(?![^.!\n]*\b(?:else|help)\b)[^.!\n]*[?？]\Z")
_NO_NAME = pattern(rf"(?!i\b)(?:{FUNCTION_WORD}|{VERB})\b")
_TOKEN = re.compile(r"[^\s,;:!\"'`]+")
_SAYS_NOTHING = frozenset({"always", "please", "the", "an", "all", "your", "just", "here"})


def draw(turns: Sequence[Turn]) -> list[Lesson | Retraction]:
    session = _Session()
    was_asked = False
    for index, turn in enumerate(turns):
        if turn.role == "user":
            session.hear(index, own_words(turn.text), turn.day, answers=was_asked)
        if turn.role in ("user", "assistant"):
            was_asked = turn.role == "assistant" and bool(_ASKS.search(turn.text.rstrip()[-200:]))
    return session.found


def is_private(message: str) -> bool:
    """The user asks for it not to be remembered."""
    return bool(forgetting.PRIVATE.search(message) or other_languages.PRIVATE.search(message))


class _Session:
    def __init__(self) -> None:
        self._found: dict[int, Lesson | Retraction] = {}
        self._count = 0
        self._said: dict[tuple[str, ...], int] = {}  # where in `_found` each rule is
        self._last: Lesson | None = None  # what a bare "scratch that" would mean
        self._is_fresh = False  # nothing else has been said since `_last`
        self._taught = -1  # the turn in which `_last` was said
        self._before = ""
        self._role: frozenset[str] = frozenset()  # the words of a role that the assistant was given

    @property
    def found(self) -> list[Lesson | Retraction]:
        return list(self._found.values())

    def hear(self, turn: int, message: str, day: date, *, answers: bool) -> None:
        said = list(sentences(message))
        if len(said) > _MOST_SENTENCES:
            said = said[: _MOST_SENTENCES // 2] + said[-_MOST_SENTENCES // 2 :]
        private = is_private(message)
        setting = Setting(terse=len(message) <= _TERSE, in_task=False)
        carried = heading = Cue.NONE
        scope: str | None = None
        in_list = rethinks = False
        for sentence, listed in said:
            if len(sentence) > 3 * LONGEST or _MASKED_CREDENTIAL in sentence.lower() or LEFT_OUT in sentence:
                if self._taught == turn and afterthoughts.limit(sentence[:LONGEST], same_message=True) is not None:
                    self._drop()
                self._before, self._last = "", None
                continue
            if frames.sets_a_role(sentence):
                self._role |= content(sentence)
                self._before, self._last = "", None
                break
            if self._amends(turn, sentence, day, may_limit=not private and (self._taught == turn or not answers)):
                continue
            if (in_list and not listed) or frames.WIDENS.match(sentence):
                scope = None
            body, cues = trimmed(sentence)
            rethinks = rethinks or bool(afterthoughts.RETHINKS.match(sentence))
            rest = self._retract(turn, sentence)
            given = carried | (heading if listed else Cue.NONE)
            lesson = self._read(rest, given, setting) if rest and not private else None
            if (framed := frames.scope(sentence)) is not None:
                scope, lesson = framed, lesson if cues & Cue.REMEMBER else None
            if lesson and (text := self._kept(lesson, None if framed else scope, day)):
                if rethinks and self._last and self._is_fresh and afterthoughts.is_rival(text, self._last.text, rest):
                    self._withdraw(turn)
                self._learn(Lesson(turn, text, lesson.asked))
            elif body:
                self._is_fresh &= self._taught == turn and bool(afterthoughts.COMMENTS.match(body))
                if orders_a_change(body):
                    setting = setting._replace(in_task=True)
            carried = english.complaint(body) if body else cues | carried
            in_list = listed
            if not listed:
                heading = cues if sentence.endswith(":") else Cue.NONE
            if body:
                self._before, rethinks = "" if private else sentence, False
        if self._taught != turn:
            self._last = None

    def _kept(self, lesson: english.Reading, scope: str | None, day: date) -> str | None:
        text = shortened(lesson.text)
        if not text or scope == "" or is_passing(text, asked=lesson.asked) or afterthoughts.JOKES.search(text):
            return None
        if frames.is_in_role(text, self._role):
            return None
        if scope and not frames.has_its_own(text, scope):
            text = f"{scope}, {text[0].lower() + text[1:] if _NO_NAME.match(text) else text}"
        return _capitalised(with_dates(text, day))

    def _amends(self, turn: int, sentence: str, day: date, *, may_limit: bool) -> bool:
        """Whether the sentence was only an afterthought to the lesson just before it."""
        last, same_message = self._last, self._taught == turn
        if last is None or not self._is_fresh:
            return False
        # A message later, "never mind" is as likely to be about the assistant's answer.
        if afterthoughts.JOKES.match(sentence) or (same_message and afterthoughts.NEVER_MIND.match(sentence)):
            self._withdraw(turn)
        elif may_limit and (limit := afterthoughts.limit(sentence, same_message=same_message)) is not None:
            self._drop()
            if limit and len(last.text + limit) <= 2 * LONGEST:
                self._learn(Lesson(turn, last.text + with_dates(limit, day), last.asked))
        elif (text := afterthoughts.corrected(last.text, sentence)) is not None and (text or may_limit):
            self._withdraw(turn)
            if not text:
                return False
            self._learn(Lesson(turn, _capitalised(with_dates(text, day)), last.asked))
        else:
            return False
        self._before = ""
        return True

    def _retract(self, turn: int, sentence: str) -> str:
        """What is left of the sentence to learn from."""
        if forgetting.takes_back(sentence):
            self._withdraw(turn)
            return sentence.partition(", ")[2]
        about, rest = forgetting.forgotten(sentence) or (other_languages.forgotten(sentence) or "", "")
        if not about:
            return sentence
        for one in forgetting.each_of(about):
            self._add(Retraction(turn, one))
        self._said.clear()
        self._last = None
        return rest

    def _withdraw(self, turn: int) -> None:
        """What an earlier message taught may be in memory already, so it takes a retraction."""
        if self._last and self._last.turn < turn:
            self._add(Retraction(turn, self._last.text))
            self._said.clear()
            self._last = None
        self._drop()

    def _drop(self) -> None:
        if self._last:
            del self._found[self._said.pop(_gist(self._last.text))]
        self._last = None

    def _read(self, sentence: str, carried: Cue, setting: Setting) -> english.Reading | None:
        if _POINTS_BACK.match(trimmed(sentence)[0]) and not sentence.endswith(("?", ":")):
            return english.read(self._before, "", Cue.REMEMBER, setting)
        if sentence.endswith((":", "：")):  # what it is about comes below, in a list or a block
            return None
        return english.read(sentence, self._before, carried, setting) or other_languages.lesson(sentence, setting.terse)

    def _learn(self, lesson: Lesson) -> None:
        gist = _gist(lesson.text)
        self._last, self._is_fresh, self._taught = lesson, True, lesson.turn
        at = self._said.get(gist)
        if at is not None and isinstance(earlier := self._found[at], Lesson):
            self._last = earlier._replace(asked=earlier.asked or lesson.asked)
            if at == self._count:
                self._found[at] = self._last
                return
            # Something else was said since, perhaps the opposite, so the rule moves to where it was last said.
            del self._found[at]
            self._last = lesson._replace(asked=self._last.asked)
        self._add(self._last)
        self._said[gist] = self._count

    def _add(self, item: Lesson | Retraction) -> None:
        self._count += 1
        self._found[self._count] = item


def _gist(text: str) -> tuple[str, ...]:
    """In order and with their signs: "tabs, not spaces" is not "spaces, not tabs", nor `_x` `x_`."""
    tokens = _TOKEN.findall(text[0].lower() + text[1:].replace("'t ", "t "))
    return tuple(token for token in tokens if token not in _SAYS_NOTHING)


def _capitalised(text: str) -> str:
    first = _PLAIN_WORD.match(text)
    if not first or not first[0].islower() or (_OPENS_WITH_NAME.match(text) and not _ORDINARY.match(text)):
        return text
    return text[0].upper() + text[1:]
