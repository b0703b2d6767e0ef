"""What each kind of failure is called, how often it is sent, and that none of them quotes anything."""

import logging
import time

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from memrepo_dreaming.provider.errors import ModelError, Overflow, Unanswered, Unavailable
from tests.dreaming.provider.asking import GOOD, KEY, PROMPT, ask, with_each_wire
from tests.support.stand_in import Failure, Prose, Refusal, StandIn

INVALID = {"actions": [{"kind": PROMPT}]}


def in_turn(*answers):
    remaining = iter(answers)
    return lambda call: next(remaining)


def only_thinking(call):
    return Prose("", cut_off=True, thinking=max(call.caps.values()))


def caps(model):
    return [cap for call in model.calls for cap in call.caps.values()]


@with_each_wire
async def test_a_cap_that_went_on_thinking_is_raised_once_and_the_thinking_is_counted(endpoint, model, provider):
    model.script = only_thinking
    calls = endpoint.calls(provider)
    with pytest.raises(Overflow, match="did not end within 32,000 tokens"):
        await ask(calls)
    assert (caps(model), endpoint.spent.output_tokens) == ([16_000, 32_000], 48_000)
    model.script = lambda call: GOOD if max(call.caps.values()) > 16_000 else only_thinking(call)
    assert (await ask(calls)).actions


async def test_the_cap_is_not_raised_beyond_the_context(endpoint, model):
    model.script = only_thinking
    calls = endpoint.calls("compatible")
    with pytest.raises(Overflow):
        await ask(calls, "abc" * (calls.prompt_tokens - 10))
    assert len(model.calls) == 1


async def test_a_raised_cap_that_the_model_does_not_allow_is_an_overflow(endpoint, model):
    model.script = lambda call: Failure(400) if call.caps["max_tokens"] > 16_384 else only_thinking(call)
    with pytest.raises(Overflow):
        await ask(endpoint.calls("compatible"))
    assert len(model.calls) == 2


@with_each_wire
async def test_a_long_answer_that_was_cut_off_is_an_overflow_even_if_it_parses(endpoint, model, provider):
    model.script = lambda call: Prose('{"actions": []}' + " " * 400, cut_off=True)
    with pytest.raises(Overflow, match="did not end within 100 tokens"):
        await ask(endpoint.calls(provider, answer_tokens=100, output_mode="prompted"))
    assert len(model.calls) == 1


@with_each_wire
async def test_a_refusal_is_named_is_sent_once_and_loses_only_its_question(endpoint, model, provider):
    model.script = in_turn(Refusal(), GOOD)
    calls = endpoint.calls(provider)
    with pytest.raises(Unanswered, match="refused to answer"):
        await ask(calls)
    assert len(model.calls) == 1
    assert (await ask(calls)).actions


@pytest.mark.parametrize(("provider", "code"), [("azure", "content_filter"), ("openai", "invalid_prompt")])
async def test_a_prompt_that_a_filter_turns_away_is_a_refusal(endpoint, model, provider, code):
    model.script = lambda call: Failure(400, error={"code": code})
    with pytest.raises(Unanswered, match="refused to answer"):
        await ask(endpoint.calls(provider))
    assert len(model.calls) == 1


@pytest.mark.parametrize(
    ("provider", "status", "error"),
    [
        ("anthropic", 400, {"type": "invalid_request_error", "message": "prompt is too long: 201000 tokens > 200000"}),
        ("anthropic", 413, {"type": "request_too_large"}),
        ("openai", 400, {"code": "context_length_exceeded"}),
        ("deepseek", 400, {"message": "This model's maximum context length is 131072 tokens."}),
        ("compatible", 400, {"message": "request (9000 tokens) exceeds the available context size (4096 tokens)"}),
        ("gemini", 400, {"status": "INVALID_ARGUMENT", "message": "The input token count (2) exceeds the maximum"}),
        ("bedrock", 400, {"__type": "ValidationException", "message": "Input is too long for requested model."}),
    ],
)
async def test_a_context_overflow_is_named_and_sent_once(endpoint, model, provider, status, error):
    model.script = lambda call: Failure(status, error=error)
    with pytest.raises(Overflow, match="prompt was too long"):
        await ask(endpoint.calls(provider))
    assert (len(model.calls), endpoint.spent.input_tokens) == (1, 0)


