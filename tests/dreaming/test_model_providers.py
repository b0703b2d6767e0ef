"""The providers' own clients against a stand-in on loopback."""

import pytest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.model import calling
from memrepo_dreaming.model.advisor import Advisor
from memrepo_dreaming.model.errors import ModelFailed, OverCap
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.settings import Settings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry
from tests.dreaming.test_model import FINDER, NOW, TELEMETRY, drive, session
from tests.service.stand_in import USAGE, Failure, Prose, StandIn

with_each_provider = pytest.mark.parametrize("name", ["anthropic:claude-sonnet-4-6", "openai:stand-in"])


@pytest.fixture(autouse=True)
def no_keys_and_no_waiting(monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "MEMREPO_DREAM_API_KEY", "MEMREPO_DREAM_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr(calling, "_FIRST_WAIT", 0.001)


@pytest.fixture
def model():
    with StandIn() as model:
        yield model


async def dream(name, url, sessions=1, telemetry=TELEMETRY, **settings):
    async def may_read(_):
        return True

    advisor = Advisor(Settings(nats_url="nats://unused", dream_model=name, dream_base_url=url, **settings), telemetry)
    transcripts = [session("a private matter", name=f"s{n}") for n in range(sessions)]
    try:
        await advisor.dream(Plan(Material(drive(), NOW, transcripts), FINDER), 0, spent := Spent(), may_read)
    finally:
        await advisor.close()
    return spent


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("gpt-5", "openai:<model>"),
        ("anthropic:", "anthropic:<model>"),
        ("acme:big", "MEMREPO_DREAM_BASE_URL"),
        ("anthropic:any", "ANTHROPIC_API_KEY"),
        ("openai:any", "OPENAI_API_KEY"),
    ],
)
def test_a_bad_name_or_a_missing_key_stops_the_start_with_a_remedy(name, remedy):
    with pytest.raises(CannotStart, match=remedy):
        Advisor(Settings(nats_url="nats://unused", dream_model=name), TELEMETRY)


@pytest.mark.parametrize("ending", ["", "/v1/"])
async def test_anthropics_address_may_end_in_its_version_and_its_own_key_variable_works(model, monkeypatch, ending):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-usual-key")
    await dream("anthropic:stand-in", model.url + ending)
    assert [(call.path, call.key) for call in model.calls] == [("/v1/messages", "the-usual-key")]


@with_each_provider
async def test_an_endpoint_without_tools_is_asked_in_the_next_way_for_the_rest_of_the_dream(model, name):
    model.script = lambda call: {"tool": Prose("Sure!"), "native": Failure(400)}.get(call.mode)
    await dream(name, f"{model.url}/v1", sessions=2)
    assert [call.mode for call in model.calls] == ["tool", "native", "prompted", "prompted"]


@with_each_provider
async def test_the_output_mode_is_a_setting_and_unreported_usage_is_estimated(model, name):
    model.usage = None
    spent = await dream(name, f"{model.url}/v1", dream_output_mode="native")
    assert [call.mode for call in model.calls] == ["native"]
    assert min(spent.input_tokens, spent.output_tokens) > 0


@with_each_provider
@pytest.mark.parametrize(
    ("answer", "error"),
    [(b"<html>", ModelFailed), (b"{}", ModelFailed), (Failure(401), ModelFailed), (Prose("and", True), OverCap)],
)
async def test_garbage_ends_in_a_sentence_that_quotes_nothing(model, name, answer, error):
    model.script = lambda call: answer
    with pytest.raises(error, match=r"^The model[\w ',()]+\.$"):
        await dream(name, f"{model.url}/v1")
    assert len(model.calls) <= 3


async def test_an_endpoint_that_is_gone_cannot_be_reached():
    with StandIn() as model:
        url = model.url
    with pytest.raises(ModelFailed, match="could not be reached"):
        await dream("openai:stand-in", url)


async def test_each_call_has_a_span_with_its_tokens_and_no_content(model):
    telemetry, spans, provider = Telemetry("dreaming"), InMemorySpanExporter(), TracerProvider(shutdown_on_exit=False)
    provider.add_span_processor(SimpleSpanProcessor(spans))
    telemetry._tracer, telemetry._exported = provider.get_tracer("test"), True
    model.script = lambda call: Failure(503) if len(model.calls) == 1 else None
    await dream("openai:stand-in", f"{model.url}/v1", telemetry=telemetry)
    failed, answered = spans.get_finished_spans()
    assert (answered.name, answered.attributes["gen_ai.request.model"]) == ("chat stand-in", "stand-in")
    assert (
        answered.attributes["gen_ai.usage.input_tokens"],
        answered.attributes["gen_ai.usage.output_tokens"],
    ) == USAGE
    assert "private" not in failed.to_json() + answered.to_json()
