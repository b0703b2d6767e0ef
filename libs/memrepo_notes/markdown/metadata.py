"""Reads and writes the `[key: value; key: value]` at the end of an entry.

For any one-line text and any pairs, `split(join(text, pairs)) == (text, pairs)`, so no text can pose as metadata. The
`source` and `added` pairs, which the server writes, are called the entry's stamp.
"""

import re

Pairs = tuple[tuple[str, str], ...]

SOURCE = "source"
ADDED = "added"
STAMP = (SOURCE, ADDED)
# Without a limit, an entry that every session saves again would grow for ever.
MAX_SOURCES = 50

_KEY = r"(?:(?:source|added):|[^\W\d][\w.-]{0,63}:(?=\s))"
_OPENS_WITH_KEY = re.compile(rf"\s*{_KEY}")
_OPENS_WITH_STAMP = re.compile(r"\s*(?:source|added):")
# A semicolon that no key follows is part of a value, as in a URL.
_BETWEEN_PAIRS = re.compile(rf";(?=\s*{_KEY})")
_ESCAPES = {";": "%3B", "[": "%5B", "]": "%5D"}
_UNESCAPES = {escape: char for char, escape in _ESCAPES.items()}
_TO_ESCAPE = re.compile(r"[;\[\]]|%(?:25)*(?:3B|5B|5D)")
_ESCAPED = re.compile(r"%(?:25)*(?:3B|5B|5D)")


def split(line: str) -> tuple[str, Pairs]:
    """Split an entry's line, given without its bullet marker, into its text and its metadata."""
    text, groups = _peel(line)
    pairs = []
    for group in reversed(groups):
        for pair in _BETWEEN_PAIRS.split(group):
            key, _, value = pair.partition(":")
            value = value.strip().removesuffix(";")
            pairs.append((key.strip(), _ESCAPED.sub(_unescape, value) if "%" in value else value))
    return text, tuple(pairs)


def text_of(line: str) -> str:
    """Return an entry's line, given without its bullet marker, without its metadata."""
    return _peel(line)[0]


def join(text: str, pairs: Pairs) -> str:
    """Return an entry's line. If the text ends in something that looks like metadata, that is escaped."""
    start = _group_start(text, len(text))
    if start > 0 and (text[start - 1] == "\\" or _stands_apart(text, start)):
        text = f"{text[:start]}\\{text[start:]}"
    if not pairs:
        return text
    return f"{text} [{'; '.join(f'{key}: {escaped(value)}' for key, value in pairs)}]"


def escaped(value: str) -> str:
    return _TO_ESCAPE.sub(_escape, value)


def sources(pairs: Pairs) -> tuple[str, ...]:
    return tuple(dict.fromkeys(value for key, value in pairs if key == SOURCE and value))


def with_sources(pairs: Pairs, more: tuple[str, ...]) -> Pairs:
    """Return the pairs with more sources, up to `MAX_SOURCES`, or the very same tuple if none is new."""
    known = sources(pairs)
    together = tuple(dict.fromkeys(known + more))[: max(MAX_SOURCES, len(known))]
    if together == known:
        return pairs
    return tuple((SOURCE, source) for source in together) + tuple(pair for pair in pairs if pair[0] != SOURCE)


def merge(old: Pairs, ours: Pairs, theirs: Pairs) -> tuple[Pairs, bool]:
    """Merge both sides' changes to the pairs other than the stamp.

    Return the merged pairs, and whether the two sides gave one key different values. Both values are then kept.
    """
    before, mine, other = ([pair for pair in pairs if pair[0] not in STAMP] for pairs in (old, ours, theirs))
    was, has, gets = set(before), set(mine), set(other)
    added = [pair for pair in other if pair not in was and pair not in has]
    clash = not {key for key, _ in added}.isdisjoint(key for key, _ in has - was - gets)
    return (*(pair for pair in mine if pair in gets or pair not in was), *added), clash


def _peel(line: str) -> tuple[str, list[str]]:
    """Return the line's text and the contents of its trailing metadata brackets, last one first."""
    line = line.strip()
    end = len(line)
    groups: list[str] = []
    while (start := _group_start(line, end)) > 0:
        if line[start - 1] == "\\":
            return line[: start - 1] + line[start:end], groups
        if not _stands_apart(line, start):
            break
        groups.append(line[start + 1 : end - 1])
        end = start
        while line[end - 1].isspace():
            end -= 1
    return line[:end], groups


def _group_start(line: str, end: int) -> int:
    """Return where the bracket that closes at `end` opens, or -1 if it does not read as metadata."""
    if not line.endswith("]", 0, end):
        return -1
    start = line.rfind("[", 0, end)
    if start < 0 or line.find("]", start, end - 1) >= 0 or not _OPENS_WITH_KEY.match(line, start + 1, end):
        return -1
    return start


def _stands_apart(line: str, start: int) -> bool:
    """Return whether the bracket at `start` is separate from the word before it, unlike in `rows[a: b]`.

    A stamp counts even without a space, since scripts such as Chinese put none after the last word.
    """
    return line[start - 1].isspace() or line[start - 1] == "]" or bool(_OPENS_WITH_STAMP.match(line, start + 1))


def _escape(found: re.Match[str]) -> str:
    return _ESCAPES.get(found[0]) or "%25" + found[0][1:]


def _unescape(found: re.Match[str]) -> str:
    return _UNESCAPES.get(found[0]) or "%" + found[0][3:]
