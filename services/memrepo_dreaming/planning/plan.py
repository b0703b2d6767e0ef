"""A plan as it is made. Every action, of the rules or of a model, comes in through a method here and is checked.

Sources and dates are written here, from the entries and messages that an action names, and nowhere else. The actions of
one round touch no line twice; `settle` ends the round and shows their result to the next.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cache, partial
from typing import Literal

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.dreams import Action, Evidence, Kind
from memrepo_dreaming.meaning import contradiction, sameness
from memrepo_dreaming.planning import checks
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.items import Item, items_of
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.recency import Recency
from memrepo_notes import blocks, metadata, nested
from memrepo_notes.entries import key_in
from memrepo_notes.files import MEMORY, File, note_at
from memrepo_notes.steps import Ref, Step
from memrepo_notes.tidy import tidy
from memrepo_runtime.credentials import Finder

By = Literal["rules", "model"]

_MAX_REASON = 300


class Planned(BaseModel):
    round: int
    action: Action
    step: Step
    marks: list[str]  # by which a later dream knows the same action
    lost: int = 0  # lines whose content it takes out of the drive
    unused: str | None = None  # the note that it takes for unused


@dataclass
class Why:
    reason: str
    by: By = "rules"
    evidence: Sequence[Evidence] = field(default_factory=tuple)


class Plan:
    """Each method that plans an action raises `Unfit` if it may not be taken."""

    def __init__(self, material: Material, finder: Finder) -> None:
        self.material = material
        self.files = material.files
        self.planned: list[Planned] = []
        self.refused: list[str] = []
        self.recency = Recency(material.commits)
        # What is worked out of a text is kept for this plan, and goes with it.
        self.gist, self.terms, self.read = cache(sameness.gist), cache(sameness.terms), cache(contradiction.reading_of)
        self.matters = cache(partial(contradiction.matters, read=self.read))
        self._idle: dict[object, int] = {}  # jobs that found nothing to do, and in which round
        self._finder = finder
        self._implied = {key_in(entry): sources for entry, sources in material.sources.items()} | {**material.sources}
        self._items: dict[str, tuple[File, list[Item]]] = {}
        self._round = self._settled = 0
        self._touched: set[Ref] = set()
        self._needed: set[Ref] = set()
        self._new_notes: dict[str, File] = {}
        self._results: list[Sequence[tuple[str, str]]] = []  # the path and key of what each action leaves

    def items(self, path: str | None = None) -> list[Item]:
        """The entries as the rounds so far leave them."""
        if path is None:
            return [item for each in sorted(self.files) for item in self.items(each)]
        note = note_at(self.files, path)
        if note and (path not in self._items or self._items[path][0] is not self.files[path]):
            self._items[path] = self.files[path], items_of(path, note, self._implied, self.recency)
        return self._items[path][1] if note else []

    def run(self, *jobs: Callable[["Plan"], None]) -> bool:
        """Gives each job a round of its own, and says whether any changed anything."""
        first = self._round
        for job in jobs:
            if self._idle.get(job) != self._round:
                job(self)
                if not self.settle():
                    self._idle[job] = self._round
        return self._round > first

    def is_free(self, item: Item) -> bool:
        return item.ref not in self._touched

    def add(
        self,
        text: str,
        day: date,
        why: Why,
        path: str = MEMORY,
        section: str | None = None,
        replaces: Sequence[Item] = (),
    ) -> None:
        if not why.evidence:
            raise Unfit("A new entry named no message.")
        text = checks.checked_text(text, self.material.limits, self._finder)
        path, section = self.place(path, section)
        line = metadata.join(text, _stamp((evidence.source for evidence in why.evidence), day))
        step = Step(add=line, to=path, section=section, remove=_refs(replaces))
        marks = [said_mark(evidence) for evidence in why.evidence]
        self.take("supersede" if replaces else "add", why, step, marks, replaces, [(path, text)])

    def merge(self, keep: Item, others: Sequence[Item], why: Why, text: str | None = None) -> None:
        """`keep` takes the others' sources, metadata and nested lines, and the new text if there is one."""
        items, block = [keep, *others], keep.entry.block
        if not others or len(set(_refs(items))) < len(items):
            raise Unfit("A merge needs different entries.")
        text = keep.text if text is None else checks.checked_text(text, self.material.limits, self._finder)
        meta, details = metadata.merge((), (), block.pairs)[0], block.details
        for other in others:
            meta, clash = metadata.merge((), meta, other.entry.block.pairs)
            details = nested.joined(details, other.entry.block.details, "")
            if clash:
                raise Unfit("Entries whose metadata differs are not merged.")
        day = max(filter(None, (item.added for item in items)), default=None)
        in_order = sorted(items, key=lambda item: item.taught)
        pairs = _stamp((source for item in in_order for source in item.sources), day) + meta
        lines = f"{block.marker}{metadata.join(text, pairs)}\n{details}"
        step = Step(needs=_refs(items), keep=keep.ref, lines=lines, remove=_refs(others), removal="absorbed")
        lost = sum(self.gist(item.text) != self.gist(keep.text) for item in others)
        self.take("merge", why, step, [mark_of("merge", *_keys(items))], items, [(keep.path, text)], lost=lost)

    def second(self, item: Item, why: Why) -> None:
        """Names the sessions that taught an entry again as its sources."""
        block, sources = item.entry.block, (*item.sources, *(evidence.source for evidence in why.evidence))
        lines = blocks.plain(block.with_sources(sources).raw)
        if set(sources) != set(item.sources) and lines != blocks.plain(block.raw):
            marks = [said_mark(evidence) for evidence in why.evidence]
            self.take("merge", why, Step(keep=item.ref, lines=lines), marks, [item], [(item.path, item.text)], lost=0)

    def supersede(self, old: Item, new: Item, why: Why) -> None:
        if old.ref == new.ref or old.taught.is_after(new.taught):
            raise Unfit("An entry is never replaced by an older one.")
        step = Step(needs=(old.ref, new.ref), remove=(old.ref,))
        self.take("supersede", why, step, [mark_of("supersede", *_keys([old, new]))], [old], [(new.path, new.text)])

    def prune(self, items: Sequence[Item], why: Why, *, unused: str | None = None) -> None:
        for item in items:
            checks.check_prunable(item, self.files)
        self.take("prune", why, Step(remove=_refs(items)), _each("prune", items), items, unused=unused)

    def forget(self, items: Sequence[Item], why: Why) -> None:
        """For what the user has asked to have forgotten, which no entry is safe from."""
        marks = [said_mark(evidence) for evidence in why.evidence]
        self.take("prune", why, Step(remove=_refs(items), removal="forgotten"), marks, items, lost=0)

    def move(self, items: Sequence[Item], path: str, section: str | None, why: Why, lines: Sequence[Ref] = ()) -> None:
        """`lines` names all that moves, if that is more than the entries."""
        path, section = self.place(path, section)
        step = Step(move=tuple(lines) or _refs(items), to=path, section=section)
        marks = _each("move", items) or [mark_of("move", *step.move[0])]
        self.take("move", why, step, marks, items, [(path, item.text) for item in items], lost=0)

    def place(self, path: str, section: str | None) -> tuple[str, str | None]:
        files = {**self.files, **self._new_notes} if self._new_notes else self.files
        return checks.checked_place(path, section, files, self.material.limits, self._finder)

    def take(
        self,
        kind: Kind,
        why: Why,
        step: Step,
        marks: list[str],
        before: Sequence[Item] = (),
        after: Sequence[tuple[str, str]] = (),
        *,
        lost: int | None = None,
        unused: str | None = None,
    ) -> None:
        """For the methods above, and for the steps on whole notes and links, which only the rules make."""
        touched = {*step.remove, *step.move, *([step.keep] if step.keep else [])}
        if not self.material.declined.isdisjoint(marks):
            raise checks.Declined("The user has undone or set aside the same action.")
        if touched & self._touched or touched & self._needed or not self._touched.isdisjoint(step.needs):
            raise Unfit("Another action of this dream has the same entry.")
        self._touched |= touched
        self._needed.update(step.needs)
        if step.to and step.to not in self.files:
            self._new_notes[step.to] = File(b"")
        named = (*(ref.path for ref in touched), step.to, step.link, *(step.delete or ())[:1])
        action = Action(
            kind=kind,
            reason=self._finder.mask(" ".join(why.reason.split()))[:_MAX_REASON],
            before=[item.shown() for item in before],
            paths=sorted(set(filter(None, named))),
            evidence=list(why.evidence),
            by=why.by,
        )
        lost = len(before) if lost is None else lost
        self.planned.append(Planned(round=self._round, action=action, step=step, marks=marks, lost=lost, unused=unused))
        self._results.append([(path, blocks.key_of(text)) for path, text in after])

    def settle(self) -> bool:
        """Ends the round, and says whether it changed anything."""
        first = self._settled
        if first == len(self.planned):
            return False
        saved, skipped = tidy(self.files, [[planned.step for planned in self.planned[first:]]])
        for number in reversed(skipped):
            del self.planned[first + number], self._results[first + number]
        self.files = saved.files
        self._show_results(saved.touched, first)
        self._settled = len(self.planned)
        self._round += self._settled > first
        self._touched, self._needed, self._new_notes = set(), set(), {}
        return self._settled > first

    def why_hold(self) -> str | None:
        notes = filter(None, (note_at(self.material.files, path) for path in self.material.files))
        total = sum(block.kind is not blocks.Kind.LINK for note in notes for _, _, block in note.numbered())
        lost = sum(planned.lost for planned in self.planned)
        judged = sum(planned.lost for planned in self.planned if planned.action.by == "model")
        return checks.why_hold(lost, judged, max(total, lost))

    def _show_results(self, paths: set[str], first: int) -> None:
        """Also for earlier actions, whose entries may stand on other lines now."""
        paths = paths | {path for result in self._results[first:] for path, _ in result}
        found = {(path, item.entry.key): item for path in paths for item in self.items(path)}
        for planned, result in zip(self.planned, self._results, strict=True):
            if result and all(name in found for name in result):
                planned.action.after = [found[name].shown() for name in result]


def said_mark(evidence: Evidence) -> str:
    return mark_of("said", evidence.session, str(evidence.message))


def mark_of(*parts: str) -> str:
    return ids.digest(*parts, length=10)


def _each(kind: str, items: Sequence[Item]) -> list[str]:
    return [mark_of(kind, item.entry.key) for item in items]


def _keys(items: Sequence[Item]) -> list[str]:
    return sorted({item.entry.key for item in items})


def _refs(items: Sequence[Item]) -> tuple[Ref, ...]:
    return tuple(item.ref for item in items)


def _stamp(sources: Iterable[str], day: date | None) -> metadata.Pairs:
    return metadata.with_sources(((metadata.ADDED, day.isoformat()),) if day else (), tuple(sources))
