"""Stores the terms of a drive's texts, and scores a query against them with BM25.

The postings are two flat arrays, which a query scans once for each of its terms. At the size of a drive that takes
microseconds, and a term costs 12 bytes where a map from terms to lists would cost hundreds.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from memrepo_drive.search import terms
from memrepo_drive.search.arrays import Flags, Floats, Ints

_SATURATION, _LENGTH = 0.9, 0.5  # BM25's k1 and b


class Words(NamedTuple):
    """Each line's scores for a query's words. A one-term query that only one line matches scores about 1 there."""

    own: Floats
    around: Floats  # for the terms that only its heading or its path has
    has_all: Flags
    matched: Ints  # how many of the terms the line itself has


class Postings:
    """The terms of all texts. A text is identified by its row, which is the order in which it was added."""

    def __init__(self) -> None:
        self._terms = np.empty(0, np.int64)  # hashes
        self._rows = np.empty(0, np.int32)
        self._lengths = np.empty(0, np.int32)

    @property
    def memory_bytes(self) -> int:
        return self._terms.nbytes + self._rows.nbytes + self._lengths.nbytes

    def add(self, texts: Iterable[str]) -> None:
        hashes, lengths = array("q"), array("i")
        for text in texts:
            found = terms.of_line(text)
            hashes.extend(map(hash, found))
            lengths.append(len(found))
        rows = np.arange(len(lengths), dtype=np.int32) + len(self._lengths)
        self._terms = np.concatenate([self._terms, hashes])
        self._rows = np.concatenate([self._rows, rows.repeat(lengths)])
        self._lengths = np.concatenate([self._lengths, lengths])

    def keep(self, kept: Flags, new_rows: Ints) -> None:
        """Drop the rows that are not flagged in `kept`, and renumber the others."""
        stays = kept[self._rows]
        self._terms, self._rows, self._lengths = self._terms[stays], new_rows[self._rows[stays]], self._lengths[kept]

    def match(self, asked: Sequence[str], rows: Ints, contexts: Ints) -> Words:
        """Score the lines in `rows`. `contexts` has the row of each line's path and heading.

        Only these lines count toward a term's rarity, so a text that was removed leaves no trace in a score.
        """
        count = len(rows)
        own, around = np.zeros((2, count), np.float32)
        matched = np.zeros(count, np.int32)
        lengths = self._lengths[rows]
        damping = _SATURATION * (1 - _LENGTH + _LENGTH * lengths / max(lengths.mean(), 1))
        # The longer a query, the likelier that one of its words matches by chance.
        share = max(len(asked), 1) ** -0.5
        for term in asked:
            by_row = np.bincount(self._rows[self._terms == hash(term)], minlength=len(self._lengths))
            times = by_row[rows]
            has = times > 0
            weight = share * _rarity(int(np.count_nonzero(has)), count) / _rarity(1, count)
            own += weight * (_SATURATION + 1) * times / (times + damping)
            around[(by_row[contexts] > 0) & ~has] += min(weight, share)
            matched += has
        return Words(own, around, matched == max(len(asked), 1), matched)


def _rarity(having: int, count: int) -> float:
    return math.log(1 + (count - having + 0.5) / (having + 0.5))
