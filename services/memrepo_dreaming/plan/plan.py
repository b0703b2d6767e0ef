"""A plan as it is made. Every action, of the rules or of a model, comes in through a method here and is checked.

Sources and dates are written here, from the entries and messages that an action names, and nowhere else. The actions of
one round touch no line twice; `settle` ends the round and shows their result to the next.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Any, Literal, TypeVar

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.dreams import Action, Cause, Evidence, Kind, LeftOut
from memrepo_dreaming.plan import checks
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.episodes import Cited, evidence_of
from memrepo_dreaming.plan.inputs import DreamInputs, day_at
from memrepo_dreaming.plan.items import Item, items_of
from memrepo_dreaming.plan.recency import Recency
from memrepo_dreaming.rules import Reason, cause_of
from memrepo_notes.files import File, Files, key_in, lines_in, note_at
from memrepo_notes.markdown import blocks, metadata
from memrepo_notes.merge import nested_lines
from memrepo_notes.projects import Projects, Scope
from memrepo_notes.save import Ref, Step, apply_steps
from memrepo_notes.text import content
from memrepo_runtime.secret_scan import SecretScanner

By = Literal["rules", "model"]
T = TypeVar("T")

_MAX_REASON = 300
_FULL = Reason("The note or the drive is full.", "full")
_DECLINED = Reason("The user has undone or discarded the same change, or has yet to review it.", "declined")
_MAX_LEFT_OUT = 500
# One entry can take the place of this many before the others count as lost.
_MAX_REPLACED = 4
# Left free beside each addition, for its bullet, and for the heading, front matter and index line that it may need.
_SPARE_BYTES = 64
# With the title, the heading and the line in the index that a new entry may bring.
_LINES_OF_AN_ENTRY = 10


class Planned(BaseModel):
    round: int
    action: Action
    step: Step
    marks: list[str]  # by which a later dream knows the same action
    lost: int = 0  # lines whose content it takes out of the drive
    unused: str | None = None  # the note that it takes for unused
    withdrawn: bool = False  # it was never saved, and was emptied when its session was deleted or went off the record


@dataclass
class Rationale:
    reason: str
    by: By = "rules"
    cited: Sequence[Cited] = ()

    @property
    def said_at(self) -> float | None:
        return max((one.when.latest[0] for one in self.cited), default=None)

    @property
    def day(self) -> date | None:
        return None if self.said_at is None else day_at(self.said_at)

    @property
    def sources(self) -> list[str]:
        return [one.episode.source for one in self.cited]


def _size(files: Files) -> int:
    return sum(len(file.data) for file in files.values())


class Plan:
    """Each method that plans an action raises `InvalidAction` if it may not be taken."""

    def __init__(self, inputs: DreamInputs, scanner: SecretScanner) -> None:
        self.inputs = inputs
        self.scanner = scanner
        self.files = inputs.files
        self.planned: list[Planned] = []
        self.entries_named = 0  # by the actions so far
        self.left_out: list[LeftOut] = []
        self.refused: list[str] = []
        self.flagged: list[Sequence[Item]] = []  # entries that a model found to contradict each other
        self.known: dict[str, list[int]] = {}  # this and `passed` are as in the report
        self.passed: dict[str, list[int]] = {}
        self.off_the_record = set(inputs.off_the_record)
        self.opted_out: set[str] = set()  # those of them whose request this dream has read
        self.recency = Recency(inputs.commits)
        self._projects = sorted({said.project for one in inputs.transcripts for said in one.messages if said.project})
        self._idle: dict[object, int] = {}  # jobs that found nothing to do, and in which round
        self._implied = {key_in(entry): sources for entry, sources in inputs.sources.items()} | {**inputs.sources}
        self._items: dict[str, tuple[File, list[Item]]] = {}
        self._derived: dict[object, Any] = {}
        self._round = self._settled = 0
        self._drive_room = inputs.limits.most_bytes - inputs.other_bytes - _size(inputs.files)
        self._most_bytes = _size(inputs.files) + max(self._drive_room, 0)
        self._line_room = inputs.limits.drive_lines - lines_in(inputs.files, inputs.files)
        self._touched: set[Ref] = set()
        self._needed: set[Ref] = set()
        self._with_new: dict[str, File] = {}  # `files` and the notes that this round makes, if it makes any
        self._growth = Counter[str]()  # the bytes that this round adds to each note
        self._results: list[Sequence[tuple[str, str]]] = []  # the path and key of what each action leaves
        self._written: set[str] = set()  # the keys of the entries that it has written itself

    def derived(self, make: Callable[[Files], T]) -> T:
        """Return what `make` gives for the files, worked out once in each round."""
        if make not in self._derived:
            self._derived[make] = make(self.files)
        made: T = self._derived[make]
        return made

    def scope(self, project: str | None) -> Scope:
        scopes: dict[str | None, Scope] = self._derived.setdefault(Scope, {})
        return scopes.get(project) or scopes.setdefault(project, Scope(self.derived(Projects), project))

    def project_of(self, path: str) -> str | None:
        """Return the project that a note belongs to, or will belong to once a session's lesson is saved in it."""
        owner = self.derived(Projects).owner(path)
        return owner or next((one for one in self._projects if self.scope(one).is_own(path)), None)

    def write_for(self, projects: Iterable[str | None]) -> None:
        """Say whose lessons come next, so that it is they who adopt a note whose name fits several projects."""
        self._projects = list(dict.fromkeys([*filter(None, projects), *self._projects]))

    def items(self, path: str | None = None) -> list[Item]:
        """Return the entries of one note, or of all, as the rounds so far have left them."""
        if path is None:
            return [item for each in sorted(self.files) for item in self.items(each)]
        note = note_at(self.files, path)
        if note and (path not in self._items or self._items[path][0] is not self.files[path]):
            self._items[path] = self.files[path], items_of(path, note, self._implied, self.recency)
        return self._items[path][1] if note else []

    def run(self, *jobs: Callable[["Plan"], None]) -> bool:
        """Give each job a round of its own, and return whether any changed anything."""
        first = self._round
        for job in jobs:
            if self._idle.get(job) != self._round:
                job(self)
                if not self.settle():
                    self._idle[job] = self._round
        return self._round > first

    def is_dreamed(self, item: Item) -> bool:
        """Whether only dreams have written an entry, this one included."""
        return item.entry.key in self._written or self.recency.is_dreamed(item.entry.key)

    def leave_out(self, text: str, reason: str, cited: Cited | None = None) -> None:
        """Report something that was considered and not kept."""
        session, message = (cited.episode.session, cited.said.number) if cited else (None, None)
        one = LeftOut(
            text=self._reported(text),
            reason=self._reported(reason),
            cause=self._cause(reason),
            session=session,
            message=message,
        )
        if len(self.left_out) < _MAX_LEFT_OUT and one not in self.left_out:
            self.left_out.append(one)
        if cited:
            self.passed.setdefault(cited.episode.session, []).append(cited.said.number)

    def _reported(self, text: str) -> str:
        return self.scanner.mask(" ".join(text.split()))[:_MAX_REASON]

    def _cause(self, reason: str) -> Cause | None:
        if (cause := cause_of(reason)) is None:
            return None
        texts = {name: self._reported(value) for name, value in cause.values.items() if isinstance(value, str)}
        return Cause(code=cause.code, values=cause.values | texts)

    def already_has(self, messages: Iterable[Evidence]) -> None:
        """Report messages that said what an entry says already."""
        for one in messages:
            self.known.setdefault(one.session, []).append(one.message)

    def refuse(self, text: str, invalid: InvalidAction, cited: Cited | None = None) -> None:
        self.leave_out("" if isinstance(invalid, checks.UnwantedAction) else text, invalid.reason, cited)

    def check_not_declined(self, cited: Sequence[Cited], marks: Sequence[str] = ()) -> None:
        """Raise if the user has declined the action. One that cites messages is declined only for those messages."""
        if not self.inputs.declined.isdisjoint(_said_marks(cited) or marks):
            raise checks.DeclinedAction(_DECLINED)

    def add(
        self, text: str, why: Rationale, path: str, section: str | None = None, replaces: Sequence[Item] = ()
    ) -> None:
        if not why.cited:
            raise InvalidAction("A new entry must cite a message.")
        text = checks.checked_text(text, self.inputs.limits, self.scanner)
        path, section = self.place(path, section)
        line = metadata.join(text, _stamp(why.sources, why.day))
        self._reserve(path, len(line.encode()) + _SPARE_BYTES, is_new=True)
        old = _refs(replaces)
        step = Step(needs=old, add=line, to=path, section=section, remove=old, project=self.project_of(path))
        kind: Kind = "supersede" if replaces else "add"
        self.take(kind, why, step, taking(replaces), replaces, [(path, text)], lost=self._lost(replaces, [text]))

    def revise(self, item: Item, text: str, why: Rationale, following: Sequence[Item] = ()) -> None:
        """Reword an entry after the messages or the other entries that correct it. Its sources stay, beside theirs."""
        text, block = checks.checked_text(text, self.inputs.limits, self.scanner), item.entry.block
        sources = [*item.sources, *(source for other in following for source in other.sources), *why.sources]
        day = max(filter(None, (why.day, item.added, *(other.added for other in following))), default=None)
        pairs = _stamp(sources, day) + metadata.merge((), (), block.pairs)[0]
        step = Step(
            needs=_refs(following), keep=item.ref, lines=f"{block.marker}{metadata.join(text, pairs)}\n{block.details}"
        )
        self.take("revise", why, step, taking([item]), [item], [(item.path, text)], lost=self._lost([item], [text]))

    def merge(self, keep: Item, others: Sequence[Item], why: Rationale, text: str | None = None) -> None:
        """Merge entries into `keep`, which takes their sources, metadata and nested lines, and any new text."""
        items, block = [keep, *others], keep.entry.block
        if not others or len(set(_refs(items))) < len(items):
            raise InvalidAction("A merge needs two or more different entries.")
        lost = 0 if text is None else self._lost(items, [text])
        text = keep.text if text is None else checks.checked_text(text, self.inputs.limits, self.scanner)
        meta, details = metadata.merge((), (), block.pairs)[0], block.details
        for other in others:
            meta, clash = metadata.merge((), meta, other.entry.block.pairs)
            details = nested_lines.joined(details, other.entry.block.details, "")
            if clash:
                raise InvalidAction("Entries whose metadata differs are not merged.")
        day = max(filter(None, (why.day, *(item.added for item in items))), default=None)
        in_order = sorted(items, key=lambda item: item.taught)
        pairs = _stamp([*(source for item in in_order for source in item.sources), *why.sources], day) + meta
        lines = f"{block.marker}{metadata.join(text, pairs)}\n{details}"
        step = Step(needs=_refs(items), keep=keep.ref, lines=lines, remove=_refs(others), removal="absorbed")
        marks = [mark_of("merge", *sorted({item.entry.key for item in items})), *taking(items)]
        self.take("merge", why, step, marks, items, [(keep.path, text)], lost=lost)

    def add_sources(self, item: Item, why: Rationale) -> None:
        """Add the sessions that taught an entry again to its sources."""
        block, sources = item.entry.block, (*item.sources, *why.sources)
        lines = blocks.plain(block.with_sources(sources).raw)
        if set(sources) != set(item.sources) and lines != blocks.plain(block.raw):
            self.take("merge", why, Step(keep=item.ref, lines=lines), [], [item], [(item.path, item.text)])

    def remove(self, items: Sequence[Item], why: Rationale, *, for_: Sequence[Item] = (), forget: bool = False) -> None:
        """Remove entries, in favour of those in `for_`. With `forget`, no stale file can bring them back."""
        step = Step(needs=_refs(for_), remove=_refs(items), removal="forgotten" if forget else "dropped")
        if forget and why.by == "rules":
            lost = 0
        elif forget:
            # A model may call any removal the user's wish, so it is believed where the user named the entry.
            lost = sum(self._lost([item], [one.said.text for one in why.cited]) for item in items)
        else:
            lost = self._lost(items, [item.text for item in for_])
        after = [(item.path, item.text) for item in for_]
        self.take("supersede" if for_ else "prune", why, step, taking(items), items, after, lost=lost)

    def move(
        self, items: Sequence[Item], path: str, section: str | None, why: Rationale, lines: Sequence[Ref] = ()
    ) -> None:
        """Move entries to a note. `lines` names every block that moves, if that is more than the entries."""
        path, section = self.place(path, section)
        self._reserve(path, sum(len(item.entry.block.raw.encode()) for item in items if item.path != path))
        step = Step(move=tuple(lines) or _refs(items), to=path, section=section, project=self.project_of(path))
        marks = [mark_of("move", item.entry.key) for item in items] or [mark_of("move", *step.move[0])]
        self.take("move", why, step, marks, items, [(path, item.text) for item in items])

    def place(self, path: str, section: str | None) -> tuple[str, str | None]:
        return checks.checked_place(path, section, self._with_new or self.files, self.inputs.limits, self.scanner)

    def _reserve(self, path: str, size: int, *, is_new: bool = False) -> None:
        """Refuse what a note or the drive has no room for, since the drive would refuse the whole plan for it."""
        used = self._growth[path] + (len(self.files[path].data) if path in self.files else 0)
        lacks_room = size > self._drive_room or self._line_room < _LINES_OF_AN_ENTRY
        if (size and used + size > self.inputs.limits.file_bytes) or (is_new and lacks_room):
            raise InvalidAction(_FULL)
        self._growth[path] += size
        self._drive_room -= size if is_new else 0
        self._line_room -= _LINES_OF_AN_ENTRY if is_new else 0

    def take(
        self,
        kind: Kind,
        why: Rationale,
        step: Step,
        marks: list[str],
        before: Sequence[Item] = (),
        after: Sequence[tuple[str, str]] = (),
        *,
        lost: int = 0,
        unused: str | None = None,
    ) -> None:
        """Add an action to the plan, unless the user has declined it or it clashes with another of this round."""
        touched = {*step.remove, *step.move, *([step.keep] if step.keep else [])}
        self.check_not_declined(why.cited, marks)
        if touched & self._touched or touched & self._needed or not self._touched.isdisjoint(step.needs):
            raise InvalidAction("Another action of this dream has the same entry.")
        self.entries_named += len(before)
        self._touched |= touched
        self._needed.update(step.needs)
        if step.to and step.to not in self.files:
            self._with_new = self._with_new or dict(self.files)
            self._with_new[step.to] = File(b"")
        named = (*(ref.path for ref in touched), step.to, step.link, *(step.delete or ())[:1], *(step.rename or ()))
        action = Action(
            kind=kind,
            reason=self._reported(why.reason),
            cause=self._cause(why.reason),
            before=[item.shown() for item in before],
            paths=sorted(set(filter(None, named))),
            evidence=evidence_of(why.cited),
            by=why.by,
        )
        marks, step = [*_said_marks(why.cited), *marks], replace(step, said_at=why.said_at)
        self.planned.append(Planned(round=self._round, action=action, step=step, marks=marks, lost=lost, unused=unused))
        self._results.append([(path, blocks.key_of(text)) for path, text in after])
        self._written |= {blocks.key_of(metadata.text_of(step.add))} if step.add else set()

    def settle(self) -> bool:
        """End the round by applying its actions to `files`, and return whether it changed anything."""
        first = self._settled
        if first == len(self.planned):
            return False
        saved, skipped = apply_steps(self.files, [[planned.step for planned in self.planned[first:]]])
        if _size(saved.files) > self._most_bytes:
            return self._settle_removals(first)
        for number in reversed(skipped):
            # An addition that needs no other entry comes to nothing where its note has the same words.
            if (planned := self.planned[first + number]).action.kind == "add":
                self.already_has(planned.action.evidence)
            del self.planned[first + number], self._results[first + number]
        self.files, self._derived = saved.files, {}
        self._show_results(saved.touched, first)
        self._settled = len(self.planned)
        self._round += self._settled > first
        self._touched, self._needed, self._with_new, self._growth = set(), set(), {}, Counter()
        return self._settled > first

    def _settle_removals(self, first: int) -> bool:
        """End a round for which the drive has no room, since it would refuse the whole plan. Only removals stay."""
        self.leave_out("", _FULL)
        kept = [at for at in range(first, len(self.planned)) if self.planned[at].action.kind == "prune"]
        kept = kept if len(kept) < len(self.planned) - first else []
        self.planned[first:], self._results[first:] = (
            [self.planned[at] for at in kept],
            [self._results[at] for at in kept],
        )
        self._touched, self._needed, self._with_new, self._growth = set(), set(), {}, Counter()
        return self.settle()

    def why_hold(self) -> str | None:
        notes = filter(None, (note_at(self.inputs.files, path) for path in self.inputs.files))
        total = sum(block.kind is not blocks.Kind.LINK for note in notes for _, _, block in note.numbered())
        lost = sum(planned.lost for planned in self.planned)
        by_model = [planned for planned in self.planned if planned.action.by == "model"]
        judged = sum(planned.lost for planned in by_model)
        left = {item.entry.key for item in self.items()} | self._written if by_model else set()
        rewritten = len({key_in(entry.id) for planned in by_model for entry in planned.action.before} - left)
        return checks.why_hold(lost, judged, rewritten, max(total, lost))

    def _lost(self, items: Sequence[Item], instead: Sequence[str]) -> int:
        """Count the entries that go with nothing in their place. A text with no word in common is nothing.

        This only decides whether the plan waits for review, where a wrong count costs a delay.
        """
        said = content(" ".join(instead))
        old = [item for item in items if item.entry.key not in self._written]
        replaced = sum(not said.isdisjoint(content(item.text)) for item in old)
        return len(old) - min(replaced, _MAX_REPLACED)

    def _show_results(self, paths: set[str], first: int) -> None:
        """Set the `after` of every action, since the entries of earlier ones may stand on other lines now."""
        paths = paths | {path for result in self._results[first:] for path, _ in result}
        found = {(path, item.entry.key): item for path in paths for item in self.items(path)}
        for planned, result in zip(self.planned, self._results, strict=True):
            if result and all(name in found for name in result):
                planned.action.after = [found[name].shown() for name in result]


def mark_of(*parts: str) -> str:
    """Return a mark: a hash by which a later dream knows the same action. Stored journals hold these."""
    return ids.hashed(*parts, length=10)


def taking(items: Sequence[Item]) -> list[str]:
    """Return the marks of any action that takes these entries' words out of the drive."""
    return [mark_of("prune", item.entry.key) for item in items]


def _said_marks(cited: Sequence[Cited]) -> list[str]:
    return [mark_of("said", one.episode.session, str(one.said.number)) for one in cited]


def _refs(items: Sequence[Item]) -> tuple[Ref, ...]:
    return tuple(item.ref for item in items)


def _stamp(sources: Iterable[str], day: date | None) -> metadata.Pairs:
    return metadata.with_sources(((metadata.ADDED, day.isoformat()),) if day else (), tuple(sources))
