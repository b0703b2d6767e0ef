"""The word lists in `languages/`, and the ways to match them. `english.toml` explains the notation and each list."""

import re
import tomllib
from functools import cache
from importlib.resources import files

# A phrase never starts or ends between two letters. Devanagari's vowel signs are marks, which `\w` leaves out.
_EDGE = r"(?-i:(?<![\w\u0900-\u0963])|(?![\w\u0900-\u0963]))"
_MARKS = " ,.;:!-–—，、：。！।،"
_SLOT = "…"


class Language:
    """One language's lists of phrases, by name. A list that the language lacks matches nothing."""

    def __init__(self, lists: dict[str, list[str]]) -> None:
        self.lists = lists
        self.traits = lists.get("traits", [])
        self._patterns: dict[tuple[str, bool], re.Pattern[str]] = {}

    def find(self, name: str, text: str) -> re.Match[str] | None:
        """Return the first phrase of the list that occurs in the text."""
        return self._pattern(name, anywhere=True).search(text)

    def opening(self, name: str, text: str) -> re.Match[str] | None:
        """Return the phrase of the list with which the text begins."""
        return self._pattern(name).match(text)

    def has(self, name: str, text: str) -> bool:
        """Return whether the whole text is a phrase of the list."""
        return self._pattern(name).fullmatch(text) is not None

    def slot(self, name: str, text: str) -> slice | None:
        """If the whole text fits a phrase of the list, return the part that fills the phrase's slot."""
        match = self._pattern(name).fullmatch(text.rstrip(_MARKS))
        return slice(*match.span(match.lastindex or 0)) if match else None

    def after(self, name: str, text: str) -> str:
        """Return the text without the phrases of the list that open it, and without the marks that follow them."""
        while (match := self.opening(name, text)) and match.end():
            text = text[match.end() :].lstrip(_MARKS)
        return text

    def replace(self, name: str, text: str, by: str = "") -> str:
        """Return the text with every phrase of the list replaced."""
        return self._pattern(name, anywhere=True).sub(by, text)

    def _pattern(self, name: str, *, anywhere: bool = False) -> re.Pattern[str]:
        if (name, anywhere) not in self._patterns:
            edge = "" if "unspaced" in self.traits else _EDGE
            source = re.sub(r"(?<!\\)\((?!\?)", "(?:", self._source(name)).replace(_SLOT, rf"{edge}(\S.*?){edge}")
            self._patterns[name, anywhere] = re.compile((edge if anywhere else "") + source + edge, re.IGNORECASE)
        return self._patterns[name, anywhere]

    def _source(self, name: str) -> str:
        phrases = "|".join(self.lists.get(name, ())) or "(?!)"
        return "(" + re.sub(r"\{([a-z_]+)\}", lambda other: self._source(other[1]), phrases) + ")"


@cache
def languages() -> tuple[Language, ...]:
    """Return every language, English first."""
    folder = files("memrepo_dreaming.rules") / "languages"
    names = sorted(file.name for file in folder.iterdir() if file.name.endswith(".toml"))
    names.sort(key=lambda name: name != "english.toml")
    return tuple(Language(tomllib.loads((folder / name).read_text(encoding="utf-8"))) for name in names)


def english() -> Language:
    """Return English, the only language that has every list."""
    return languages()[0]


def languages_of(text: str) -> list[Language]:
    """Return the languages that the text may be in, English first."""
    return [language for language in languages() if not (text.isascii() and "never_ascii" in language.traits)]


def in_any_language(name: str, text: str) -> bool:
    """Return whether a phrase of that list, in any language, occurs in the text."""
    return any(name in language.lists and language.find(name, text) for language in languages_of(text))
