"""Splits a text in any script into words, and measures how many words two texts share."""

import re
import unicodedata
from typing import Literal

_UNSPACED = "\u0e00-\u0eff\u1100-\u11ff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
# Indic vowel signs are marks, which `\w` leaves out although they are a part of the word.
_WORD = re.compile(rf"(?P<run>[{_UNSPACED}]+)|(?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+(?:(?:\+\+|#)(?!\w))?")
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:(?:\+\+|#)(?!\w))?")
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")
_RUN = 256
_LONG_RUN = re.compile(f"([^\x00-\u02ff]{{{_RUN}}})")
_ACCENT = re.compile("[\u0300-\u036f]")


def normalised(form: Literal["NFC", "NFD", "NFKC", "NFKD"], text: str) -> str:
    """Return the text in a Unicode normal form.

    Normalising sorts combining marks in quadratic time, so a very long run of non-Latin characters is done in pieces.
    """
    if len(text) <= _RUN or text.isascii():
        return unicodedata.normalize(form, text)
    return "".join([unicodedata.normalize(form, piece) for piece in _LONG_RUN.split(text)])


def folded(text: str) -> str:
    """Return the text without case or accents."""
    return normalised("NFC", _ACCENT.sub("", normalised("NFKD", text))).casefold()


def words(text: str) -> list[str]:
    """Return the text's words, without case or accents.

    Scripts that put no space between words, such as Chinese, give each pair of neighbouring characters as a word.
    """
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    found: list[str] = []
    for word in _WORD.finditer(folded(text)):
        run = word["run"]
        found += [run[at : at + 2] for at in range(len(run) - 1)] if run and len(run) > 1 else [word[0]]
    return found


def tokens(text: str) -> list[str]:
    """Return the text's words and numbers as they are written, and each other character that is no space."""
    return _TOKEN.findall(normalised("NFC", text))


def unspaced_characters(text: str) -> list[str]:
    """Return the text's characters from scripts that put no space between words."""
    return [] if text.isascii() else re.findall(f"[{_UNSPACED}]", normalised("NFKC", text))


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """Return the Dice coefficient of two sets of words: 0 if they share none, 1 if they are equal."""
    return 2 * len(one & other) / (len(one) + len(other)) if one or other else 0.0
