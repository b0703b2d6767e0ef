"""Decides which entries bear on a task. docs/search.md has the measured results.

A search shows its best guesses to someone who asked for them. Recall writes into a prompt unasked, so it returns
nothing unless one entry scores higher than chance would make it.
"""

import math

import numpy as np

from memrepo_drive.search.arrays import Flags, Floats
from memrepo_drive.search.bm25 import Words
from memrepo_drive.search.ranking import Meaning, Space

# The weights of a task's words beside a cosine's 1: in the entry, and in its heading or path.
_WORD, _WORD_AROUND = 0.2, 0.1
# One shared word may be chance, so it counts only in an entry whose cosine is at least this.
_LEAST_COSINE = 0.1
# An entry that has no cosine is given this share of its words' score in place of one.
_COSINE_BY_WORDS = 0.25
# The best entry must reach a threshold. Chance scores are higher among many entries, and for a task of few terms.
_THRESHOLD, _PER_TENFOLD_ENTRIES, _FOR_ONE_TERM = 0.17, 0.04, 0.08
# Every other entry must reach these shares of the best score and of the threshold.
_SHARE_OF_BEST, _SHARE_OF_THRESHOLD = 0.4, 0.55
# A person reads a search's hits as answers, so a line must come nearer to the best to count as one.
_SHARE_TO_CONVINCE = 0.7


def relevant(
    words: Words, meaning: Meaning | None, space: Space | None, among: Flags, terms: int, limit: int
) -> list[tuple[int, float]]:
    """Return the positions of the lines that bear on a task, best first, each with a score between 0 and 1."""
    entries = int(np.count_nonzero(among))
    if not entries:
        return []
    threshold = _THRESHOLD + _PER_TENFOLD_ENTRIES * math.log10(entries) + _FOR_ONE_TERM / max(terms, 1)
    if meaning and space:
        # Search's own floor is the higher one for words that the model has to spell out.
        threshold = max(threshold, meaning.floor(entries))
    scores = _scores(words, meaning, space) * among
    best = float(scores.max())
    if best < threshold:
        return []
    lines = np.flatnonzero(scores >= max(_SHARE_OF_BEST * best, _SHARE_OF_THRESHOLD * threshold))
    lines = lines[np.argsort(-scores[lines], kind="stable")[:limit]]
    return list(zip(lines.tolist(), np.tanh(scores[lines]).tolist(), strict=True))


def convincing(words: Words, meaning: Meaning | None, space: Space | None, among: Flags, terms: int) -> Flags:
    """Flag the lines that a search has not found by chance: those with all of its words, and those that bear on it.

    Once a line has all the words, one that has none of them is only related.
    """
    flags = np.zeros_like(among)
    found = relevant(words, meaning, space, among, terms, len(among))
    flags[[line for line, score in found if score >= _SHARE_TO_CONVINCE * found[0][1]]] = True
    has_all = words.has_all & among
    return has_all | (flags & (words.matched > 0)) if has_all.any() else flags


def _scores(words: Words, meaning: Meaning | None, space: Space | None) -> Floats:
    """Return each line's score, which is 0 where neither its meaning nor two of its words match the task."""
    cosines = _COSINE_BY_WORDS * words.own
    matches = words.matched >= 2
    if meaning and space:
        cosines = np.where(space.has, space.near(meaning.vector), cosines)
        matches |= space.has & (cosines >= _LEAST_COSINE)
    scores: Floats = (cosines + _WORD * words.own + _WORD_AROUND * words.around) * matches
    return scores
