"""The entries that a model is shown: all of a small drive, or else those that have changed, beside their like."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from math import isfinite

from memrepo_contracts.drive import Outline
from memrepo_dreaming.lessons.sentences import sentences
from memrepo_dreaming.model import places
from memrepo_dreaming.model.excerpts import Line, Mask
from memrepo_dreaming.model.sizes import cut, leading, tokens_of
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.lookup import RAREST, Lookup
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.planning.recency import Span
from memrepo_notes import blocks
from memrepo_notes.files import MEMORY
from memrepo_notes.steps import Ref
from memrepo_notes.words import likeness

# More would take more changes than one answer may hold.
_MAX_ENTRIES = 120
_NEIGHBOURS = 5
_TEXT_TOKENS = 250
_ASIDE_TOKENS = 80
_LIST_TOKENS = 1_000


def unseen_commits(material: Material, since: int) -> list[Outline]:
    return [one for one in material.commits if one.serial > since and one.actor != "dream" and not one.undoes]


def surroundings(plan: Plan, source: str, tokens: int, mask: Mask) -> dict[str, object]:
    """What a session's lessons are to fit in with: the notes, what it saved itself, and what every session loads."""
    tokens = min(tokens // 2, _LIST_TOKENS)
    known = [item for item in plan.items() if source in item.sources] + plan.items(MEMORY)[::-1]
    texts = [cut(mask(text), _ASIDE_TOKENS) for text in dict.fromkeys(item.text for item in known[:_MAX_ENTRIES])]
    return {"notes": _notes(plan, tokens, mask), "known": leading(texts, tokens)}


class Batches:
    """They are all of one round of the plan, so an entry is the same in each."""

    def __init__(self, plan: Plan, since: int, read: Mapping[str, Sequence[Line]], mask: Mask) -> None:
        """`read` has the lines of this dream's sessions."""
        self._plan, self._mask = plan, mask
        self._items = [item for item in plan.items() if not item.is_step]
        self._heard: dict[str, list[tuple[str, Line]]] = {}
        for transcript in plan.material.transcripts:
            own = [line for line in read.get(transcript.session, ()) if line.said.role == "user"]
            self._heard.setdefault(transcript.source, []).extend((transcript.session, line) for line in own)
        self._said: dict[Ref, tuple[str, str] | None] = {}
        self._sentences: dict[str, list[tuple[str, str]]] = {}
        changed = self._changed(since) if len(self._items) > 1 else []
        self.waiting = sorted(changed, key=lambda item: item.taught)  # the newest goes first, from the end

    def next(self, tokens: int) -> dict[str, Item]:
        """By id. Empty if too few fit."""
        tokens -= tokens_of(self.as_data({}, (), tokens))
        if len(self._items) <= _MAX_ENTRIES and sum(map(self._size, self._items)) <= tokens:
            self.waiting, chosen = [], self._items
        else:
            chosen = self._fill(tokens)
        return {f"e{at}": item for at, item in enumerate(chosen, 1)}

    def quoted(self, batch: Mapping[str, Item]) -> set[str]:
        """The sessions whose words it may show."""
        return {said[0] for item in batch.values() if (said := self._words_behind(item))}

    def as_data(self, batch: Mapping[str, Item], deleted: Collection[str], tokens: int) -> dict[str, object]:
        return {
            "today": self._plan.material.today.isoformat(),
            "notes": _notes(self._plan, min(tokens // 8, _LIST_TOKENS), self._mask),
            "entries": [self._entry(name, item, deleted) for name, item in batch.items()],
        }

    def _changed(self, since: int) -> list[Item]:
        if not since:
            return self._items
        commits = unseen_commits(self._plan.material, since)
        keys = {key for commit in commits for key in commit.keys}
        keys |= {blocks.key_of(entry.text) for planned in self._plan.planned for entry in planned.action.after}
        paths = {path for commit in commits if not commit.keys for path in commit.paths}
        return [item for item in self._items if item.entry.key in keys or item.path in paths]

    def _fill(self, tokens: int) -> list[Item]:
        chosen: dict[Ref, Item] = {}
        while self.waiting:
            group = [item for item in self._with_neighbours(self.waiting[-1]) if item.ref not in chosen]
            sizes = list(map(self._size, group))
            while not chosen and len(group) > 1 and sum(sizes) > tokens:
                del group[-1], sizes[-1]
            if sum(sizes) > tokens or len(chosen) + len(group) > _MAX_ENTRIES:
                break
            tokens -= sum(sizes)
            chosen |= {item.ref: item for item in group}
            self.waiting.pop()
        return list(chosen.values())

    def _with_neighbours(self, item: Item) -> Iterator[Item]:
        plan, terms = self._plan, self._plan.terms(item.text)
        rivals = self._lookup.sharing(("matter", matter) for matter in plan.matters(item.text))
        alike = self._lookup.sharing(sorted(terms), RAREST)
        near = {other.ref: other for other in (*rivals, *alike) if other.ref != item.ref}
        first = {other.ref for other in rivals}
        ranked = sorted(near.values(), key=lambda it: (it.ref not in first, -likeness(terms, plan.terms(it.text))))
        yield from (item, *ranked[:_NEIGHBOURS])

    @cached_property
    def _lookup(self) -> Lookup[Item]:
        lookup, plan = Lookup[Item](), self._plan
        for item in self._items:
            lookup.add([*plan.terms(item.text), *(("matter", matter) for matter in plan.matters(item.text))], item)
        return lookup

    def _size(self, item: Item) -> int:
        return tokens_of(self._entry(f"e{_MAX_ENTRIES}", item, ()))

    def _entry(self, name: str, item: Item, deleted: Collection[str]) -> dict[str, object]:
        mask, said = self._mask, self._words_behind(item)
        entry = {
            "id": name,
            "note": mask(item.path),
            "section": cut(mask(item.entry.section or ""), _ASIDE_TOKENS),
            "text": cut(mask(item.text), _TEXT_TOKENS),
            "details": cut(mask(item.entry.block.details.strip()), _ASIDE_TOKENS),
            "taught": _when(item.taught),
            "sources": len(item.sources),
            "said": cut(said[1], _ASIDE_TOKENS) if said and said[0] not in deleted else "",
        }
        return {key: value for key, value in entry.items() if value != ""}

    def _words_behind(self, item: Item) -> tuple[str, str] | None:
        """The session, and the user's sentence in it that is most like the entry."""
        if item.ref not in self._said:
            terms, of = self._plan.terms(item.text), self._plan.terms
            said = [one for source in item.sources if source in self._heard for one in self._sentences_of(source)]
            best = max(said, key=lambda one: likeness(terms, of(one[1])), default=None)
            self._said[item.ref] = best if best and 2 * len(terms & of(best[1])) >= len(terms) else None
        return self._said[item.ref]

    def _sentences_of(self, source: str) -> list[tuple[str, str]]:
        if source not in self._sentences:
            heard = self._heard[source]
            self._sentences[source] = [(session, one.text) for session, line in heard for one in sentences(line.shown)]
        return self._sentences[source]


def _notes(plan: Plan, tokens: int, mask: Mask) -> list[str]:
    return leading([mask(path) for path in places.notes_of(plan)[:_MAX_ENTRIES]], tokens)


def _when(taught: Span) -> str:
    """No more exactly than it is known."""
    earliest, latest = (
        datetime.fromtimestamp(seconds, UTC) if isfinite(seconds) and 0 < seconds < 2**37 else None
        for seconds in (taught.earliest[0], taught.latest[0])
    )
    if earliest is None or latest is None:
        return f"{latest.date()} or earlier" if latest else "unknown"
    if earliest == latest:
        return earliest.strftime("%Y-%m-%d %H:%M:%S")
    return (
        str(earliest.date())
        if (latest - earliest).total_seconds() <= 86_400
        else f"{earliest.date()} to {latest.date()}"
    )
