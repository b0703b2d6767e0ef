"""Sorts loose entries into topics, by a word that they share."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

from memrepo_dreaming.plan.items import Item, is_general
from memrepo_notes.text import content, words

_MAX_TOPICS = 24
_MIN_ENTRIES = 5


def by_topic(items: Sequence[Item], among: Sequence[Item]) -> dict[str | None, list[Item]]:
    """Group entries by the word that most of them share. Those that fit no topic are under None."""
    is_topic = cache(_is_topic)
    left = {at: set(filter(is_topic, words(item.text))) for at, item in enumerate(items)}
    counts = Counter(word for own in left.values() for word in own)
    # A word that nearly every entry has tells none apart.
    for word, count in Counter(word for item in among for word in set(words(item.text))).items():
        if count * 3 > len(among) * 2:
            del counts[word]
    topics: dict[str | None, list[Item]] = {}
    while len(topics) < _MAX_TOPICS and counts:
        word = min(counts, key=lambda word: (-counts[word], word))
        if counts[word] < _MIN_ENTRIES:
            break
        taken = [at for at, own in left.items() if word in own]
        topics[word] = [items[at] for at in taken]
        for at in taken:
            counts.subtract(other for other in left.pop(at) if other in counts)
    if left:
        topics[None] = [items[at] for at in left]
    return topics


def _is_topic(word: str) -> bool:
    return word.isalpha() and (len(word) > 2 or not word.isascii()) and not is_general(word) and bool(content(word))
