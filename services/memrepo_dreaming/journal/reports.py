"""What is stored of a dream beside its record in the journal, and how the two make the dream that callers see."""

from collections.abc import Container
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.dreams import Dream, DreamHead, LeftOut
from memrepo_contracts.drive import AppliedPlan
from memrepo_dreaming.journal.journal import DreamRecord
from memrepo_dreaming.plan import Planned


class Report(BaseModel):
    format: Literal[1] = 1
    sessions: list[str] = []
    planned: list[Planned] = []
    left_out: list[LeftOut] = []
    refused: list[str] = []
    contradictions: list[list[str]] = []  # the ids of entries to mark once the plan is saved
    expired: list[str] = []  # the sessions that expired while it was held, which unlike deleted ones still count
    # These have the numbers of messages, by session, and no text. So they are complete, and outlast an erasure.
    read: dict[str, tuple[int, int]] = {}  # the first that it read, and the first that it left unread
    known: dict[str, list[int]] = {}  # those that said what memory had already
    passed: dict[str, list[int]] = {}  # those of which something was left out

    def marks(self, only: Container[int] | None = None) -> list[str]:
        """Return the marks of all actions, or of those at `only` these positions."""
        return [mark for at, planned in enumerate(self.planned) if only is None or at in only for mark in planned.marks]


class Outcome(AppliedPlan):
    format: Literal[1] = 1
    discarded: list[int] = Field(default_factory=list)  # those of `skipped` that an approval left out


def shown(record: DreamRecord, report: Report, outcome: Outcome | None) -> Dream:
    skipped, discarded = (set(outcome.skipped), set(outcome.discarded)) if outcome else (set(), set())
    actions = {at: planned.action for at, planned in enumerate(report.planned) if not planned.withdrawn}
    for at, action in actions.items():
        action.number, action.needs = at, [other for other in action.needs if other in actions]
        action.renames = report.planned[at].step.rename
    return Dream(
        **{name: getattr(record, name) for name in DreamHead.model_fields},
        sessions=report.sessions,
        actions=[action for at, action in actions.items() if at not in skipped],
        skipped=[action for at, action in actions.items() if at in skipped and at not in discarded],
        discarded=[action for at, action in actions.items() if at in discarded],
        left_out=report.left_out,
        refused=report.refused,
        card=outcome.card if outcome and outcome.card.changed else None,
    )
