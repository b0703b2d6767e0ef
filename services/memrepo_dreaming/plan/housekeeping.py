"""The jobs that are certain without a model. Every dream does them, and leaves work only past `MAX_ENTRIES`."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from typing import TypeVar

from memrepo_dreaming import rules
from memrepo_dreaming.plan import archive, budget, index
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.items import Item
from memrepo_dreaming.plan.plan import Plan, Rationale
from memrepo_dreaming.rules import Reason
from memrepo_notes.projects import is_archived

T = TypeVar("T")

_MAX_PASSES = 6
# A plan is held, stored and reviewed whole. Once it names this many entries, twins and expired ones wait for the next.
MAX_ENTRIES = 20_000


def keep_house(plan: Plan) -> None:
    plan.run(index.repair_links)
    archive.restore_used(plan)
    archive.archive_unused(plan)
    jobs = (remove_expired, merge_twins, index.drop_dead_links, index.link_orphans, budget.keep_within_budget)
    for _ in range(_MAX_PASSES):
        if not plan.run(*jobs):
            break


def remove_expired(plan: Plan) -> None:
    for item in _while_there_is_room(plan, _in_use(plan)):
        if not item.entry.block.details and rules.has_expired(item.text, item.added, plan.inputs.today):
            with suppress(InvalidAction):
                plan.remove([item], Rationale(Reason("Its own date has passed.", "expired")))


def merge_twins(plan: Plan) -> None:
    """Only within one list, since the same words under another heading or in another note may be another fact."""
    for twins in _while_there_is_room(plan, (group for path in sorted(plan.files) for group in _twins_in(plan, path))):
        keep = max(twins, key=lambda item: item.taught)
        with suppress(InvalidAction):
            plan.merge(
                keep,
                [item for item in twins if item is not keep],
                Rationale(Reason("These entries have the same words.", "same_words")),
            )


def _while_there_is_room(plan: Plan, work: Iterable[T]) -> Iterator[T]:
    return takewhile(lambda _: plan.entries_named < MAX_ENTRIES, work)


def _twins_in(plan: Plan, path: str) -> list[list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in _in_use(plan, path):
        groups.setdefault((item.list_at, rules.same_words(item.text)), []).append(item)
    return [group for group in groups.values() if len(group) > 1]


def _in_use(plan: Plan, path: str | None = None) -> list[Item]:
    return [item for item in plan.items(path) if not item.is_step and not is_archived(item.path)]
