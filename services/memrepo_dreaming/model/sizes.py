"""How many tokens a text takes, without a tokenizer. Most take fewer."""

import json

_BYTES_PER_TOKEN = 3
_GAP = " […] "


def as_json(data: object) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def tokens_in(text: str) -> int:
    return len(text.encode(errors="replace")) // _BYTES_PER_TOKEN + 1


def tokens_of(data: object) -> int:
    return tokens_in(as_json(data))


def cut(text: str, tokens: int) -> str:
    """Without as much of its middle as it takes to fit."""
    short, half = text, len(text) // 2
    while half and (size := tokens_of(short)) > tokens:
        half = min(half - 1, half * tokens // size)
        short = text[:half] + _GAP + text[len(text) - half :]
    return short


def leading(values: list[str], tokens: int) -> list[str]:
    """As many as fit."""
    for count, value in enumerate(values):
        tokens -= tokens_of(value)
        if tokens < 0:
            return values[:count]
    return values
