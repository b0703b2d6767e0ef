"""Obeys "don't remember this conversation", for all of the session and with or without a model."""

from collections.abc import Sequence
from contextlib import suppress

from memrepo_dreaming import rules
from memrepo_dreaming.plan.checks import InvalidAction
from memrepo_dreaming.plan.episodes import Cited, Episode
from memrepo_dreaming.plan.plan import By, Plan, Rationale

_REASON = "The user asked for this conversation not to be remembered."


def on_the_record(plan: Plan, episodes: Sequence[Episode]) -> list[Episode]:
    """Return the episodes that may be learned from."""
    for episode in episodes:
        for said in episode.messages:
            if said.role == "user" and rules.is_off_the_record(said.text):
                opt_out(plan, Cited(episode, said))
    return [episode for episode in episodes if episode.session not in plan.off_the_record]


def opt_out(plan: Plan, request: Cited, by: By = "rules") -> None:
    """Keep the request's session out of all dreams, and remove what dreams have learned from it alone."""
    episode = request.episode
    # The session may be off the record already, by a dream whose plan was never saved.
    if episode.session in plan.opted_out:
        return
    plan.opted_out.add(episode.session)
    plan.off_the_record.add(episode.session)
    plan.leave_out("", _REASON, request)
    learned = [
        item
        for item in plan.items()
        if item.sources == (episode.source,) and request.said.number and plan.is_dreamed(item)
    ]
    if learned:
        with suppress(InvalidAction):
            plan.remove(learned, Rationale(_REASON, by, [request]), forget=True)
        plan.settle()
