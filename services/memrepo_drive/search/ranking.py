"""Decides which lines answer a query, and in what order.

A line's score has four parts:
- Its cosine to the query, less part of what the drive's mean vector explains. What all lines share, such as their
  owner's name, cannot tell them apart.
- BM25 on stems, for the names and numbers that the model blurs. It weighs less in a longer query.
- The query's words in its heading or path: "Drinks coffee" in `people/priya.md` is about Priya.
- Its likeness to the best lines, and the scores of its neighbours, which finds the same subject in other words.
"""

from typing import NamedTuple

import numpy as np

from memrepo_drive.search.arrays import Flags, Floats, Ints
from memrepo_drive.search.bm25 import Words
from memrepo_drive.search.vectors import Vectors

# Weights, beside a cosine's 1.
_WORD = 0.25
_AROUND = 0.6  # of a word, where it is in the heading or the path
_ALL_WORDS = 2.0  # more than meaning can make up
_COMMON = 0.6
_FEEDBACK, _FEEDBACK_LINES, _FEEDBACK_SOFTNESS = 0.17, 10, 0.1
_NEIGHBOURS = np.array([0.03, 0.08, 0, 0.08, 0.03], np.float32)

# The cosine that the nearest line must reach for any line to be found by meaning alone. It slides between these ends:
# among many lines one is near by chance, and a long query is near to nothing in particular.
_FLOOR_BY_LINES = ((10, 60), (0.21, 0.25))
_FLOOR_BY_WORDS = ((6, 12), (0.25, 0.18))
# Words that the model has to spell out are all near to each other.
_STRANGE_PIECES, _FLOOR_IF_STRANGE = 2.5, 0.45
# And what each such line must reach, outright and as a share of the nearest.
_LEAST, _LEAST_SHARE = 0.12, 0.5


class Meaning(NamedTuple):
    """A query's embedding, with the counts that say how far it can be trusted."""

    vector: Floats
    words: int
    pieces: int  # the tokens that the model splits those words into

    def floor(self, lines: int) -> float:
        """Return the cosine that the nearest of so many lines must reach for any to be found by meaning alone."""
        if self.pieces > _STRANGE_PIECES * self.words:
            return _FLOOR_IF_STRANGE
        return float(min(np.interp(lines, *_FLOOR_BY_LINES), np.interp(self.words, *_FLOOR_BY_WORDS)))


class Space:
    """The vectors of a revision's lines, and their mean. At least one line must have a vector."""

    def __init__(self, vectors: Vectors, rows: Ints) -> None:
        self.version = vectors.version
        self._vectors, self._rows = vectors, rows
        self.has = vectors.has(rows)
        self.mean = vectors.mean(rows)
        self.shared = vectors.times(self.mean, rows)
        self._distances = np.sqrt(np.maximum(1 - 2 * self.shared + self.mean @ self.mean, 1e-4))

    def near(self, vector: Floats) -> Floats:
        """Return each line's dot product with the vector."""
        return self._vectors.times(vector, self._rows)

    def like(self, lines: Ints, weights: Floats) -> Floats:
        """Return how much each line resembles the weighted `lines`, once the mean is subtracted from all."""
        direction = (weights / self._distances[lines]) @ (self._vectors.of(self._rows[lines]) - self.mean)
        direction /= max(float(np.linalg.norm(direction)), 1e-2)
        likeness: Floats = (self.near(direction) - direction @ self.mean) / self._distances * self.has
        return likeness


def rank(
    words: Words, meaning: Meaning | None, space: Space | None, limit: int, among: Flags
) -> list[tuple[int, float]]:
    """Return up to `limit` (position, score from 0 to 1) pairs, best first, of the lines where `among` is true."""
    scores: Floats = _WORD * (words.own + _AROUND * words.around)
    found = (words.own > 0) & among
    if meaning and space:
        near = space.near(meaning.vector)
        found |= _found_by_meaning(near * among, meaning.floor(int(among.sum())), words)
        if found.any():
            scores = _blended(scores, near, meaning, space)
    scores[words.has_all] += _ALL_WORDS
    best = _best(scores, found, limit)
    return list(zip(best.tolist(), (1 / (1 + np.exp(1 - 2 * scores[best]))).tolist(), strict=True))


def _found_by_meaning(near: Floats, floor: float, words: Words) -> Flags:
    nearest = float(near.max())
    # "Likes tea" under "Priya" is far less near to "what does Priya drink" than the heading is.
    return (near >= _LEAST) & (nearest >= floor) & ((near >= _LEAST_SHARE * nearest) | (words.around > 0))


def _blended(by_words: Floats, near: Floats, meaning: Meaning, space: Space) -> Floats:
    """Add meaning to the word scores, with feedback from the best lines and from each line's neighbours."""
    # What all lines are about, their owner say, tells none from another.
    common = float(meaning.vector @ space.mean) / max(float(space.mean @ space.mean), 1e-4)
    by_meaning = near - _COMMON * common * space.shared
    # A line that has no vector yet is taken to be as near as its words suggest.
    by_meaning[~space.has] = max(by_meaning.max(), 0) * by_words[~space.has] / max(by_words.max(), 1e-4)
    scores: Floats = by_words + by_meaning
    best = _best(scores, space.has, _FEEDBACK_LINES)
    weights = np.exp((scores[best] - scores[best[0]]) / _FEEDBACK_SOFTNESS)
    # Lines that stand together are mostly on one subject.
    around = np.convolve(scores - scores.mean(), _NEIGHBOURS)[2:-2]
    scores += _FEEDBACK * space.like(best, weights) + around
    return scores


def _best(scores: Floats, among: Flags, limit: int) -> Ints:
    """Return the positions of the highest flagged scores. In a tie the earlier line wins."""
    lines = np.flatnonzero(among)
    if len(lines) > limit:
        lines = lines[scores[lines] >= np.partition(scores[lines], -limit)[-limit]]
    return lines[np.argsort(-scores[lines], kind="stable")[:limit]].astype(np.int32)