@pytest.mark.parametrize("provider", ["ollama", "compatible"])
@pytest.mark.parametrize(
    ("sentence", "tokens"), [("The staging database is reset on Mondays. ", 8), ("测试数据库每周一重置。", 8)]
)
async def test_a_prompt_that_ollama_cut_silently_is_an_overflow(endpoint, model, provider, sentence, tokens):
    calls = endpoint.calls(provider)
    model.usage = (500 * tokens, 30)
    await ask(calls, sentence * 500)
    model.usage = (4_096 // 2 + 2, 30)  # It keeps half of its window.
    with pytest.raises(Overflow, match="read only 2,050 tokens"):
        await ask(calls, sentence * 520)
    assert len(model.calls) == 2


async def test_a_prompt_beyond_the_context_is_not_sent(endpoint, model):
    with pytest.raises(Overflow):
        await ask(endpoint.calls("compatible", context_tokens=2_000), "word " * 1_000)
    assert model.calls == []


@with_each_wire
async def test_an_invalid_answer_is_corrected_once(endpoint, model, provider):
    model.script = in_turn(INVALID, GOOD, INVALID, INVALID)
    calls = endpoint.calls(provider)
    assert (await ask(calls)).actions
    assert len(str(model.calls[1].body)) > len(str(model.calls[0].body))
    with pytest.raises(Unanswered, match="did not fit the schema"):
        await ask(calls)
    assert endpoint.spent.requests == len(model.calls) == 4


@pytest.mark.parametrize("without_tools", [Prose("Sure!"), Failure(400), Failure(500)])
async def test_an_endpoint_without_tools_is_asked_in_the_next_way_from_then_on(endpoint, model, without_tools):
    model.script = lambda call: {"tool": without_tools, "native": Failure(400)}.get(call.mode, GOOD)
    calls = endpoint.calls("compatible")
    await ask(calls)
    await ask(calls)
    assert [call.mode for call in model.calls] == ["tool", "native", "prompted", "prompted"]


async def test_a_rejected_request_ends_the_dream_only_if_the_model_has_answered_nothing(endpoint, model):
    model.script = lambda call: Failure(400) if call.prompt == PROMPT else GOOD
    calls = endpoint.calls("compatible")
    with pytest.raises(Unavailable, match="HTTP 400"):
        await ask(calls)
    await ask(calls, "another")
    with pytest.raises(Unanswered, match="HTTP 400"):
        await ask(calls)


@with_each_wire
@pytest.mark.parametrize(
    ("status", "sentence", "requests"),
    [(401, "key", 1), (402, "quota", 1), (404, "does not know", 1), (429, "rate limited", 5), (502, "kept failing", 3)],
)
async def test_an_unusable_model_is_named_and_no_client_retries_uncounted(
    endpoint, model, provider, status, sentence, requests
):
    model.script = lambda call: Failure(status)
    with pytest.raises(Unavailable, match=rf"{sentence}.*\(HTTP {status}\)"):
        await ask(endpoint.calls(provider))
    assert (len(model.calls), endpoint.spent.requests, endpoint.spent.input_tokens) == (requests, requests, 0)


@pytest.mark.parametrize("provider", ["anthropic", "compatible", "gemini", "bedrock"])
async def test_an_endpoint_that_is_gone_cannot_be_reached(endpoint, provider):
    with StandIn() as gone:
        url = gone.url
    with pytest.raises(Unavailable, match="could not be reached"):
        await ask(endpoint.calls(provider, base_url=url))


async def test_retry_after_is_waited_out_unless_it_is_too_long(endpoint, model):
    model.script = in_turn(Failure(429, {"retry-after-ms": 300}), GOOD, Failure(429, {"retry-after": 3_600}))
    calls, began = endpoint.calls("compatible"), time.monotonic()
    await ask(calls)
    assert time.monotonic() - began >= 0.3
    with pytest.raises(Unavailable, match="rate limited"):
        await ask(calls)
    assert len(model.calls) == 3


def traced(endpoint):
    spans, provider = InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans))
    endpoint.telemetry._tracer, endpoint.telemetry._exported = provider.get_tracer("test"), True
    return spans


@with_each_wire
async def test_no_error_log_or_span_holds_a_prompt_an_answer_or_the_key(endpoint, model, provider, caplog, capfd):
    spans, calls, shown = traced(endpoint), endpoint.calls(provider), []
    caplog.set_level(logging.WARNING)
    garbage = (f"<html>{PROMPT}".encode(), b"{}", Failure(400), Failure(401), Refusal(), INVALID)
    for answer in (*garbage, Prose(PROMPT), Prose(PROMPT, cut_off=True)):
        model.calls, model.script = [], lambda call, answer=answer: answer
        with pytest.raises(ModelError, match=r"^The model[\w ',()]+\.$") as raised:
            await ask(calls)
        assert (raised.value.__cause__, raised.value.__context__, vars(raised.value)) == (None, None, {})
        assert len(model.calls) <= 3
        shown.append(str(raised.value))
    everything = str([shown, caplog.text, capfd.readouterr(), [span.to_json() for span in spans.get_finished_spans()]])
    assert "private" not in everything
    assert KEY not in everything


async def test_a_question_has_a_span_and_so_has_each_request_with_its_tokens(endpoint, model):
    spans = traced(endpoint)
    model.usage, model.script = (700, 30), in_turn(Failure(503), GOOD)
    await ask(endpoint.calls("compatible"))
    failed, answered, question = spans.get_finished_spans()
    assert (question.name, answered.name) == ("propose", "chat stand-in")
    assert failed.parent == answered.parent == question.context
    assert failed.attributes["memrepo.model.trouble"] == "busy"
    assert [answered.attributes[f"gen_ai.usage.{kind}_tokens"] for kind in ("input", "output")] == [700, 30]
