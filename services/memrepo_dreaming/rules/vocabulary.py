"""The word lists in `languages/`, and the ways to match them. `english.toml` explains the notation and each list."""

import re
import tomllib
from functools import cache
from importlib.resources import files

# A letter of a script that puts spaces between words. A phrase never starts or ends between two of these.
_LETTER = r"(?:[^\W\u2e80-\ud7af]|[\u0900-\u0963])"
_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_MARKS = " ,.;:!-–—，、：。！।،"
_SLOT = "…"


class Language:
    """One language's lists of phrases, by name. A list that the language lacks matches nothing."""

    def __init__(self, lists: dict[str, list[str]]) -> None:
        self.lists = lists
        self._patterns: dict[tuple[str, str], re.Pattern[str]] = {}

    def find(self, name: str, text: str) -> re.Match[str] | None:
        """Return the first phrase of the list that occurs in the text."""
        return self._pattern(name, _EDGE).search(text)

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
        return self._pattern(name, _EDGE).sub(by, text)

    def _pattern(self, name: str, before: str = "") -> re.Pattern[str]:
        if (name, before) not in self._patterns:
            source = re.sub(r"(?<!\\)\((?!\?)", "(?:", self._source(name)).replace(_SLOT, rf"{_EDGE}(\S.*?){_EDGE}")
            self._patterns[name, before] = re.compile(before + source + _EDGE, re.IGNORECASE)
        return self._patterns[name, before]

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


def in_any_language(name: str, text: str) -> bool:
    """Return whether a phrase of that list, in any language, occurs in the text."""
    return any(language.find(name, text) for language in languages())
