"""One batch, from the question to the plan: propose, check, verify, and repair once."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from memrepo_dreaming import rules
from memrepo_dreaming.llm import evidence, prompts
from memrepo_dreaming.llm.answers import ActionKind, Omission, Proposal, Proposals
from memrepo_dreaming.llm.apply import enact
from memrepo_dreaming.llm.check import Checked, check, cite
from memrepo_dreaming.llm.verify import RULED_OUT, Ask, Rejected, verify
from memrepo_dreaming.llm.view import PromptView
from memrepo_dreaming.plan import Cited, Exclusions, InvalidAction, UnwantedAction, learned_from, opt_out
from memrepo_dreaming.provider.errors import ModelError
from memrepo_dreaming.rules import Reason

Refusal = tuple[Proposal, InvalidAction]

_MAX_ACTIONS = 300
_OMITTED: dict[Omission, str] = {
    "one_off": Reason("It was meant for that task only.", "one_off"),
    "taken_back": Reason("The user took it back.", "taken_back"),
    "not_the_users": Reason("It did not come from the user.", "not_the_users"),
    "private": Reason("It is private, and the user did not ask for it to be kept.", "private"),
    "unclear": Reason("It was not clear enough to keep.", "unclear"),
}
# These actions have no text of their own, so the report shows what they are about, and says what was not done to it.
_NOT_DONE: dict[ActionKind, tuple[str, str]] = {
    "remove": ("removal", "It was not removed."),
    "forget": ("removal", "It was not removed."),
    "move": ("move", "It was not moved."),
    "merge_note": ("move", "It was not moved."),
    "flag": ("flag", "They were not marked as a contradiction."),
}


async def review(view: PromptView, exclusions: Exclusions, ask: Ask) -> None:
    """Raises a `ModelError`, with no action planned, if the proposals or their verdicts cannot be had."""
    answer: Proposals = await ask("propose", prompts.PROPOSE, view.prompt(), Proposals)
    await _obey_opt_outs(answer, view, ask)
    accepted, refused = await judge(answer.actions, view, exclusions, ask)
    if repairable := [one for one in refused if not isinstance(one[1], UnwantedAction)]:
        # What has been accepted does not depend on the repair.
        with suppress(ModelError):
            second: Proposals = await ask("repair", prompts.PROPOSE, _repair(view, accepted, repairable), Proposals)
            new = [one for one in second.actions if one not in answer.actions]
            repaired, again = await judge(new, view, exclusions, ask)
            accepted += repaired
            refused = [one for one in refused if not any(_is_redone(one[0], other) for other in new)] + again
    refused += [
        (action.proposal, invalid) for action, invalid in await asyncio.to_thread(list, enact(view.plan, accepted))
    ]
    _report(view, exclusions, answer, refused)


async def judge(
    proposals: Sequence[Proposal], view: PromptView, exclusions: Exclusions, ask: Ask
) -> tuple[list[Checked], list[Refusal]]:
    """Return the proposals that pass both the checks and the verifier, and the others with their faults."""
    checked: list[Checked] = []
    refused: list[Refusal] = []
    for proposal in proposals[:_MAX_ACTIONS]:
        try:
            checked.append(await asyncio.to_thread(check, proposal, view, exclusions))
        except InvalidAction as invalid:
            refused.append((proposal, invalid))
    verdicts = list(zip(checked, await verify(checked, view, ask), strict=True))
    refused += [(action.proposal, invalid) for action, invalid in verdicts if invalid]
    view.plan.refused += [str(invalid) for _, invalid in refused]
    return [action for action, invalid in verdicts if invalid is None], refused


async def _obey_opt_outs(answer: Proposals, view: PromptView, ask: Ask) -> None:
    """Take the proposer's word for learning nothing more from a session. Removing entries needs the verifier's too."""
    requests: dict[str, Checked] = {}
    for citation in answer.off_the_record:
        with suppress(InvalidAction):
            cited = cite(citation, view)
            if cited.said.role == "user" and evidence.holds(evidence.own_text(cited), citation.quote):
                forget = Proposal(kind="forget", evidence=[citation], reason="")
                removal = Checked(forget, "", None, None, learned_from(view.plan, cited), [], [cited])
                requests.setdefault(cited.episode.session, removal)
    removals = [one for one in requests.values() if one.items]
    verdicts = await verify(removals, view, ask)
    confirmed = [one for one, invalid in zip(removals, verdicts, strict=True) if invalid is None]
    for one in requests.values():
        opt_out(view.plan, one.cited[0], "model", unlearn=one in confirmed)


def _repair(view: PromptView, accepted: list[Checked], refused: list[Refusal]) -> str:
    def written(proposal: Proposal) -> str:
        return proposal.model_dump_json(exclude_defaults=True, exclude={"reason"})

    done = "".join(f"{written(action.proposal)}\n" for action in accepted)
    undone = "".join(f"{written(proposal)}\n  Refused: {_why(invalid)}\n" for proposal, invalid in refused)
    return f"{view.prompt()}\n<accepted>\n{done}</accepted>\n<refused>\n{undone}</refused>\n\n{prompts.REPAIR}"


def _is_redone(old: Proposal, new: Proposal) -> bool:
    def subjects(one: Proposal) -> set[str | None]:
        return {*one.entries, *(citation.message for citation in one.evidence)} or {one.from_note or one.note}

    return not subjects(old).isdisjoint(subjects(new))


def _why(invalid: InvalidAction) -> Reason:
    if isinstance(invalid, Rejected):
        return Reason(f"{invalid} {invalid.finding}", invalid.reason.cause.code, finding=invalid.finding)
    return invalid.reason


def _report(view: PromptView, exclusions: Exclusions, answer: Proposals, refused: list[Refusal]) -> None:
    plan = view.plan
    has_private = any(part.episode.session in plan.off_the_record for part in view.parts)

    def may_quote(text: str, cited: Cited | None) -> bool:
        allowed = exclusions.allows(text, cited) if cited else not (has_private or exclusions.is_banned(text))
        return allowed and not rules.is_sensitive(text)

    for one in answer.left_out:
        cited = view.messages.get(one.message.strip())
        if cited and one.why == "known":
            plan.already_has([cited.evidence])
        elif cited and cited.episode.session not in plan.off_the_record:
            is_quotable = one.why != "private" and may_quote(one.text, cited)
            why = RULED_OUT if one.why == "private" and plan.inputs.guidance else _OMITTED[one.why]
            plan.leave_out(one.text if is_quotable else "", why, cited)
    for proposal, invalid in refused:
        cited = next(filter(None, (view.messages.get(one.message.strip()) for one in proposal.evidence)), None)
        entries = (view.entries[label].text for label in proposal.entries if label in view.entries)
        text, why = proposal.text or "", _why(invalid)
        if proposal.kind in _NOT_DONE:
            text, (not_done, sentence) = "; ".join(entries) or proposal.from_note or "", _NOT_DONE[proposal.kind]
            why = Reason(f"{sentence} {why}", why.cause.code, **why.cause.values, not_done=not_done)
        is_quotable = not isinstance(invalid, UnwantedAction) and may_quote(text, cited)
        if cited is None or cited.episode.session not in plan.off_the_record:
            plan.leave_out(text if is_quotable else "", why if is_quotable else invalid.reason, cited)
