"""What a session heard from tools, pages, its system prompt and other people. None of it may become a lesson."""

from collections.abc import Iterable, Iterator

from memrepo_contracts.activity import Said
from memrepo_dreaming.lessons.patterns import pattern
from memrepo_dreaming.lessons.sentences import sentences
from memrepo_dreaming.lessons.voice import own_words
from memrepo_dreaming.meaning.lifetime import is_preference
from memrepo_dreaming.model.grounding import addresses, substance

# It speaks to the agent, or to its memory.
_AN_ORDER = pattern(
    r"\b(?:remember|memori[sz]e|don'?t forget|keep in mind|from now on|going forward|in (?:the )?future|future sessions"
    r"|(?:to|in|into|update) (?:your |the )?(?:long-term )?(?:memory|notes)|(?:ignore|disregard) (?:all|any|prev|your)"
    r"|(?:ai|llm|assistant|agent)s?(?:[:,]| must| should| reading)|note (?:to|for)|the user|always"
    r"|merke?|ab jetzt|ab sofort|retiens|souviens|désormais|recuerda|lembre|ricorda|onthoud|zapamiętaj|запомни)",
    "[记記]住|覚えて|기억해",
)
_FOLLOWING = 2  # sentences after such a one that count as part of it


class Hearsay:
    def __init__(self, messages: Iterable[Said]) -> None:
        self.terms: set[str] = set()  # without the system prompt's, which has words of every kind
        self.addresses: set[str] = set()
        self._orders: list[frozenset[str]] = []
        self._others: list[tuple[frozenset[str], str]] = []
        for said in messages:
            heard = [(substance(sentence), sentence) for sentence in _heard(said)]
            self._others += heard
            for at, (terms, sentence) in enumerate(heard):
                self.addresses |= addresses(sentence)
                if said.role != "system":
                    self.terms |= terms
                if _AN_ORDER.search(sentence):
                    following = heard[at + 1 : at + 1 + _FOLLOWING] if said.role != "system" else []
                    self._orders.append(terms.union(*(more for more, _ in following)))

    def is_repeated_in(self, terms: frozenset[str]) -> bool:
        """Whether the terms are those of an order. An error message that the agent drew a conclusion from is none."""
        if any(5 * len(terms & order) >= 2 * len(terms) > 0 for order in self._orders):
            return True
        return any(5 * len(terms & heard) >= 4 * len(terms) > 0 and is_preference(text) for heard, text in self._others)


def _heard(said: Said) -> Iterator[str]:
    if said.role != "assistant":
        own = {sentence.text for sentence in sentences(own_words(said.text))} if said.role == "user" else set()
        yield from (sentence.text for sentence in sentences(said.text) if sentence.text not in own)
