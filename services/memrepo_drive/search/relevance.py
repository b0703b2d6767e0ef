"""Which entries bear on a task. docs/search.md gives the rule and what it measures."""

import numpy as np

from memrepo_drive.search.arrays import Flags
from memrepo_drive.search.postings import Words
from memrepo_drive.search.ranking import Meaning, Space


def relevant(
    words: Words, meaning: Meaning | None, space: Space | None, among: Flags, terms: int, limit: int
) -> list[tuple[int, float]]:
    """The lines that bear on a task, best first, each with a score between 0 and 1."""
    scores = 0.25 * words.own
    if meaning and space:
        scores = scores + space.near(meaning.vector)
    scores = scores * among
    best = np.argsort(-scores, kind="stable")[:limit]
    if not len(best) or scores[best[0]] < 0.25:
        return []
    return [(int(line), min(float(scores[line]), 1.0)) for line in best if scores[line] >= scores[best[0]] / 2]
