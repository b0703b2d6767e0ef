"""Obeys "don't remember this conversation", for all of the session and with or without a model."""

from collections.abc import Sequence
from contextlib import suppress

from memrepo_dreaming import rules
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.episodes import Cited, Episode
from memrepo_dreaming.plan.items import Item
from memrepo_dreaming.plan.plan import By, Plan, Rationale
from memrepo_dreaming.rules import Reason

OFF_THE_RECORD = Reason("The user asked for this conversation not to be remembered.", "off_the_record")


def on_the_record(plan: Plan, episodes: Sequence[Episode]) -> list[Episode]:
    """Return the episodes that may be learned from."""
    for episode in episodes:
        for said in episode.messages:
            if said.role == "user" and rules.is_off_the_record(said.text):
                opt_out(plan, Cited(episode, said))
    return [episode for episode in episodes if episode.session not in plan.off_the_record]


def learned_from(plan: Plan, request: Cited) -> list[Item]:
    """Return the entries that earlier dreams learned from the request's session alone."""
    source = request.episode.source
    return [
        item for item in plan.items() if item.sources == (source,) and request.said.number and plan.is_dreamed(item)
    ]


def opt_out(plan: Plan, request: Cited, by: By = "rules", *, unlearn: bool = True) -> None:
    """Keep the request's session out of all dreams. With `unlearn`, also remove what they learned from it alone."""
    session = request.episode.session
    # The session may be off the record already, by a dream whose plan was never saved.
    if session in plan.opted_out:
        return
    plan.opted_out.add(session)
    plan.off_the_record.add(session)
    plan.leave_out("", OFF_THE_RECORD, request)
    if unlearn and (learned := learned_from(plan, request)):
        with suppress(InvalidAction):
            plan.remove(learned, Rationale(OFF_THE_RECORD, by, [request]), forget=True)
        plan.settle()
