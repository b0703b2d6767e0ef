"""Guesses which new line is an edit of which removed line, for files that were written whole.

Each function takes the texts of the removed and of the new lines, and yields pairs of (old index, new index).
"""

from collections.abc import Iterator

from memrepo_notes.text import likeness, words

# How many lines away the edit of a line is looked for.
_MAX_DISTANCE = 50


def alike(olds: list[str], news: list[str]) -> Iterator[tuple[int, int]]:
    """Pair lines that share about half their words, the most similar first.

    This is meant for lines that stand in the same place or have the same stamp.
    """
    old_words = [frozenset(words(old)) for old in olds] if news else []
    new_words = [frozenset(words(new)) for new in news]
    scores = []
    for at, before in enumerate(old_words):
        for to in _near(at, olds, news):
            score = likeness(before, new_words[to])
            if score >= 0.5 or (score >= 0.3 and before <= new_words[to]):
                scores.append((-score, abs(at - to), at, to))
    return _each_once((at, to) for _, _, at, to in sorted(scores))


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
