"""A dream's plan, the checks on every action, and the jobs that need no model. It does no I/O."""

from memrepo_dreaming.plan.checks import InvalidAction, UnwantedAction
from memrepo_dreaming.plan.episodes import Cited, Episode, episodes_of
from memrepo_dreaming.plan.exclusions import Exclusions
from memrepo_dreaming.plan.inputs import DreamInputs
from memrepo_dreaming.plan.items import Item
from memrepo_dreaming.plan.off_the_record import OFF_THE_RECORD, learned_from, on_the_record, opt_out
from memrepo_dreaming.plan.plan import Plan, Planned, Rationale, mark_of, taking

__all__ = [
    "OFF_THE_RECORD",
    "Cited",
    "DreamInputs",
    "Episode",
    "Exclusions",
    "InvalidAction",
    "Item",
    "Plan",
    "Planned",
    "Rationale",
    "UnwantedAction",
    "checks",
    "contradictions",
    "episodes_of",
    "explicit_lessons",
    "housekeeping",
    "learned_from",
    "mark_of",
    "notes",
    "on_the_record",
    "opt_out",
    "taking",
]
