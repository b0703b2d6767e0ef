"""Drops what has passed its date, and notes that nobody uses."""

from contextlib import suppress

from memrepo_dreaming.meaning.lifetime import is_preference, why_over
from memrepo_dreaming.planning import checks
from memrepo_dreaming.planning.checks import Unfit
from memrepo_dreaming.planning.indexing import index_of, reachable
from memrepo_dreaming.planning.items import Item
from memrepo_dreaming.planning.plan import Plan, Why, mark_of
from memrepo_dreaming.planning.staleness import unused_notes
from memrepo_notes.blocks import Kind
from memrepo_notes.files import MEMORY, note_at
from memrepo_notes.steps import Ref, Step

_SETTLING_SECONDS = 20 * 3_600


def prune_expired(plan: Plan) -> None:
    material = plan.material
    for path in sorted(material.files.keys() - {MEMORY}):
        # What a dream has just moved out of MEMORY.md was safe there, and is not pruned in the same breath.
        last = material.last_commits.get(path)
        if last and last.actor == "dream" and material.now - last.at < _SETTLING_SECONDS:
            continue
        for item in plan.items(path):
            if not item.entry.block.details and (reason := why_over(item.text, item.added, material.today)):
                with suppress(Unfit):
                    plan.prune([item], Why(reason))


def prune_unused(plan: Plan) -> None:
    material = plan.material
    unused = unused_notes(material) & plan.files.keys()
    if not unused:
        return
    # A note that a note in use refers to is part of that one. Only an index may name it and not keep it.
    unused -= reachable(plan.files, plan.files.keys() - unused, by_index=False)
    why = Why(
        f"No session has read, found or changed this note in {material.stale_days:g} days "
        f"and {material.stale_sessions} sessions."
    )
    listed: dict[str, list[Ref]] = {}
    for ref, block, targets in index_of(plan.files, MEMORY):
        if len(targets) == 1 and not block.details:
            listed.setdefault(targets.pop(), []).append(ref)
    for path in sorted(unused):
        note, items = note_at(plan.files, path), plan.items(path)
        if note is None or checks.holds_preferences(plan.files, path):
            continue
        doomed = [item for item in items if _may_go(plan, item)]
        rest = [block.raw for _, _, block in note.numbered() if block.kind is not Kind.ENTRY]
        titles = [section.opening for section in note.sections]
        with suppress(Unfit):
            if len(doomed) == len(items) and not any(map(_is_kept, (*rest, *titles, note.front, note.tail))):
                step = Step(delete=(path, plan.files[path].id.hex()), remove=tuple(listed.get(path, ())))
                marks = [mark_of("prune", path), *(mark_of("prune", item.entry.key) for item in items)]
                plan.take("prune", why, step, marks, items, lost=len(items) + len(rest), unused=path)
            elif doomed := [item for item in doomed if not item.is_step]:
                plan.prune(doomed, why, unused=path)


def _may_go(plan: Plan, item: Item) -> bool:
    try:
        checks.check_prunable(item, plan.files)
    except Unfit:
        return False
    return True


def _is_kept(lines: str) -> bool:
    return any(map(is_preference, lines.splitlines()))
