"""Finds the entry that says what a message says, in the notes as they are now. This module does no I/O.

Any entry counts if it certainly says all that a sentence does. One that the message's own session taught counts in
other words too, since an agent rarely saves a sentence as it was said.
"""

from collections import defaultdict
from collections.abc import Hashable

from memrepo_contracts.activity import SessionMessage
from memrepo_dreaming import rules
from memrepo_dreaming.plan import Item, Plan
from memrepo_notes.lazy import lazy
from memrepo_notes.text import RestatementIndex, content

_MAX_CHARS = 24_000


class PresentMemory:
    def __init__(self, plan: Plan, source: str) -> None:
        """`source` is the session's link. The plan is only a view of the notes, and takes no action."""
        self._plan, self._source = plan, source
        self._items = plan.items()
        self._own = [item for item in self._items if source in item.sources]
        self._restatements = RestatementIndex(item.text for item in self._own)
        self.keys = {item.entry.key for item in self._items}

    def is_from_a_dream(self, item: Item) -> bool:
        """Whether a dream wrote the entry, and learned it from this session."""
        return self._source in item.sources and self._plan.is_dreamed(item)

    def is_from_the_agent(self, item: Item) -> bool:
        return self._source in item.sources and not self._plan.is_dreamed(item)

    def saying(self, said: SessionMessage) -> Item | None:
        """Return an entry that certainly says what one of the user's sentences does, and is not from a later day."""
        lessons = rules.read([rules.Turn("user", said.text[:_MAX_CHARS], said.at.date())], has_project=True).lessons
        texts = [*(lesson.text for lesson in lessons), *_statements(said)]
        scope = self._plan.scope(said.project)
        for text in texts:
            terms = content(text)
            rarest = min((self._holders.get(term, []) for term in terms), key=len, default=[])
            for item in rarest:
                is_later = self._source not in item.sources and item.added and item.added > said.at.date()
                is_reached = not (item.stands_apart or scope.is_foreign(item.path) or is_later)
                if is_reached and rules.says_no_more(text, item.text):
                    return item
        return None

    def restating(self, said: SessionMessage) -> list[Item]:
        """Return the entries from this session that put one of the user's sentences in other words."""
        return [
            self._own[at]
            for text in (_statements(said) if self._own else ())
            for at in self._restatements.of(text)
            if rules.is_negated(text) == rules.is_negated(self._own[at].text)
        ]

    @lazy
    def _holders(self) -> dict[Hashable, list[Item]]:
        holders: dict[Hashable, list[Item]] = defaultdict(list)
        for item in self._items:
            for term in content(item.text):
                holders[term].append(item)
        return holders


def _statements(said: SessionMessage) -> list[str]:
    found = rules.sentences(rules.own_words(said.text[:_MAX_CHARS]))
    return [sentence.text for sentence in found if not sentence.text.endswith(("?", "？", "؟"))]
