"""Plans the changes to entries that a model proposes, where code can see that they lose nothing they should not.

The model is taken to be subverted. An entry that it does not name is never touched.
"""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from memrepo_dreaming.lessons.patterns import pattern
from memrepo_dreaming.meaning.contradiction import announces_change, replaces
from memrepo_dreaming.meaning.lifetime import is_preference, why_over
from memrepo_dreaming.model import places
from memrepo_dreaming.model.grounding import beyond, check_grounded, differ_in_a_value, lacking, particulars, substance
from memrepo_dreaming.model.negation import denies, flips
from memrepo_dreaming.model.questions import MAX_CHANGES, Change, Changes
from memrepo_dreaming.planning import checks
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.items import GROUPS, Item
from memrepo_dreaming.planning.plan import Plan, Why
from memrepo_dreaming.planning.staleness import unused_notes
from memrepo_notes.files import MEMORY
from memrepo_notes.stems import content
from memrepo_notes.words import words

_MAX_MERGED = 8
_FRESH_SECONDS = 7 * 86_400
_ANNOUNCES = pattern(
    r"\b(?:no longer|any ?more|now|(?:moved|switched|migrated|changed|upgraded|renamed) (?:\w+ ){0,3}(?:from|to)"
    r"|replaced|took over|nicht mehr|jetzt|inzwischen|gewechselt|umgestiegen|désormais|maintenant|ya no|ahora|agora"
    r"|теперь|больше не)\b",
    "不再|改用|现在",
)
_PASSING = pattern(
    r"\b(?:currently|right now|for now|at the moment|today|tomorrow|tonight|this (?:week|sprint|session|morning)"
    r"|next (?:week|steps?)|temporar\w+|wip|todo|in progress|pending|waiting|blocked|working on|halfway"
    r"|still (?:need|to)|left off|gerade|derzeit|vorerst|heute|actuellement|aujourd'hui"
    r"|actualmente|hoy|сейчас|сегодня)\b",
    r"(?:\bPR|pull request|ticket|issue) #?\d|正在|暂时|今天",
)


