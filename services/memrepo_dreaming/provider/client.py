"""Asks the configured model questions that have structured answers.

No prompt, answer or key gets into an error, a log or a span. A library's exception may hold all three, so none is
passed on or chained.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

from pydantic import BaseModel
from pydantic_ai import Agent, NativeOutput, PromptedOutput, ToolDefinition, ToolOutput
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.budget import Budget
from memrepo_dreaming.provider.connecting import connect, keep_quiet
from memrepo_dreaming.provider.errors import ModelError, Overflow, Unanswered, Unavailable
from memrepo_dreaming.provider.failures import TOO_LONG
from memrepo_dreaming.provider.sending import SELF_HOSTED, CallLimits, RequestRejected, Sender
from memrepo_dreaming.provider.tokens import estimate_tokens
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry

M = TypeVar("M", bound=BaseModel)

_OUTPUTS: dict[str, Callable[..., Any]] = {"tool": ToolOutput, "native": NativeOutput, "prompted": PromptedOutput}
_SCHEMA_TOKENS = 3_000
_LEAST_ANSWER_TOKENS = 500


class ModelClient:
    """The client of one model. Making it sends nothing, and raises `CannotStart` if the settings are wrong."""

    def __init__(self, settings: DreamingSettings, telemetry: Telemetry, model: Model | None = None) -> None:
        keep_quiet()
        self._settings, self._telemetry, self._model = settings, telemetry, model or connect(settings)
        keep_quiet()  # A client library sets its log level when it is imported.
        self.model, self.max_tokens = settings.dream_model or "", settings.dream_max_tokens
        self._options = _options(self._model, settings)
        self._modes = _modes(self._model, settings, self._options)

    def calls(self, spent: Spent, tokens: int | None = None, seconds: float = math.inf) -> "Calls":
        """Start one dream's budget, within these limits, and its clock. `spent` is updated as the calls go."""
        budget = Budget(spent, tokens or self.max_tokens, min(seconds, self._settings.dream_max_seconds))
        return Calls(self._model, self._options, self._modes, self._settings, self._telemetry, budget)

    async def close(self) -> None:
        async with self._model:  # Leaving it closes the provider's connections.
            pass


class Calls:
    """One dream's questions, which may be asked concurrently."""

    def __init__(
        self,
        model: Model,
        options: ModelSettings,
        modes: list[str],
        settings: DreamingSettings,
        telemetry: Telemetry,
        budget: Budget,
    ) -> None:
        self._model, self._options, self._modes, self._telemetry = model, options, modes, telemetry
        self._budget = budget
        context = min(settings.dream_context_tokens, model.context_window or settings.dream_context_tokens)
        answer = min(settings.dream_answer_tokens, context // 4)
        # Providers count thinking against the cap, and some reject a cap that is below the effort's own budget.
        thinking = min(ANTHROPIC_THINKING_BUDGET_MAP.get(options.get("thinking", False), 0), context // 3)
        self._limits = CallLimits(context, answer + thinking, min(answer, _LEAST_ANSWER_TOKENS) + thinking)
        self._has_answered = False

    @property
    def prompt_tokens(self) -> int:
        """The most that the instructions and the prompt of one question may hold, by `estimate_tokens`."""
        return self._limits.context - self._limits.answer - min(_SCHEMA_TOKENS, self._limits.context // 8)

    @property
    def tokens_left(self) -> int:
        return self._budget.tokens_left

    async def ask(self, name: str, instructions: str, prompt: str, answer: type[M]) -> M:
        """Return the model's answer, or raise a `ModelError`. `name` names the span and the output tool."""
        with self._telemetry.span(name):
            if estimate_tokens(instructions + prompt) > self._limits.context - self._limits.answer:
                raise Overflow(TOO_LONG)
            async with self._budget.timing():
                outcome = await self._try_each_mode(name, instructions, prompt, answer)
            if isinstance(outcome, ModelError):
                raise outcome
            return outcome

    async def _try_each_mode(self, name: str, instructions: str, prompt: str, answer: type[M]) -> M | ModelError:
        """Errors are made anew and returned, so that they keep no link to the agent's run and its messages."""
        modes, reason = self._modes, ""
        for mode in modes:
            on_trial = not self._has_answered and mode != modes[-1]
            text = f"{instructions}\n{prompt}"
            sender = Sender(self._model, self._limits, self._budget, self._telemetry, text, on_trial=on_trial)
            output = _OUTPUTS[mode](answer, name=name)
            agent: Agent[None, M] = Agent(sender, output_type=output, instructions=instructions, name=name, retries=1)
            agent.instrument = False
            try:
                result = await agent.run(prompt, model_settings=self._options)
            except RequestRejected as rejected:
                reason = str(rejected)
            except ModelError as error:
                return type(error)(str(error))
            except Exception as error:
                self._telemetry.log.warning("model call failed", why="invalid", error=type(error).__name__)
                return Unanswered("The model's answer did not fit the schema, even after a correction.")
            else:
                self._has_answered, self._modes = True, sorted(modes, key=lambda other: other != mode)
                return result.output
        # A model that has answered other questions is rejecting only this one.
        return Unanswered(reason) if self._has_answered else Unavailable(reason)


def _options(model: Model, settings: DreamingSettings) -> ModelSettings:
    """Return what every request is sent with. The clients never retry, since each request has to be counted."""
    options: dict[str, Any] = {"max_retries": 0, "timeout": settings.dream_max_seconds + 1}
    if hasattr(client := getattr(model, "client", None), "max_retries"):
        # As a request's option, it would have the client copied, and a copy reads headers from the environment again.
        cast(Any, client).max_retries = options.pop("max_retries")
    if effort := settings.dream_reasoning:
        options["thinking"] = False if effort == "none" else effort
        if model.system in SELF_HOSTED:  # pydantic-ai drops `thinking` for a model whose name it does not know.
            options["openai_reasoning_effort"] = effort
    if any(kind.__name__ == "OpenAIResponsesModel" for kind in type(model).__mro__):
        options["openai_store"] = False  # Otherwise the provider keeps each conversation, out of reach of erasure.
    return cast(
        ModelSettings, {name: value for name, value in options.items() if name not in model.unsupported_settings}
    )


def _modes(model: Model, settings: DreamingSettings, options: ModelSettings) -> list[str]:
    """Return the output modes to try. The first is the one that pydantic-ai would choose for this model."""
    supported = {
        "tool": model.profile.get("supports_tools", True),
        "native": model.profile.get("supports_json_schema_output"),
    }
    modes = [mode for mode in _OUTPUTS if supported.get(mode, True) and settings.dream_output_mode in (mode, "auto")]
    if not modes:
        raise CannotStart(
            f"The model has no output mode {settings.dream_output_mode}. Unset MEMREPO_DREAM_OUTPUT_MODE."
        )
    if modes[0] == "tool" and len(modes) > 1:
        tool, shape = ToolDefinition(name="answer", kind="output"), OutputObjectDefinition({"type": "object"})
        undecided = ModelRequestParameters(output_mode="auto", output_tools=[tool], output_object=shape)
        preferred = model.prepare_request(options, undecided)[1].output_mode
        modes.sort(key=lambda mode: mode != preferred)
    return modes
