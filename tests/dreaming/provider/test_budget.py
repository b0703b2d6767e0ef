"""A dream's tokens and seconds."""

import asyncio
import time

import pytest
from pydantic_ai.messages import ModelResponse, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.usage import RequestUsage

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.client import ModelClient
from memrepo_dreaming.provider.errors import OverBudget
from memrepo_runtime.telemetry.telemetry import Telemetry
from tests.dreaming.provider.asking import GOOD, ask, settings_with


def scripted(spent, seconds=0.0, uses_cap=False, **settings):
    async def answer(messages, info):
        await asyncio.sleep(seconds)
        usage = RequestUsage(input_tokens=100, output_tokens=info.model_settings["max_tokens"] if uses_cap else 10)
        return ModelResponse([ToolCallPart("propose", GOOD)], usage=usage)

    return ModelClient(settings_with(**settings), Telemetry("dreaming"), FunctionModel(answer)).calls(spent)


async def test_a_question_that_does_not_fit_is_not_sent_and_a_smaller_one_still_is():
    calls = scripted(spent := Spent(), max_tokens=2_000)
    with pytest.raises(OverBudget, match="within 2,000 tokens"):
        await ask(calls, "word " * 1_000)
    assert spent.requests == 0
    await ask(calls)
    assert calls.tokens_left == 1_890


async def test_concurrent_questions_cannot_overspend():
    calls = scripted(spent := Spent(), 0.01, uses_cap=True, max_tokens=40_000)
    outcomes = await asyncio.gather(*(ask(calls) for _ in range(6)), return_exceptions=True)
    assert sum(isinstance(outcome, OverBudget) for outcome in outcomes) == 3
    assert 39_000 < spent.input_tokens + spent.output_tokens <= 40_000


async def test_room_that_is_only_reserved_makes_a_question_wait_and_not_fail():
    calls = scripted(spent := Spent(), 0.01, max_tokens=40_000)
    await asyncio.gather(*(ask(calls) for _ in range(8)))
    assert spent.requests == 8


async def test_concurrent_questions_share_their_seconds():
    began, calls = time.monotonic(), scripted(spent := Spent(), 0.2)
    await asyncio.gather(*(ask(calls) for _ in range(5)))
    assert 0.19 < spent.seconds <= time.monotonic() - began + 0.001


async def test_a_dream_that_is_tried_again_has_its_whole_budget_and_adds_to_its_usage():
    calls = scripted(spent := Spent(requests=3, input_tokens=5_000, seconds=2_000), max_tokens=2_000)
    await ask(calls)
    assert (spent.requests, spent.input_tokens, calls.tokens_left) == (4, 5_100, 1_890)
    assert spent.seconds >= 2_000


@pytest.mark.parametrize("provider", ["compatible", "bedrock"])
async def test_a_call_is_counted_while_it_runs_and_ends_when_the_time_is_up(endpoint, model, provider):
    await ask(endpoint.calls(provider))  # The first call loads the client's code, which takes time too.
    before, model.script = endpoint.spent.model_copy(), model.hold
    calls = endpoint.calls(provider, max_seconds=4)
    asking = asyncio.create_task(ask(calls))
    while endpoint.spent.input_tokens == before.input_tokens or endpoint.spent.seconds == before.seconds:
        await asyncio.sleep(0.05)
        assert not asking.done()
    for late in (asking, ask(calls)):
        with pytest.raises(OverBudget, match="within 4 seconds"):
            await late
    assert endpoint.spent.requests == 2


async def test_a_cancelled_question_gives_back_its_room():
    calls = scripted(Spent(), 0.1, max_tokens=17_000)
    asking = asyncio.create_task(ask(calls))
    await asyncio.sleep(0.05)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking
    assert (await ask(calls)).actions