@dataclass
class Proposals:
    plan: Plan
    found_out: Collection[str] = ()  # the texts that this dream has from the agent, not from the user

    def take(self, batch: Mapping[str, Item], answer: Changes) -> None:
        if len(answer.changes) > MAX_CHANGES:
            self.plan.refused.append("The model proposed more changes at once than it may. The rest was left out.")
        for change in answer.changes[:MAX_CHANGES]:
            try:
                self._take(batch, change)
            except Unfit as unfit:
                self.plan.refused.append(str(unfit))

    def _take(self, batch: Mapping[str, Item], change: Change) -> None:
        named = [*change.entries, *([change.by or ""] if change.kind == "supersede" else [])]
        if not change.entries or not batch.keys() >= set(named):
            raise Unfit("A change named an entry that the model was not shown.")
        items = [batch[name] for name in dict.fromkeys(change.entries)]
        why = Why(change.reason.strip() or "The model gave no reason.", "model")
        match change.kind:
            case "merge":
                self._merge(items, " ".join((change.text or "").split()) or items[0].text, why)
            case "supersede":
                new = batch[named[-1]]
                replaced = [item for item in items if item is not new] or items
                for old in replaced:
                    self._check_replaced(old, new)
                for old in replaced:
                    self.plan.supersede(old, new, why)
            case "prune":
                self._prune(items, why)
            case "move":
                self._move(items, change.note or items[0].path, change.section, why)

    def _merge(self, items: Sequence[Item], text: str, why: Why) -> None:
        if not 1 < len(items) <= _MAX_MERGED:
            raise Unfit(f"A merge needs from 2 to {_MAX_MERGED} entries.")
        for one, other in combinations(items, 2):
            _check_mergeable(one, other)
        check_grounded(text, [item.text for item in items])
        for item in items:
            terms = substance(item.text)
            if lacking(item.text, text) or len(beyond(item.text, text)) > max(len(terms) - 1, 0) // 3:
                raise Unfit("A merged text dropped a name, a number or much of an entry.")
            # Or the next change could prune it.
            if is_preference(item.text) and not is_preference(text):
                raise Unfit("A merged text no longer stated a preference.")
        if denies(text) != any(denies(item.text) for item in items):
            raise Unfit("A text dropped or added a negation.")
        keep = max(items, key=lambda item: (item.path == MEMORY, item.text == text, item.taught))
        self.plan.merge(keep, [item for item in items if item is not keep], why, None if text == keep.text else text)

    def _check_replaced(self, old: Item, new: Item) -> None:
        if not _in_one_scope(old, new):
            raise Unfit("Entries in different scopes do not replace each other.")
        announced = _ANNOUNCES.search(new.text) and not _ANNOUNCES.search(old.text)
        if not (new.taught.is_after(old.taught) or announced or announces_change(new.text, old.text)):
            raise Unfit("Nothing showed that the entry which was to stay is the later.")
        if not (replaces(new.text, old.text) or _on_one_matter(old.text, new.text)):
            raise Unfit("An entry is never replaced by one on another matter.")
        if old.entry.block.details:
            raise Unfit("An entry with nested lines says more than its replacement.")
        if new.text in self.found_out and is_preference(old.text):
            raise Unfit("What the agent found out does not replace a preference.")

    def _prune(self, items: Sequence[Item], why: Why) -> None:
        material = self.plan.material
        for item in items:
            checks.check_prunable(item, self.plan.files)
            if item.entry.block.details:
                raise Unfit("An entry with nested lines is not pruned on a model's word.")
            if why_over(item.text, item.added, material.today):
                continue
            last = material.last_commits.get(item.path)
            if material.now - min(item.taught.latest[0], last.at if last else material.now) < _FRESH_SECONDS:
                raise Unfit("A fresh entry is not pruned.")
            if not _PASSING.search(item.text) and item.path not in self._unused:
                raise Unfit("Nothing showed that an entry was short-lived, or that its note is unused.")
        unused = {item.path for item in items} & self._unused
        self.plan.prune(items, why, unused=min(unused, default=None))

    def _move(self, items: Sequence[Item], path: str, section: str | None, why: Why) -> None:
        plan = self.plan
        path, section = places.checked(plan, path, section)
        items = [item for item in items if item.path != path or (section and item.entry.section != section)]
        room = plan.material.limits.context_bytes - len(plan.files[MEMORY].data)
        titles = frozenset(words(f"{path} {section or ''}"))
        if path == MEMORY and sum(len(item.entry.block.raw.encode()) for item in items if item.path != MEMORY) > room:
            raise Unfit(f"{MEMORY} has no room for more.")
        for item in items:
            is_rule = is_preference(item.text)
            if is_rule and item.path == MEMORY != path and room >= 0:
                raise Unfit(f"A preference stays in {MEMORY} while there is room.")
            there = item._replace(titles=titles if is_rule else titles - GROUPS)
            if not item.scope <= titles or (there.stands_apart and not item.stands_apart):
                raise Unfit("An entry would mean something else in its new place.")
            if "](" in item.entry.block.raw and posixpath.dirname(path) != posixpath.dirname(item.path):
                raise Unfit("An entry's links would not hold in another folder.")
        if items:
            plan.move(items, path, section, why)

    @cached_property
    def _unused(self) -> set[str]:
        return unused_notes(self.plan.material)


def _in_one_scope(one: Item, other: Item) -> bool:
    return one.place == other.place or one.scope == other.scope


def _check_mergeable(one: Item, other: Item) -> None:
    if not _in_one_scope(one, other):
        raise Unfit("Entries in different scopes are not merged.")
    if replaces(one.text, other.text) or replaces(other.text, one.text) or flips(one.text, other.text):
        raise Unfit("Entries that contradict each other are not merged.")
    if differ_in_a_value(one.text, other.text):
        raise Unfit("Entries that differ in a name or a number are not merged.")
    if content(one.text).isdisjoint(content(other.text)):
        raise Unfit("Entries on different matters are not merged.")


def _on_one_matter(old: str, new: str) -> bool:
    """A shared name is not enough: "Kim leads billing", "Kim runs the CI"."""
    terms = substance(old)
    shared = terms & substance(new)
    names = content(" ".join(particulars(old)))
    if _ANNOUNCES.search(new) or flips(old, new):
        return bool(shared) and 2 * len(shared) >= len(terms)
    if not shared - names or 2 * len(shared) < len(terms):
        return False
    # Without a word of change, only a new name or number in the old one's place tells that both cannot be true.
    return terms - shared <= names
