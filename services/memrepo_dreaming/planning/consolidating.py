"""Settles plain contradictions, and merges entries that say the same."""

from collections.abc import Hashable
from contextlib import suppress

from memrepo_dreaming.meaning.contradiction import announces_change, replaces
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.lookup import Lookup
from memrepo_dreaming.planning.plan import Plan, Why
from memrepo_dreaming.planning.recency import Span
from memrepo_notes.files import MEMORY


def settle_contradictions(plan: Plan) -> None:
    """Before merging, which would blur when each of two entries that say the same was taught."""
    items = sorted((item for item in plan.items() if not item.is_step), key=lambda item: item.taught, reverse=True)
    lookup = Lookup[Item]()
    keys = [
        [(where, matter) for where in {item.place, item.scope} for matter in plan.matters(item.text)] for item in items
    ]
    for item, own in zip(items, keys, strict=True):
        lookup.add(own, item)
    for old, own in zip(items, keys, strict=True):
        for new in () if old.entry.block.details else lookup.sharing(own):
            if new is not old and plan.is_free(new) and prevails(plan, new.text, new.taught, old.text, old.taught):
                with suppress(Unfit):
                    plan.supersede(old, new, Why("A later entry says otherwise."))
                break


def prevails(plan: Plan, text: str, taught: Span, other: str, other_taught: Span) -> bool:
    """It plainly replaces the other, and either the times or its own words say that it is the later."""
    if taught.is_after(other_taught):
        return replaces(text, other, plan.read)
    return not other_taught.is_after(taught) and announces_change(text, other, plan.read)


def merge_same(plan: Plan) -> None:
    groups: dict[Hashable, list[Item]] = {}
    for item in plan.items():
        if not item.is_step:
            groups.setdefault(plan.gist(item.text), []).append(item)
    for group in (group for group in groups.values() if len(group) > 1):
        # What is said of no subject in particular holds everywhere, so no note on a topic needs it again.
        is_global = any(not item.scope for item in group)
        by_scope: dict[frozenset[str], list[Item]] = {}
        for item in group:
            by_scope.setdefault(frozenset() if is_global and not item.stands_apart else item.scope, []).append(item)
        for same in (same for same in by_scope.values() if len(same) > 1):
            keep = max(same, key=lambda item: (not item.scope, item.path == MEMORY, item.taught))
            # One that every session loads stays where it is.
            others = [item for item in same if item is not keep and (item.path != MEMORY or keep.path == MEMORY)]
            with suppress(Unfit):
                plan.merge(keep, others, Why("These entries say the same."))
