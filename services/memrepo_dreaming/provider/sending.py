"""Sends a question's requests. Each is counted before it is sent, has a span, and is repeated only if that can help."""

import asyncio
import json
import random
from collections import Counter
from dataclasses import dataclass

from opentelemetry.trace import SpanKind, StatusCode
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from memrepo_dreaming.provider.budget import Budget
from memrepo_dreaming.provider.connecting import COMPATIBLE
from memrepo_dreaming.provider.errors import Overflow, Unanswered, Unavailable
from memrepo_dreaming.provider.failures import REFUSED, CallFailure, failure_of
from memrepo_dreaming.provider.tokens import estimate_tokens, fewest_tokens
from memrepo_runtime.telemetry import Telemetry

SELF_HOSTED = (COMPATIBLE, "ollama")

_TRIES = {"busy": 5, "down": 3}
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60
# Half of Ollama's smallest window. A lower count comes from a server that does not count.
_SHORTEST_CUT = 1_000


class RequestRejected(Exception):
    """The request may succeed in another output mode."""


@dataclass
class CallLimits:
    """The tokens of one request, and whether this dream has found that the server wants the cap's newer name."""

    context: int
    answer: int
    least_answer: int
    needs_max_completion_tokens: bool = False


class Sender(WrapperModel):
    """The model as an agent sees it, for one question in one output mode. A mode `on_trial` is given up early."""

    def __init__(
        self, model: Model, limits: CallLimits, budget: Budget, telemetry: Telemetry, text: str, *, on_trial: bool
    ) -> None:
        super().__init__(model)
        self._limits, self._budget, self._telemetry = limits, budget, telemetry
        self._text, self._on_trial = text, on_trial
        self._most = limits.answer

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        asked, limits, failures = model_request_parameters, self._limits, Counter[str]()
        schema = (
            asked.output_object.json_schema if asked.output_object else asked.output_tools[0].parameters_json_schema
        )
        answered = "".join(_visible(message) for message in messages if isinstance(message, ModelResponse))
        estimate = estimate_tokens(self._text + json.dumps(schema) + answered)
        while True:
            is_renamed = limits.needs_max_completion_tokens
            async with self._budget.reserving(estimate, limits.least_answer, self._most) as cap:
                capped: ModelSettings = (
                    {"extra_body": {"max_completion_tokens": cap}} if is_renamed else {"max_tokens": cap}
                )
                outcome = await self._send(messages, (model_settings or {}) | capped, asked, estimate)
            if isinstance(outcome, CallFailure):
                failures[outcome.kind] += 1
                if outcome.kind == "cap_name" and self.system == COMPATIBLE and not is_renamed:
                    limits.needs_max_completion_tokens = True
                else:
                    await self._wait_or_raise(outcome, failures[outcome.kind])
            elif self._is_whole(outcome, cap, estimate):
                if self._on_trial and asked.output_tools and not outcome.tool_calls:
                    raise RequestRejected("The model did not call the tool for its answer.")
                return outcome

    async def _send(
        self, messages: list[ModelMessage], settings: ModelSettings, asked: ModelRequestParameters, estimate: int
    ) -> ModelResponse | CallFailure:
        """Send one request. Its input counts by estimate until the provider says better, or turns it away."""
        spent = self._budget.spent
        spent.requests += 1
        spent.input_tokens += estimate
        outcome: ModelResponse | CallFailure
        with self._telemetry.span(f"chat {self.model_name}", SpanKind.CLIENT) as span:
            about = {"operation.name": "chat", "provider.name": self.system, "request.model": self.model_name}
            span.set_attributes({f"gen_ai.{name}": value for name, value in about.items()})
            try:
                outcome = await self.wrapped.request(messages, settings, asked)
            except Exception as error:  # What the clients raise on a malformed response has no common type.
                outcome = failure_of(error)
                read, written = 0 if outcome.status or outcome.kind == "down" else estimate, 0
                span.set_attribute("memrepo.model.trouble", outcome.kind)
                span.set_status(StatusCode.ERROR)
                self._telemetry.log.warning("model call failed", why=outcome.kind, status=outcome.status)
            else:
                read = max(outcome.usage.input_tokens, 0) or estimate
                written = max(outcome.usage.output_tokens, 0) or estimate_tokens(
                    _visible(outcome) + (outcome.thinking or "")
                )
            spent.input_tokens += read - estimate
            spent.output_tokens += written
            span.set_attributes({"gen_ai.usage.input_tokens": read, "gen_ai.usage.output_tokens": written})
        return outcome

    def _is_whole(self, response: ModelResponse, cap: int, estimate: int) -> bool:
        """Return False if the cap went on thinking, and has been raised for one more try. Raise if nothing can help."""
        if response.finish_reason == "content_filter":
            raise Unanswered(REFUSED)
        read = response.usage.input_tokens
        if self.system in SELF_HOSTED and _SHORTEST_CUT <= read < fewest_tokens(self._text):
            raise Overflow(f"The prompt was too long for the model, whose server read only {read:,} tokens of it.")
        if response.finish_reason != "length":
            return True
        # What was cut off is never used, since it may still parse and end in half a sentence.
        more = min(2 * cap, self._limits.context - estimate, self._budget.tokens_left - estimate)
        if self._most > self._limits.answer or estimate_tokens(_visible(response)) > cap // 2 or more < 1.5 * cap:
            raise Overflow(f"The model's answer did not end within {cap:,} tokens.")
        self._most = more
        return False

    async def _wait_or_raise(self, failure: CallFailure, times: int) -> None:
        if failure.kind in ("overflow", "refusal"):
            raise (Overflow if failure.kind == "overflow" else Unanswered)(failure.sentence)
        is_rejected = failure.kind in ("rejected", "cap_name")
        if is_rejected and self._most > self._limits.answer:
            raise Overflow("The model's answer did not end within the most tokens that it allows.")
        # Some compatible servers answer 500 to a request for tools.
        if is_rejected or (self._on_trial and self.system in SELF_HOSTED and failure.status in (500, 501)):
            raise RequestRejected(failure.sentence)
        wait = max(failure.retry_after or 0, _FIRST_WAIT * 2 ** (times - 1) * random.uniform(0.75, 1))
        if times >= _TRIES.get(failure.kind, 1) or wait > min(_LONGEST_WAIT, self._budget.seconds_left):
            raise Unavailable(failure.sentence)
        await asyncio.sleep(wait)


def _visible(response: ModelResponse) -> str:
    """Return what the model wrote, without its thinking."""
    return (response.text or "") + "".join(str(call.args or "") for call in response.tool_calls)
