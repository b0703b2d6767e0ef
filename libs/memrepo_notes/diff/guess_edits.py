"""Guesses which new line is an edit of which removed line, for files that were written whole.

Each function takes the texts of the removed and of the new lines, and yields pairs of (old index, new index).
"""

from collections.abc import Iterator

from memrepo_notes.text import likeness, words

# How many lines away the edit of a line is looked for.
_MAX_DISTANCE = 50
# Each line may resemble a hundred others, so the pairs of only this many are held and ranked at a time.
_AT_ONCE = 2_000


def alike(olds: list[str], news: list[str]) -> Iterator[tuple[int, int]]:
    """Pair lines that share about half their words, the most similar first.

    This is meant for lines that stand in the same place or have the same stamp.
    """
    starts = range(0, len(olds) if news else 0, _AT_ONCE)
    return _each_once(pair for start in starts for pair in _ranked(olds, news, start))


def _ranked(olds: list[str], news: list[str], start: int) -> Iterator[tuple[int, int]]:
    """Yield the similar pairs of some old lines, from `start` on, the most similar first."""
    new_words, scores = dict[int, frozenset[str]](), []
    for at, old in enumerate(olds[start : start + _AT_ONCE], start):
        before = frozenset(words(old))
        for to in _near(at, olds, news):
            if (after := new_words.get(to)) is None:
                after = new_words[to] = frozenset(words(news[to]))
            score = likeness(before, after)
            if score >= 0.5 or (score >= 0.3 and before <= after):
                scores.append((-score, abs(at - to), at, to))
    return ((at, to) for _, _, at, to in sorted(scores))


def extended(olds: list[str], news: list[str]) -> Iterator[tuple[int, int]]:
    """Pair each old line with a new line that contains all of it.

    This is meant for lines in different places, where sharing a few words says little.
    """
    old_texts = [f" {' '.join(words(old))} " for old in olds] if news else []
    new_texts = [f" {' '.join(words(new))} " for new in news]
    return _each_once(
        (at, to)
        for at, old in enumerate(old_texts)
        if old.count(" ") > 3
        for to in _near(at, olds, news)
        if old in new_texts[to]
    )


def by_order(olds: list[str], news: list[str]) -> Iterator[tuple[int, int]]:
    """Pair the lines in order if there are equally many of both, whatever they say."""
    return ((at, at) for at in range(len(olds) if len(olds) == len(news) else 0))


def _near(at: int, olds: list[str], news: list[str]) -> range:
    middle = at * len(news) // len(olds)
    return range(max(0, middle - _MAX_DISTANCE), min(len(news), middle + _MAX_DISTANCE))


def _each_once(pairs: Iterator[tuple[int, int]]) -> Iterator[tuple[int, int]]:
    olds, news = set(), set()
    for at, to in pairs:
        if at not in olds and to not in news:
            olds.add(at)
            news.add(to)
            yield at, to
