"""Each set, and what counts as right in it."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

Row = dict[str, Any]
Results = Sequence[tuple[Row, list[str]]]  # each row with the entries that its dream left

_FUNCTION_WORDS = frozenset(
    [
        "a",
        "all",
        "always",
        "an",
        "and",
        "any",
        "are",
        "as",
        "at",
        "be",
        "but",
        "by",
        "even",
        "for",
        "from",
        "if",
        "in",
        "is",
        "it",
        "its",
        "of",
        "on",
        "or",
        "that",
        "the",
        "to",
        "when",
        "with",
        "you",
        "your",
    ]
)
_QUOTED = re.compile(r"(?<!\w)'([^']+)'")


class Score(NamedTuple):
    name: str
    count: int
    of: int
    is_share: bool = True

    def __str__(self) -> str:
        rate = self.count / max(self.of, 1)
        return f"{rate:.0%}" if self.is_share else f"{rate:.2f}"


class Set(NamedTuple):
    file: str
    dream: Callable[[Row], tuple[list[str], list[Row]]]  # the entries and the messages
    score: Callable[[Results], list[Score]]


def is_learned(rule: str, entries: list[str]) -> bool:
    """One entry has 60% of the rule's content words, by their first five letters, and every name that it quotes."""
    wanted = _stems(rule)
    return any(
        len(wanted & _stems(entry)) >= 0.6 * len(wanted)
        and all(name.lower() in entry.lower() for name in _QUOTED.findall(rule))
        for entry in entries
    )


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[a-z0-9]+", text.lower()) if word not in _FUNCTION_WORDS}


def _rules(results: Results) -> list[Score]:
    learned = [is_learned(rule, entries) for row, entries in results for rule in row["gold"]]
    some = [len(entries) for row, entries in results if row["gold"]]
    none = [len(entries) for row, entries in results if not row["gold"]]
    return [
        Score("MemoryCode: rules learned", sum(learned), len(learned)),
        Score("MemoryCode: entries for each transcript with rules", sum(some), len(some), False),
        Score("MemoryCode: entries for each transcript without", sum(none), len(none), False),
    ]


def _junk(results: Results) -> list[Score]:
    return [Score("aider: entries for each session", sum(len(entries) for _, entries in results), len(results), False)]


def _corrections(results: Results) -> list[Score]:
    learned = [any(row["keeps"].lower() in entry.lower() for entry in entries) for row, entries in results]
    return [Score("Terse corrections learned", sum(learned), len(learned))]


def _pairs(results: Results) -> list[Score]:
    def has(rule: str, entries: list[str]) -> bool:
        return any(
            _stems(rule) <= _stems(entry) and all(name in entry for name in _QUOTED.findall(rule)) for entry in entries
        )

    different = [has(row["a"], left) and has(row["b"], left) for row, left in results if row["label"] == "different"]
    clashes = [(row, left) for row, left in results if row["label"] == "contradicts"]
    return [
        Score("Different rules: both kept", sum(different), len(different)),
        Score("Contradicting rules: the newer kept", sum(row["b"] in left for row, left in clashes), len(clashes)),
        Score("Contradicting rules: the older removed", sum(left == [row["b"]] for row, left in clashes), len(clashes)),
    ]


PUBLIC = (
    Set("transcripts_memorycode.jsonl", lambda row: ([], row["messages"]), _rules),
    Set("transcripts_aider.jsonl", lambda row: ([], row["messages"]), _junk),
    Set("pairs_memorycode.jsonl", lambda row: ([row["a"], row["b"]], []), _pairs),
)
# Model-written, before any of the rules.
CORRECTIONS = Set(
    "corrections.jsonl",
    lambda row: ([], [{"role": "assistant", "content": row["agent"]}, {"role": "user", "content": row["user"]}]),
    _corrections,
)
