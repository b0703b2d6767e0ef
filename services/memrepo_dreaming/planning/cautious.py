"""The dream that needs no model. A dream with one does its own part before and after `take_in`."""

from collections.abc import Sequence

from memrepo_dreaming.planning import budget, consolidating, indexing, learning, pruning
from memrepo_dreaming.planning.findings import Finding, by_rules
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan
from memrepo_runtime.credentials import Finder

_MAX_PASSES = 6


def dream(material: Material, finder: Finder) -> Plan:
    plan = Plan(material, finder)
    take_in(plan, [finding for transcript in material.transcripts for finding in by_rules(transcript)])
    keep_house(plan)
    return plan


def take_in(plan: Plan, findings: Sequence[Finding]) -> None:
    plan.run(consolidating.settle_contradictions, pruning.prune_expired)
    learning.learn(plan, findings)
    plan.settle()
    plan.run(consolidating.settle_contradictions, consolidating.merge_same)


def keep_house(plan: Plan) -> None:
    plan.run(indexing.repair_links, pruning.prune_unused)
    # One job can make work for another, and none may be left for a second dream.
    for _ in range(_MAX_PASSES):
        if not plan.run(
            indexing.repair_links,
            indexing.drop_dead_links,
            indexing.link_orphans,
            consolidating.settle_contradictions,
            consolidating.merge_same,
            budget.keep_within_budget,
        ):
            break
