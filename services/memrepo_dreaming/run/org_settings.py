"""What an organization's settings mean for a dream: whether it runs, with which model, and when it waits for review."""

from typing import TYPE_CHECKING, NamedTuple

from memrepo_contracts.orgs import Dreaming, ModelWithheld
from memrepo_contracts.policy import Decide, Permit
from memrepo_contracts.problems import Problem
from memrepo_dreaming.llm import least_tokens
from memrepo_dreaming.plan import Plan
from memrepo_dreaming.provider.catalog import ModelCatalog
from memrepo_dreaming.rules import Reason
from memrepo_dreaming.run.allowance import TokenShare
from memrepo_dreaming.run.inputs import DREAM
from memrepo_runtime.bus import Bus

if TYPE_CHECKING:
    from memrepo_dreaming.provider.client import ModelClient

_TOO_FEW = "The organization's monthly allowance has too few tokens left for a question to the model"
_CERTAIN = "so this dream did only what is certain. A model reads the same sessions once"
WITHOUT_MODEL: dict[ModelWithheld, str] = {
    "allowance": Reason(f"{_TOO_FEW}, {_CERTAIN} there are enough.", "allowance"),
    "unknown_model": Reason(
        f"The organization's model is no longer configured, {_CERTAIN} the organization has one again.", "unknown_model"
    ),
}
CUT_SHORT = Reason(f"{_TOO_FEW}. The next dream does what is certain with the rest.", "allowance_ran_out")


class ModelChoice(NamedTuple):
    client: "ModelClient | None" = None
    tokens: int = 0
    withheld: ModelWithheld | None = None


async def permit_to_dream(bus: Bus, drive: str) -> Permit:
    """Return a permit with the organization's settings. Raise if memory is off, or if they cannot be read."""
    return await bus.ask(Decide(actor=DREAM, drive=drive, action="write", with_dreaming=True))


def dreaming_of(permit: Permit) -> Dreaming:
    if permit.dreaming is None:
        raise Problem("unavailable", "The policy service gave no settings for the organization. Finish its upgrade.")
    return permit.dreaming


def check_on(dreaming: Dreaming) -> Dreaming:
    if dreaming.mode == "off":
        detail = "Dreaming is off for this organization. Its admin can turn it on, and what was said is dreamed then."
        raise Problem("dreaming_off", detail)
    return dreaming


def check_not_lowered(began_with: Dreaming, now: Dreaming) -> None:
    """Raise if the allowance is below the one from which a running dream took its tokens."""
    old, new = began_with.monthly_tokens, now.monthly_tokens
    if new is not None and (old is None or new < old):
        detail = "The organization's allowance of tokens was lowered meanwhile. The next dream reads the same sessions."
        raise Problem("mismatch", detail)


async def choose_model(dreaming: Dreaming, models: ModelCatalog, share: TokenShare) -> ModelChoice:
    client = models.find(dreaming.model)
    if client is None:
        return ModelChoice(withheld="unknown_model" if dreaming.model else None)
    tokens = await share.take(client.max_tokens, least_tokens(dreaming.guidance))
    return ModelChoice(client, tokens) if tokens else ModelChoice(withheld="allowance")


def why_review(dreaming: Dreaming, plan: Plan) -> str | None:
    """Return why the organization has a plan that changes something wait for review, if it does."""
    if dreaming.guidance and any(one.action.kind == "add" and one.action.by == "rules" for one in plan.planned):
        return Reason(
            "No model has checked this against the organization's guidance on what to keep. Approve it only if the "
            "guidance allows it.",
            "unchecked_guidance",
        )
    return Reason("The organization has every dream reviewed.", "review_mode") if dreaming.mode == "review" else None
