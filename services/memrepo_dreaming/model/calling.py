"""One dream's calls of the model.

Every request is counted in `spent` before it is sent, and none outlasts the dream's time. Nothing that was sent or
answered gets into an error, a log or a span: a provider's exception may quote both, so none is passed on or chained.
"""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry.trace import SpanKind
from pydantic_ai import Agent, NativeOutput, PromptedOutput, ToolOutput
from pydantic_ai.exceptions import ModelConnectionError, ModelHTTPError, ModelQuotaExceededError
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.settings import ModelSettings

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.model.errors import ModelFailed, OverCap
from memrepo_dreaming.model.questions import A, Question
from memrepo_dreaming.model.sizes import as_json, tokens_in
from memrepo_dreaming.settings import Settings
from memrepo_runtime.telemetry import Telemetry

MayRead = Callable[[str | None], Awaitable[bool]]

_OUTPUTS: dict[str, Callable[[Any], Any]] = {"tool": ToolOutput, "native": NativeOutput, "prompted": PromptedOutput}
# How many requests one question may lose to each kind of trouble.
_TRIES = {"busy": 5, "down": 3, "unfit": 3, "endless": 3, "refused": 1}
_FIRST_WAIT = 0.5
_LONGEST_WAIT = 60
_MAX_UNANSWERED = 3
_TICK = 0.25


class Deleted(Exception):
    def __init__(self, session: str) -> None:
        self.session = session


class _Trouble(Exception):
    def __init__(self, kind: str, sentence: str, status: int | None = None, wait: float | None = None) -> None:
        self.kind, self.sentence, self.status, self.wait = kind, sentence, status, wait


