"""Stores the terms of a drive's texts, and scores a query against them with BM25.

The postings are one flat array, which a query scans once for each of its terms. At the size of a drive that takes
microseconds, and a term costs 4 bytes where a map from terms to lists would cost hundreds.
"""

import math
from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from memrepo_drive.search import terms
from memrepo_drive.search.arrays import Flags, Floats, Ints

_SATURATION, _LENGTH = 0.9, 0.5  # BM25's k1 and b
_HASH_BITS = 0xFFFFFFFF


class Words(NamedTuple):
    """Each line's scores for a query's words. A one-term query that only one line matches scores about 1 there."""

    own: Floats
    around: Floats  # for the terms that only its heading or its path has
    has_all: Flags
    matched: Ints  # how many of the terms the line itself has


class Postings:
    """The terms of all texts. A text is identified by its row, which is the order in which it was added."""

    def __init__(self) -> None:
        self._terms = array("I")  # the 32-bit hashes of each row's terms, row after row
        self._lengths = array("i")

    @property
    def memory_bytes(self) -> int:
        return 4 * (len(self._terms) + len(self._lengths))

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            found = terms.of_line(text)
            self._terms.extend([hash(term) & _HASH_BITS for term in found])
            self._lengths.append(len(found))

    def keep(self, kept: Flags) -> None:
        """Drop the rows that are not flagged in `kept`, and renumber the others."""
        lengths = np.asarray(self._lengths)
        self._terms = array("I", np.asarray(self._terms)[kept.repeat(lengths)].tobytes())
        self._lengths = array("i", lengths[kept].tobytes())

    def match(self, asked: Sequence[str], rows: Ints, contexts: Ints) -> Words:
        """Score the lines in `rows`. `contexts` has the row of each line's path and heading.

        Only these lines count toward a term's rarity, so a text that was removed leaves no trace in a score.
        """
        count = len(rows)
        own, around = np.zeros((2, count), np.float32)
        matched = np.zeros(count, np.int32)
        all_terms, ends = np.asarray(self._terms), np.cumsum(self._lengths)
        lengths = np.asarray(self._lengths)[rows]
        damping = _SATURATION * (1 - _LENGTH + _LENGTH * lengths / max(lengths.mean(), 1))
        # The longer a query, the likelier that one of its words matches by chance.
        share = max(len(asked), 1) ** -0.5
        for term in asked:
            places = np.flatnonzero(all_terms == hash(term) & _HASH_BITS)
            by_row = np.bincount(np.searchsorted(ends, places, "right"), minlength=len(ends))
            times = by_row[rows]
            has = times > 0
            weight = share * _rarity(int(np.count_nonzero(has)), count) / _rarity(1, count)
            own += weight * (_SATURATION + 1) * times / (times + damping)
            around[(by_row[contexts] > 0) & ~has] += min(weight, share)
            matched += has
        return Words(own, around, matched == max(len(asked), 1), matched)


def _rarity(having: int, count: int) -> float:
    return math.log(1 + (count - having + 0.5) / (having + 0.5))
