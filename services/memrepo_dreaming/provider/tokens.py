"""Counts tokens without a tokenizer, since each model has its own."""

import re

# Tokenizers split a text about so before they encode it: a few Chinese, Japanese or Korean characters, a word with the
# sign before it, up to three digits, or a run of signs.
_CJK, _SIGNS = r"\u3040-\ud7ff", r"!-/:-@\[-`{-~"
_PIECE = re.compile(rf"[{_CJK}]{{1,2}}|[{_SIGNS}]?[^\s\d{_SIGNS}{_CJK}]{{1,16}}|\d{{1,3}}|[{_SIGNS}]+")


def estimate_tokens(text: str) -> int:
    """Return an estimate that errs high: a token for each digit, and one for every three other bytes."""
    data = text.encode(errors="replace")
    others = len(data.translate(None, b"0123456789"))
    return len(data) - others + others // 3 + 1


def fewest_tokens(text: str) -> int:
    """Return a count that a model which has read the whole text will exceed."""
    return int(0.8 * len(_PIECE.findall(text)))