class Caller:
    def __init__(self, model: Model, settings: Settings, telemetry: Telemetry, spent: Spent, may_read: MayRead) -> None:
        self._model, self._settings, self._telemetry = model, settings, telemetry
        self._spent, self._may_read = spent, may_read
        # A dream that was put back in the queue has used some already, and starts again with all.
        self._before = spent.model_copy()
        self._modes = [mode for mode in _OUTPUTS if settings.dream_output_mode in (mode, "auto")]
        self._answer_tokens = max(
            1, min(settings.dream_answer_tokens, settings.dream_context_tokens // 4, settings.dream_max_tokens // 10)
        )
        self._slowest = 0.0
        self._may_skip = 0

    def room(self, question: Question[A], share: float) -> int:
        """The tokens of data that a call may hold, if the dream is to stay within this share of its caps."""
        settings = self._settings
        if self._seconds + 2 * self._slowest > share * settings.dream_max_seconds:
            return 0
        left = min(settings.dream_context_tokens, self.tokens_left(share))
        return max(0, left - question.tokens - self._answer_tokens)

    def tokens_left(self, share: float) -> int:
        return int(share * self._settings.dream_max_tokens) - self._tokens

    async def ask(self, question: Question[A], data: object, sessions: Collection[str] = ()) -> A | None:
        """None if a model that has answered others cannot answer this one. The data quotes the `sessions`."""
        prompt, troubles = as_json(data), Counter[str]()
        while True:
            await self._check(sessions)
            try:
                with self._timed():
                    answer = await self._request(question, prompt)
            except _Trouble as raised:
                trouble = raised
            else:
                self._may_skip = _MAX_UNANSWERED - 1
                return answer
            troubles[trouble.kind] += 1
            self._telemetry.log.warning("model call failed", why=trouble.kind, status=trouble.status)
            if troubles[trouble.kind] >= _TRIES[trouble.kind]:
                self._give_up(trouble)
                return None
            await self._recover(trouble, troubles[trouble.kind])
            if self.tokens_left(1) < question.tokens + tokens_in(prompt):
                raise self._over_tokens() if trouble.kind == "endless" else ModelFailed(trouble.sentence)

    async def _check(self, sessions: Collection[str]) -> None:
        if not sessions:
            await self._may_read(None)
        for session in sessions:
            if not await self._may_read(session):
                raise Deleted(session)

    def _give_up(self, trouble: _Trouble) -> None:
        if trouble.kind == "endless":
            raise OverCap(trouble.sentence)
        if trouble.kind != "unfit" or not self._may_skip:
            raise ModelFailed(trouble.sentence)
        self._may_skip -= 1

    async def _recover(self, trouble: _Trouble, times: int) -> None:
        # Some compatible servers answer 500 to a request for tools.
        if trouble.kind in ("unfit", "endless") or (trouble.status in (500, 501) and self._settings.dream_base_url):
            self._modes.append(self._modes.pop(0))
        if trouble.kind in ("busy", "down"):
            wait = max(trouble.wait or 0, _FIRST_WAIT * 2 ** (times - 1) * random.uniform(0.75, 1))
            if wait > min(_LONGEST_WAIT, self._settings.dream_max_seconds - self._seconds - self._slowest):
                raise ModelFailed(trouble.sentence)
            with self._timed():
                await asyncio.sleep(wait)

    async def _request(self, question: Question[A], prompt: str) -> A:
        model = _Metered(self._model, self._spent, question.tokens + tokens_in(prompt))
        agent: Agent[None, A] = Agent(
            model,
            output_type=_OUTPUTS[self._modes[0]](question.answer),
            instructions=question.instructions,
            name=question.name,
            model_settings={"max_tokens": self._answer_tokens},
            retries=0,
        )
        agent.instrument = False
        began = time.monotonic()
        with self._telemetry.span(f"chat {model.model_name}", SpanKind.CLIENT) as span:
            try:
                answer = await self._within_caps(agent, model, prompt)
            except _Trouble as trouble:
                span.set_attribute("memrepo.model.trouble", trouble.kind)
                raise
            finally:
                span.set_attributes(
                    {
                        "gen_ai.operation.name": "chat",
                        "gen_ai.provider.name": model.system,
                        "gen_ai.request.model": model.model_name,
                        "gen_ai.usage.input_tokens": model.input_tokens,
                        "gen_ai.usage.output_tokens": model.output_tokens,
                    }
                )
        self._slowest = max(self._slowest, time.monotonic() - began)
        return answer

    async def _within_caps(self, agent: Agent[None, A], model: "_Metered", prompt: str) -> A:
        most = self._settings.dream_max_seconds
        deadline = asyncio.timeout(most - self._seconds)
        outcome: A | _Trouble
        try:
            async with deadline:
                outcome = (await agent.run(prompt)).output
        except Exception as error:  # what a client raises on a malformed answer has no common type
            outcome = _trouble(error)
        if deadline.expired():
            raise OverCap(f"The model did not finish within {most:g} seconds.")
        if self.tokens_left(1) < 0:
            raise self._over_tokens()
        if model.was_cut_off:
            # What was cut off may still parse, and end in half a sentence.
            raise _Trouble("endless", f"The model's answers did not end within {self._answer_tokens:,} tokens.")
        if isinstance(outcome, _Trouble):
            raise outcome
        return outcome

    def _over_tokens(self) -> OverCap:
        return OverCap(f"The model did not finish within {self._settings.dream_max_tokens:,} tokens.")

    @contextmanager
    def _timed(self) -> Iterator[None]:
        """Counts as time passes, since a worker may be killed in the middle of a call."""
        began, before = time.monotonic(), self._spent.seconds

        def count() -> None:
            self._spent.seconds = round(before + time.monotonic() - began, 3)

        async def keep_counting() -> None:
            while True:
                await asyncio.sleep(_TICK)
                count()

        counting = asyncio.create_task(keep_counting())
        try:
            yield
        finally:
            counting.cancel()
            count()

    @property
    def _tokens(self) -> int:
        now, before = self._spent, self._before
        return now.input_tokens + now.output_tokens - before.input_tokens - before.output_tokens

    @property
    def _seconds(self) -> float:
        return self._spent.seconds - self._before.seconds


class _Metered(WrapperModel):
    """For one request. Its input counts by estimate until the provider says better, or turns it away."""

    def __init__(self, model: Model, spent: Spent, estimate: int) -> None:
        super().__init__(model)
        self._spent, self._estimate = spent, estimate
        self.input_tokens = self.output_tokens = 0
        self.was_cut_off = False

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self._spent.requests += 1
        self._count(self._estimate, 0)
        try:
            response = await super().request(messages, model_settings, model_request_parameters)
        except (ModelHTTPError, ModelConnectionError):
            self._count(0, 0)
            raise
        texts = [part.content for part in response.parts if isinstance(part, TextPart)]
        texts += [str(part.args) for part in response.parts if isinstance(part, ToolCallPart)]
        usage = response.usage
        self._count(
            max(usage.input_tokens, 0) or self._estimate, max(usage.output_tokens, 0) or tokens_in("".join(texts))
        )
        self.was_cut_off = response.finish_reason == "length"
        return response

    def _count(self, input_tokens: int, output_tokens: int) -> None:
        self._spent.input_tokens += input_tokens - self.input_tokens
        self._spent.output_tokens += output_tokens - self.output_tokens
        self.input_tokens, self.output_tokens = input_tokens, output_tokens


def _trouble(error: Exception) -> _Trouble:
    if isinstance(error, ModelHTTPError):
        status, wait = error.status_code, error.retry_after
        if isinstance(error, ModelQuotaExceededError):
            return _Trouble("refused", f"The model's quota is used up (HTTP {status}).", status)
        if status in (429, 503, 529):
            return _Trouble("busy", f"The model stayed rate limited or overloaded (HTTP {status}).", status, wait)
        if status >= 500 or status in (408, 409):
            return _Trouble("down", f"The model's endpoint kept failing (HTTP {status}).", status, wait)
        # It may be this request that it cannot take, or this way of answering.
        kind = "unfit" if status in (400, 413, 422) else "refused"
        return _Trouble(kind, f"The model's endpoint refused the request (HTTP {status}).", status)
    if isinstance(error, ModelConnectionError):
        return _Trouble("down", "The model could not be reached.")
    return _Trouble("unfit", "The model's answers did not fit the schema.")
