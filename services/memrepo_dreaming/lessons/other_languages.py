"""What a sentence asks to have remembered or forgotten, by the table in `languages`."""

import re
from functools import cache

from memrepo_dreaming.lessons.english import Reading
from memrepo_dreaming.lessons.languages import LANGUAGES, Language
from memrepo_dreaming.lessons.lead_ins import bare
from memrepo_dreaming.lessons.patterns import END, MARK, START, masked, one_of, pattern
from memrepo_notes.words import words

# An elided word, as in "qu'il", and a cue that ends in a mark or a space need no boundary after them.
_AFTER = rf"(?:{END}|(?<=[' :,]))"
_SKIP = rf"(?:{MARK}| )*"
_MOST_WORDS_BEFORE = 5
_NEVER = "(?!)"
_SUBJECT = one_of(r"ich wir du er sie es der die das mein\w* ik we wij je jij de het mijn")
_INVERTED = pattern(rf"(?!bitte|graag|immer|altijd|nur|keine?)\w+ {_SUBJECT}\b")


def _cue(choices: str, before: str = "", after: str = _AFTER) -> re.Pattern[str]:
    return pattern(f"{before}{one_of(choices)}{after}" if choices else _NEVER)


class _Reader:
    def __init__(self, language: Language) -> None:
        self._opening = pattern(rf"(?:{one_of(language.polite)}{END}{_SKIP}){{1,3}}")
        self._closing = _cue(language.polite, "[,，、 ] ?", "$")
        self._remember = _cue(language.remember, after=_AFTER + _SKIP)
        self._remember_whole = _cue(language.remember_whole)
        self._remember_last = _cue(language.remember_last, after="$")
        self._henceforth = _cue(language.henceforth, START, END + _SKIP)
        self._standing = _cue(language.standing)
        self._forget = _cue(language.forget, after=_AFTER + _SKIP)
        self._forget_last = _cue(language.forget_last, after="$")
        self._not_meant = pattern(_cue(language.temporary, START).pattern, _cue(language.asks, START).pattern)
        self._unsaid = _cue(language.unsaid)
        # German and Dutch put the verb second, so after the cue a statement would read as a question.
        self._inverts = language in (LANGUAGES["German"], LANGUAGES["Dutch"])

    def lesson(self, sentence: str, terse: bool) -> Reading | None:
        text = self._plain(sentence)
        seen = masked(text)
        if cue := self._remember.match(seen):
            body = text[cue.end() :]
        elif cue := self._remember_last.search(seen):
            body = text[: cue.start()]
        elif self._remember_whole.match(seen):
            body = text
        elif (cue := self._henceforth.search(seen)) and _in_main_clause(cue):
            cut = cue.start() == 0 and not (self._inverts and _INVERTED.match(seen, cue.end()))
            body = text[cue.end() :] if cut else text
        elif terse and self._standing.match(seen):
            return Reading(text, False) if self._stands(text, seen) else None
        else:
            return None
        body = self._plain(body)
        return Reading(body, True) if self._stands(body, seen) else None

    def forgotten(self, sentence: str) -> str | None:
        text = self._plain(sentence)
        if cue := self._forget.match(masked(text)):
            about = text[cue.end() :].removesuffix("吧")
        elif cue := self._forget_last.search(masked(text)):
            about = text[: cue.start()].removeprefix("把")
        else:
            return None
        return about if self._stands(about, text) else None

    def _plain(self, sentence: str) -> str:
        text = bare(sentence)
        if opening := self._opening.match(text):
            text = text[opening.end() :]
        return bare(self._closing.sub("", text))

    def _stands(self, body: str, sentence: str) -> bool:
        return len(words(body)) > 1 and not self._unsaid.match(body) and not self._not_meant.search(sentence)


PRIVATE = _cue(" ".join(language.private for language in LANGUAGES.values()), START, "")
_QUESTION = re.compile(r"^¿|[?？؟]\W{0,3}$")


def _in_main_clause(cue: re.Match[str]) -> bool:
    """Deep in a sentence, "in future" is its subject matter and not its cue."""
    before = cue.string[: cue.start()].strip(" ,，")
    return cue.end() == len(cue.string) or ("," not in before and len(before.split()) <= _MOST_WORDS_BEFORE)


@cache
def _readers() -> list[_Reader]:
    """Compiled on first use, which keeps the service's start quick."""
    return [_Reader(language) for language in LANGUAGES.values()]


def lesson(sentence: str, terse: bool) -> Reading | None:
    if _QUESTION.search(sentence):
        return None
    return next(filter(None, (reader.lesson(sentence, terse) for reader in _readers())), None)


def forgotten(sentence: str) -> str | None:
    if _QUESTION.search(sentence):
        return None
    return next(filter(None, (reader.forgotten(sentence) for reader in _readers())), None)
