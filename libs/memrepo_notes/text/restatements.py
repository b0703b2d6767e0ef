"""Whether a text restates an entry that was removed.

A match only keeps a lesson out, and a miss brings back what the user had us forget, so this leans to a match.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from memrepo_notes.text.stems import content, listed, stem_key
from memrepo_notes.text.words import words

_TOKEN = re.compile(r"\w+")
# A word that opens a sentence has a capital too. If it is a verb, it ends in -s, -ed or -ing.
_NAME = re.compile(r"\w*\d\w*|[A-Z][a-z]++(?<!s)(?<!ed)(?<!ing)")
# These tell entries apart, but two that share nothing else are not about the same thing.
_EVERYDAY = listed("""
    add call change check code file get go good keep make name new one project put repo repository run set sure team
    thing time work write
""")
_REJECTED = re.compile(r"\b(?:over|instead of|rather than|statt|gegenüber|plutôt que|au lieu de|en vez de)\b|, not\b")
_MAX_HOLDERS = 100  # a word that more removed entries hold says little about any of them
_INCIDENTAL = frozenset(map(stem_key, _EVERYDAY))


def _chosen(text: str) -> frozenset[str]:
    """Without what it turns down: a preference for bun over npm is about bun."""
    return content(_REJECTED.split(text, maxsplit=1)[0])


def _terms(text: str) -> frozenset[str]:
    """A text of common words alone is still found by itself."""
    return content(text) or frozenset([" ".join(words(text)) or text.strip()])


class RestatementIndex:
    def __init__(self, removed: Iterable[str]) -> None:
        self._texts = list(removed)
        self._removed = [(_terms(text), _chosen(text)) for text in self._texts]
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for index, (terms, _) in enumerate(self._removed):
            for term in terms:
                self._holders[term].append(index)
        self._filed: defaultdict[str, list[int]] = defaultdict(list)
        for index, (terms, _) in enumerate(self._removed):
            for term in self._rare(terms):
                self._filed[term].append(index)

    def of(self, text: str, *, loosely: bool = False) -> list[int]:
        """The indexes of the removed entries that `text` may restate.

        `loosely` is for a text from the session that taught the entry: one distinctive word in common is enough.
        """
        terms, chosen = _terms(text), _chosen(text)
        near = {index for term in terms for index in self._filed.get(term, ())}
        near.update(*(self._holders.get(term, ()) for term in self._rare(terms)))
        return sorted(
            index
            for index in near
            if (
                _restates(terms, chosen, *self._removed[index])
                or (loosely and not terms & self._removed[index][0] <= _INCIDENTAL)
            )
            and not _names_another(text, self._texts[index])
        )

    def _rare(self, terms: frozenset[str]) -> list[str]:
        """At least one of the terms, so that every text can be found."""
        counted = sorted((len(self._holders.get(term, ())), term) for term in terms)
        return [term for holders, term in counted if holders <= _MAX_HOLDERS] or [counted[0][1]]


def _names_another(one: str, other: str) -> bool:
    """The same words with another name or number in them: Kim or Lee, port 5432 or 5433."""
    own, others = (_TOKEN.findall(text) for text in (one, other))
    extra = [[token for token in a if not content(token) <= content(b)] for a, b in ((own, other), (others, one))]
    return all(len(tokens) == 1 and _NAME.fullmatch(tokens[0]) for tokens in extra)


def _restates(terms: frozenset[str], chosen: frozenset[str], old: frozenset[str], old_chosen: frozenset[str]) -> bool:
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
