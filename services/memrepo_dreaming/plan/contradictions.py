"""Finds the contradictions that a plan leaves standing, for the drive to mark. No note changes."""

from collections.abc import Hashable, Iterator

from memrepo_dreaming import rules
from memrepo_dreaming.plan.items import Item
from memrepo_dreaming.plan.plan import Plan
from memrepo_notes.projects import is_archived

_MAX_GROUPS = 500


def left_standing(plan: Plan) -> list[list[str]]:
    """Return the ids of each group of entries that cannot all be true, as they are once the plan is saved."""
    groups = [*_flagged(plan), *_plain(plan)]
    return [[item.entry.id for item in group] for group in groups if len(group) > 1][:_MAX_GROUPS]


def _flagged(plan: Plan) -> Iterator[list[Item]]:
    """Yield those that the model found. An entry may have moved since, and one that was changed is left out."""
    by_key: dict[str, list[Item]] = {}
    for item in plan.items() if plan.flagged else ():
        by_key.setdefault(item.entry.key, []).append(item)
    for group in plan.flagged:
        now = []
        for old in group:
            twins = by_key.get(old.entry.key, [])
            moved = [item for item in twins if plan.project_of(item.path) == plan.project_of(old.path)]
            now += [item for item in twins if item.entry.id == old.entry.id] or (moved if len(moved) == 1 else [])
        yield now


def _plain(plan: Plan) -> Iterator[list[Item]]:
    """Yield those that the rules find. Another subject, nested lines or metadata may make both entries true."""
    by_subject: dict[Hashable, list[Item]] = {}
    for item in plan.items():
        if not (item.is_step or item.entry.block.details or is_archived(item.path)):
            meta = frozenset(item.entry.stamp()[2].items())
            by_subject.setdefault((item.subject, meta), []).append(item)
    for items in by_subject.values():
        for group in rules.find_contradictions([item.text for item in items]):
            if len({plan.project_of(items[at].path) for at in group}) == 1:
                yield [items[at] for at in group]
