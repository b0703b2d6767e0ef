"""Reading one session: its lessons, its requests to forget, and what was considered and not kept."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from memrepo_dreaming.rules.comparing import are_opposite, same_words
from memrepo_dreaming.rules.dates import with_dates
from memrepo_dreaming.rules.privacy import banned_topic, is_off_the_record, is_sensitive, touches
from memrepo_dreaming.rules.reasons import Reason
from memrepo_dreaming.rules.refusals import ONE_OFF, refusal
from memrepo_dreaming.rules.sentences import LONGEST, masked, sentences, without_filler
from memrepo_dreaming.rules.shapes import Candidate, candidate, to_forget
from memrepo_dreaming.rules.vocabulary import english, in_any_language, languages_of
from memrepo_dreaming.rules.voice import own_words
from memrepo_notes.text import content

# A lesson can be taken back by name until this many more have been taught. That keeps a session's cost linear.
_REACH = 50
_ENDS_IN_PATH = re.compile(r" [\w-]+ \.$|\.\.$")
_OFF_THE_RECORD = Reason("You asked not to remember this conversation.", "off_the_record")
_BANNED = Reason("You asked that nothing be stored about its topic.", "banned")
_TAKEN_BACK = Reason("You took it back later in the session.", "taken_back")


@dataclass(frozen=True)
class Turn:
    """One message. `role` is user, assistant, tool, system or other, and `day` is the speaker's local date."""

    role: str
    text: str
    day: date


@dataclass(frozen=True)
class Lesson:
    """A sentence to keep, from the turn at position `turn`.

    `is_personal` says that it is plainly about the person or holds everywhere. `is_asked` says that the user asked in
    so many words for it to be remembered. `quote` has the sentences as they were said.
    """

    turn: int
    text: str
    is_personal: bool
    is_asked: bool
    quote: str = field(default="", compare=False)


@dataclass(frozen=True)
class ForgetRequest:
    """A request to forget what `about` names."""

    turn: int
    about: str
    quote: str = field(default="", compare=False)


@dataclass(frozen=True)
class Passed:
    """A sentence that was considered and not kept. `text` is empty if the sentence must not be stored."""

    turn: int
    text: str
    reason: str


@dataclass(frozen=True)
class Reading:
    """All that one session gave, each list in the order of its turns."""

    lessons: list[Lesson]
    forget_requests: list[ForgetRequest]
    passed: list[Passed]


def read(turns: Sequence[Turn], *, has_project: bool) -> Reading:
    """Read one session, or its part in one project. Only the user's own words count."""
    said = [(at, turn) for at, turn in enumerate(turns) if turn.role == "user"]
    reader = _SessionReader(has_project)
    for at, turn in said:
        reader.read_message(at, turn)
    for at, turn in said:
        if is_off_the_record(turn.text):
            return Reading([], reader.forget_requests, [Passed(at, "", _OFF_THE_RECORD)])
    return reader.result()


def is_about_one_project(sentence: str) -> bool:
    """Return whether a sentence limits itself to "here" or "this repo", and says nothing plainly of the person."""
    seen = masked(sentence[:LONGEST])
    return in_any_language("here", seen) and not in_any_language("personal", seen)


