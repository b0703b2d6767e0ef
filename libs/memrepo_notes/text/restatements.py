"""Decides whether a text says again, in other words, what a removed entry said.

A false match only keeps one new entry out, while a miss brings back what the user asked us to forget. So in doubt this
reports a match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from memrepo_notes.text.stems import content, listed, stem_key
from memrepo_notes.text.words import words

_TOKEN = re.compile(r"\w+")
# A number or a capitalised word, except one ending in -s, -ed or -ing, which is likely a verb that opens a sentence.
_NAME = re.compile(r"\w*\d\w*|[A-Z][a-z]++(?<!s)(?<!ed)(?<!ing)")
# Everyday words. Two entries that share only these are not about the same thing.
_EVERYDAY = listed("""
    add call change check code file get go good keep make name new one project put repo repository run set sure team
    thing time work write
""")
_REJECTED = re.compile(r"\b(?:over|instead of|rather than|statt|gegenüber|plutôt que|au lieu de|en vez de)\b|, not\b")
_MAX_HOLDERS = 100  # a word that occurs in more removed entries than this is too common to search by
_CACHED = 10_000  # the terms of a text take about thirty times its size
_INCIDENTAL = frozenset(map(stem_key, _EVERYDAY))


def _chosen(text: str) -> frozenset[str]:
    """Return the content words before any rejected alternative: "prefers bun over npm" is about bun."""
    return content(_REJECTED.split(text, maxsplit=1)[0])


def _terms(text: str) -> frozenset[str]:
    """Return the text's content words. If it has only stop words, the whole text is its one term."""
    return content(text) or frozenset([" ".join(words(text)) or text.strip()])


class RestatementIndex:
    """An inverted index of removed entries, to look up those that a new text may restate."""

    def __init__(self, removed: Iterable[str]) -> None:
        self._texts = list(removed)
        self._terms_at = lru_cache(_CACHED)(
            lambda index, texts=self._texts: (_terms(texts[index]), _chosen(texts[index]))
        )
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(self._texts):
            for term in _terms(text):
                self._holders[term].append(index)
        # A text is filed under its rare terms, or else under the rarest of its common ones.
        self._filed = {term: holders for term, holders in self._holders.items() if len(holders) <= _MAX_HOLDERS}
        for index in sorted(set(range(len(self._texts))).difference(*self._filed.values())):
            self._filed.setdefault(self._rare(_terms(self._texts[index]))[0], []).append(index)

    def of(self, text: str, *, loosely: bool = False) -> list[int]:
        """Return the positions, in `removed`, of the entries that `text` may restate.

        Pass `loosely` for a text from the session that first taught the entry: one distinctive shared word is then
        enough.
        """
        terms, chosen = _terms(text), _chosen(text)
        near = {index for term in terms for index in self._filed.get(term, ())}
        near.update(*(self._holders.get(term, ()) for term in self._rare(terms)))
        return sorted(
            index
            for index in near
            if (
                _restates(terms, chosen, *self._terms_at(index))
                or (loosely and not terms & self._terms_at(index)[0] <= _INCIDENTAL)
            )
            and not _names_another(text, self._texts[index])
        )

    def _rare(self, terms: frozenset[str]) -> list[str]:
        """Return the terms that few entries hold, or else the rarest one, so that every text can be found."""
        counted = sorted((len(self._holders.get(term, ())), term) for term in terms)
        return [term for holders, term in counted if holders <= _MAX_HOLDERS] or [counted[0][1]]


def _names_another(one: str, other: str) -> bool:
    """Return whether two texts differ only in one name or number: Kim or Lee, port 5432 or 5433."""
    own, others = (_TOKEN.findall(text) for text in (one, other))
    extra = [[token for token in a if not content(token) <= content(b)] for a, b in ((own, other), (others, one))]
    return all(len(tokens) == 1 and _NAME.fullmatch(tokens[0]) for tokens in extra)


def _restates(terms: frozenset[str], chosen: frozenset[str], old: frozenset[str], old_chosen: frozenset[str]) -> bool:
    """Return whether a new text shares enough terms with an old one. The `chosen` sets come from `_chosen`."""
    shared = terms & old
    if shared <= _INCIDENTAL:
        return terms == old or (shared == old and len(old) > 1)
    if shared == terms and len(old) <= 2:
        return True
    if len(shared) > 1:
        return 5 * len(shared) >= 3 * min(len(terms), len(old)) or old_chosen == shared or chosen == shared
    # One word is enough only where it is all that one of them is about, and the other says little else.
    fewer, more = sorted((chosen - _INCIDENTAL, old_chosen - _INCIDENTAL), key=len)
    return fewer == shared and shared <= more and len(more) <= (3 if old_chosen == shared else 2)
