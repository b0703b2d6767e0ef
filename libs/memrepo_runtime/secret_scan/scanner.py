"""Finds credentials in text, and masks them.

Invariants:
- Time is linear. Only RE2 searches the text; Python's `re` reads what RE2 pointed at, and cannot backtrack far there.
- Nothing is found in masked text. A mask counts as one NUL, which no value holds, and the search is repeated with what
  it has found counted the same way until it finds no more.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import re2

from memrepo_runtime.secret_scan.cards import card_numbers
from memrepo_runtime.secret_scan.patterns import KINDS, PLATFORM_KEY, SecretEvidence
from memrepo_runtime.secret_scan.values import VALUE_CHECKS, bare_end, is_credential, value_after

_EXTRA = "credential"
_ROUNDS = 6
# A shorter key may be a common phrase, and the guard would let a sandbox try many guesses at it in one save.
_LEAST_KEY_CHARS = 20
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_NAMES = sorted({_EXTRA, *(kind.name for kind in KINDS)})
_MASK = re.compile(rf"\[redacted (?:{'|'.join(_NAMES)})\]")
_UNMASKED = re.compile(r"[^\0]+")


class FoundSecret(NamedTuple):
    """A credential. The offsets count characters, and enclose the secret value alone."""

    kind: str
    start: int
    end: int


class _Rule(NamedTuple):
    kind: str
    regex: Any
    groups: Sequence[int]  # The first of these that took part in a match is its value.
    evidence: SecretEvidence


class SecretScanner:
    """Finds credentials by their patterns and by the words around them. Threads can share one scanner."""

    def __init__(self, extra: Sequence[str] = (), *, keys: Sequence[str] = (), is_on: bool = True) -> None:
        """`extra` are RE2 patterns. The value is the group named `secret` if there is one, or else the whole match.

        `keys` are the platform's, which an operator may have given any form.
        """
        self._is_on = is_on
        self._cues, self._rules = _built_in()
        self._extra = [_extra_rule(position, pattern) for position, pattern in enumerate(extra, 1)]
        self._extra += [_key_rule(key) for key in keys if len(key) >= _LEAST_KEY_CHARS]

    def find(self, text: str) -> list[FoundSecret]:
        """Return the credentials in the text, in order and without overlaps."""
        if not self._is_on:
            return []
        masks = [FoundSecret("", *mask.span()) for mask in _MASK.finditer(text)] if "[redacted " in text else []
        found: list[FoundSecret] = []
        for _ in range(_ROUNDS):
            if not (more := self._outside(text, _in_order(masks + found))):
                return found
            found = _in_order(found + more)
        # Each mask uncovers another value. Following the chain would take quadratic time, so all the rest goes.
        rest = _gaps(text, _in_order(masks + found))
        return _in_order(found + [FoundSecret(_EXTRA, start, end) for start, end in rest if start < end])

    def first_new(self, text: str, old: str) -> tuple[str, int] | None:
        """Return the kind and the line number of the first credential in `text` that `old` did not hold."""
        found = next((one for one in self.find(text) if text[one.start : one.end] not in old), None)
        return (found.kind, text.count("\n", 0, found.start) + 1) if found else None

    def mask(self, text: str) -> str:
        """Return the text with `[redacted <kind>]` in place of each value."""
        found = self.find(text)
        masks = [f"[redacted {one.kind}]" for one in found]
        return "".join(text[a:b] + mask for (a, b), mask in zip(_gaps(text, found), [*masks, ""], strict=True))

    def _outside(self, text: str, hidden: list[FoundSecret]) -> list[FoundSecret]:
        """Search the text with each hidden part replaced by one NUL, and return offsets into the whole text."""
        if not hidden:
            return self._search(text)
        gaps = _gaps(text, hidden)
        starts = list(accumulate((end - start + 1 for start, end in gaps), initial=0))
        found = []
        for kind, start, end in self._search("\0".join(text[start:end] for start, end in gaps)):
            gap = bisect_right(starts, start) - 1
            shift = gaps[gap][0] - starts[gap]
            found.append(FoundSecret(kind, start + shift, end + shift))
        return found

    def _search(self, text: str) -> list[FoundSecret]:
        # Encoded once, as re2 would do it for each call. A lone surrogate becomes "?", so characters still line up.
        data = text.encode(errors="replace")
        rules = [self._rules[index] for index in sorted(self._cues.Match(data) or ())] + self._extra
        claims = [(*span, rank) for rank, rule in enumerate(rules) for span in _values(rule, text, data)]
        if not claims:
            return []
        return [
            FoundSecret(rules[rank].kind, *part.span())
            for start, end, rank in _united(claims)
            for part in _UNMASKED.finditer(text, start, end)
        ]


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False  # It would print the pattern, and an operator's pattern may spell out a secret.
    return options


@cache
def _built_in() -> tuple[Any, list[_Rule]]:
    options = _options()
    options.max_mem = 32 << 20  # A ceiling, with room for all the states that the cues can reach.
    cues = re2.Set.SearchSet(options)
    rules = []
    for kind in KINDS:
        cues.Add(kind.cue)
        regex = re2.compile(kind.pattern.encode(), _options())
        rules.append(_Rule(kind.name, regex, range(regex.groups, -1, -1), kind.evidence))
    cues.Compile()
    return cues, rules


def _extra_rule(position: int, pattern: str) -> _Rule:
    try:
        regex = re2.compile(pattern.encode(errors="replace"), _options())
    except re2.error as error:
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        raise ValueError(f"Credential pattern {position} is not valid RE2 ({reason}). Correct it.") from None
    if regex.search(b""):
        raise ValueError(f"Credential pattern {position} matches empty text. Make it more specific.")
    return _Rule(_EXTRA, regex, (regex.groupindex.get(b"secret", 0), 0), SecretEvidence.CERTAIN)


def _key_rule(key: str) -> _Rule:
    regex = re2.compile(re2.escape(key.encode(errors="replace")), _options())
    return _Rule(PLATFORM_KEY, regex, (0,), SecretEvidence.CERTAIN)


def _in_order(found: list[FoundSecret]) -> list[FoundSecret]:
    return sorted(found, key=lambda one: one.start) if found else found


def _gaps(text: str, found: list[FoundSecret]) -> list[tuple[int, int]]:
    return list(zip([0, *(one.end for one in found)], [*(one.start for one in found), len(text)], strict=True))


def _united(claims: Iterable[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """Join overlapping (start, end, rank) matches into one of the best rank, so that no part stays readable."""
    united: list[tuple[int, int, int]] = []
    for start, end, rank in sorted(claims):
        if united and start < united[-1][1]:
            first, last, best = united[-1]
            united[-1] = first, max(last, end), min(best, rank)
        else:
            united.append((start, end, rank))
    return united


def _matches(rule: _Rule, text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each of the rule's matches, in characters and not in bytes."""
    is_ascii = len(data) == len(text)
    byte = character = 0
    for match in rule.regex.finditer(data):
        start, end = next(span for span in map(match.span, rule.groups) if span[0] >= 0)
        if is_ascii:
            yield start, end
        else:
            first = character + len(data[byte:start].translate(None, _CONTINUATION_BYTES))
            byte, character = end, first + len(data[start:end].translate(None, _CONTINUATION_BYTES))
            yield first, character


def _values(rule: _Rule, text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each secret value that the rule finds."""
    check = VALUE_CHECKS.get(rule.evidence)
    taken = 0
    for start, end in _matches(rule, text, data):
        if rule.evidence is SecretEvidence.CARD:
            yield from card_numbers(text, start, end)
        elif check is None:
            if is_credential(rule.evidence, text, start, end):
                yield start, end
        elif end >= taken and (value := value_after(text, start, end)) and check(value):
            taken = value.end if value.quoted else bare_end(text, value.start, len(text))
            yield value.start, taken