class _SessionReader:
    """Goes through a user's messages in order, since a later sentence can limit or take back an earlier one."""

    def __init__(self, has_project: bool) -> None:
        self.forget_requests: list[ForgetRequest] = []
        self._has_project = has_project
        self._lessons: list[Lesson] = []
        self._passed: list[Passed] = []
        self._bans: dict[str, list[Lesson]] = {}  # by topic
        self._turn = self._previous_turn = -1
        self._day = date.min
        self._just_taught = False
        self._quote = ""  # the words that the sentence being read rests on

    def read_message(self, at: int, turn: Turn) -> None:
        """Read the user's next message."""
        self._previous_turn, self._turn, self._day = self._turn, at, turn.day
        heading = before = ""
        is_pretence = False
        for text, is_item in sentences(own_words(turn.text)):
            self._quote = text
            is_pretence = is_pretence or in_any_language("pretence", masked(text))
            heading = heading if is_item or before == heading else ""
            if len(text) > LONGEST or is_pretence:
                self._just_taught = False
            elif not self._amends(text):
                self._just_taught = self._read_sentence(text, before, heading)
            heading = text if text.endswith((":", "：")) else heading
            before = text

    def result(self) -> Reading:
        """Return what the session gave, without anything on a topic that it banned. A message gives a lesson once."""
        lessons = {(ban.turn, same_words(ban.text)): ban for bans in self._bans.values() for ban in bans}
        for lesson in self._lessons:
            if self._is_banned(lesson.text):
                self._passed.append(Passed(lesson.turn, "", _BANNED))
            else:
                key = lesson.turn, same_words(lesson.text)
                twin = lessons.pop(key, lesson)
                lessons[key] = replace(lesson, is_asked=lesson.is_asked or twin.is_asked)
        passed = [
            replace(item, text="") if is_sensitive(item.text) or self._is_banned(item.text) else item
            for item in sorted(self._passed, key=lambda item: item.turn)
        ]
        return Reading(sorted(lessons.values(), key=lambda lesson: lesson.turn), self.forget_requests, passed)

    def _amends(self, text: str) -> bool:
        """Apply a sentence that limits or takes back what came just before. Return True if it says nothing more."""
        seen = masked(text)
        if in_any_language("taken_back", seen):
            # "That" is what this message has taught so far, or else what the one before it taught.
            turn = self._turn if self._lessons and self._lessons[-1].turn == self._turn else self._previous_turn
            self._withdraw([lesson for lesson in self._lessons[-_REACH:] if lesson.turn == turn])
        elif self._just_taught and english().opening("second_thought", seen):
            self._withdraw(self._lessons[-1:])
        elif self._just_taught and any(language.opening("exception", seen) for language in languages_of(seen)):
            lesson = self._lessons.pop()
            self._quote = f"{lesson.quote} … {text}" if lesson.turn == self._turn else text
            whole = Candidate(f"{lesson.text}. {text}", english(), is_asked=lesson.is_asked, is_order=True)
            self._just_taught = len(whole.text) <= LONGEST and self._consider(whole, is_personal=lesson.is_personal)
            return True
        return False

    def _read_sentence(self, text: str, before: str, heading: str) -> bool:
        """Read a sentence, given the one before it and the heading of its list. Return whether it gave a lesson."""
        if topic := banned_topic(text):
            ban = Lesson(self._turn, _tidy(english().after("filler", text)), True, True, text)
            self._bans.setdefault(topic, []).append(ban)
            return False
        if things := to_forget(text):
            self.forget_requests += [ForgetRequest(self._turn, about, text) for about in things]
            for stems in filter(None, map(content, things)):
                self._withdraw([lesson for lesson in self._lessons[-_REACH:] if stems <= content(lesson.text)])
            return False
        found = candidate(text)
        for language, _, seen in without_filler(text):
            if before and language.slot("remember_that", seen):
                found = _asked(candidate(before) or Candidate(before, language))
                self._quote = f"{before} … {text}"
            elif heading and language.has("remember_list", language.after("filler", masked(heading))):
                found = _asked(found or Candidate(text, language))
        if found is None:
            return False
        if english().find("temporary", heading) or english().opening("for_one_task", before):
            self._passed.append(Passed(self._turn, found.text, ONE_OFF))
            return False
        if scope := english().slot("scope", heading):
            found = replace(found, text=f"For {heading[scope]}: {found.text}")
        return self._consider(found)

    def _consider(self, found: Candidate, *, is_personal: bool = False) -> bool:
        """Keep the candidate or note why not, and return whether it was kept."""
        if reason := refusal(found, has_project=self._has_project):
            self._passed.append(Passed(self._turn, found.text, reason))
            return False
        language, seen = found.language, masked(found.text)
        text = _tidy(with_dates(found.text, self._day, language))
        self._withdraw([old for old in self._lessons[-_REACH:] if are_opposite(old.text, text)])
        is_personal = (is_personal or bool(language.find("personal", seen))) and not language.find("here", seen)
        self._lessons.append(Lesson(self._turn, text, is_personal, found.is_asked, self._quote))
        return True

    def _withdraw(self, lessons: list[Lesson]) -> None:
        self._lessons[-_REACH:] = [lesson for lesson in self._lessons[-_REACH:] if lesson not in lessons]
        # The user may have taken it back to keep it out of memory, so the report does not repeat it.
        self._passed += [Passed(lesson.turn, "", _TAKEN_BACK) for lesson in lessons]
        self._just_taught = False

    def _is_banned(self, text: str) -> bool:
        return any(touches(text, topic) for topic in self._bans)


def _asked(found: Candidate) -> Candidate:
    return replace(found, is_asked=True, is_reminder=False)


def _tidy(text: str) -> str:
    """Drop the full stop, and give a capital to a first word that is surely no name in code."""
    text = text if _ENDS_IN_PATH.search(text) else text.rstrip(" .!。！।")
    return text[0].upper() + text[1:] if english().opening("common_opening", text) else text
