"""Each provider's own client library against the stand-in, and the settings that choose it."""

import subprocess
import sys

import pytest

from memrepo_dreaming.provider.client import ModelClient
from memrepo_dreaming.provider.tokens import estimate_tokens, fewest_tokens
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry.telemetry import Telemetry
from tests.dreaming.provider.asking import GOOD, KEY, PROMPT, Proposal, ask, settings_with, with_each_wire
from tests.support.stand_in import Failure


@pytest.mark.parametrize(
    ("provider", "path", "cap"),
    [
        ("anthropic", "/v1/messages", "max_tokens"),
        ("openai", "/v1/responses", "max_output_tokens"),
        ("compatible", "/v1/chat/completions", "max_tokens"),
        ("gemini", "/v1beta/models/gemini-2.5-pro:generateContent", "maxOutputTokens"),
        ("vertex", "/publishers/google/models/gemini-2.5-pro:generateContent", "maxOutputTokens"),
        ("bedrock", "/converse", "maxTokens"),
        ("azure", "/openai/v1/chat/completions", "max_completion_tokens"),
        ("ollama", "/v1/chat/completions", "max_tokens"),
        ("deepseek", "/v1/chat/completions", "max_tokens"),
    ],
)
async def test_each_provider_gets_its_own_api_and_the_cap_under_the_name_it_obeys(endpoint, model, provider, path, cap):
    model.usage = (700, 30)
    assert await ask(endpoint.calls(provider)) == Proposal.model_validate(GOOD)
    [call] = model.calls
    assert call.path.endswith(path)
    assert (call.caps, call.prompt) == ({cap: 16_000}, PROMPT)
    assert KEY in call.key
    assert "Find the lessons." in call.instructions
    assert (endpoint.spent.requests, endpoint.spent.input_tokens, endpoint.spent.output_tokens) == (1, 700, 30)


@with_each_wire
@pytest.mark.parametrize("mode", ["tool", "native", "prompted"])
async def test_each_output_mode_works_and_unreported_usage_is_estimated(endpoint, model, provider, mode):
    model.usage = None
    assert await ask(endpoint.calls(provider, output_mode=mode)) == Proposal.model_validate(GOOD)
    [call] = model.calls
    assert call.mode == mode
    assert mode != "tool" or call.name == "propose"
    assert min(endpoint.spent.input_tokens, endpoint.spent.output_tokens) > 0


async def test_openai_is_told_not_to_store_the_conversation(endpoint, model):
    await ask(endpoint.calls("openai"))
    await ask(endpoint.calls("compatible"))
    assert [call.body.get("store") for call in model.calls] == [False, None]


async def test_a_reasoning_model_behind_a_base_url_gets_the_cap_that_it_needs_whatever_it_is_called(endpoint, model):
    error = {"message": "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."}
    model.script = lambda call: Failure(400, error=error) if "max_tokens" in call.caps else GOOD
    await ask(endpoint.calls("compatible", model="openai:gpt-5.4"))
    calls = endpoint.calls("compatible", model="openai:an-alias")
    await ask(calls)
    await ask(calls)
    new, old = {"max_completion_tokens": 16_000}, {"max_tokens": 16_000}
    assert [call.caps for call in model.calls] == [new, old, new, new]


@pytest.mark.parametrize(
    ("provider", "sent"),
    [
        ("anthropic", "'effort': 'high'"),
        ("openai", "'effort': 'high'"),
        ("compatible", "'reasoning_effort': 'high'"),
        ("ollama", "'reasoning_effort': 'high'"),
        ("gemini", "24576"),
        ("bedrock", "'budget_tokens': 16384"),
    ],
)
async def test_a_reasoning_effort_is_sent_and_gets_room_beside_the_answer(endpoint, model, provider, sent):
    usual, thinking = endpoint.calls(provider), endpoint.calls(provider, reasoning="high")
    await ask(usual)
    await ask(thinking)
    assert [sent in str(call.body) for call in model.calls] == [False, True]
    assert [cap for call in model.calls for cap in call.caps.values()] == [16_000, 32_384]
    assert (usual.prompt_tokens, thinking.prompt_tokens) == (81_000, 64_616)


async def test_a_model_that_cannot_think_under_a_forced_tool_is_asked_for_native_output(endpoint, model):
    await ask(endpoint.calls("anthropic", model="anthropic:claude-sonnet-4-5", reasoning="low"))
    assert [call.mode for call in model.calls] == ["native"]


async def test_the_context_is_no_more_than_the_models_known_window(endpoint):
    assert endpoint.calls("openai", model="openai:gpt-4o", context_tokens=1_000_000).prompt_tokens == 109_000


@pytest.mark.parametrize("ending", ["", "/v1/"])
async def test_anthropics_address_may_end_in_its_version_and_its_own_key_works(endpoint, model, monkeypatch, ending):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "the-usual-key\n")
    await ask(endpoint.calls("anthropic", base_url=model.url + ending, api_key=None))
    assert [(call.path, call.key) for call in model.calls] == [("/v1/messages", "the-usual-key")]


@pytest.mark.parametrize("provider", ["anthropic", "compatible", "ollama"])
async def test_a_server_of_ones_own_needs_no_key(endpoint, provider):
    proposal = await ask(endpoint.calls(provider, api_key=None))
    assert [action.text for action in proposal.actions] == ["Use uv"]


async def test_openais_own_variable_for_the_address_also_selects_chat_completions(endpoint, model, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
    await ask(endpoint.calls("compatible", base_url=None))
    assert [call.wire for call in model.calls] == ["chat"]


async def test_azure_takes_a_deployment_with_an_api_version(endpoint, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    await ask(endpoint.calls("azure", model="azure:ours", base_url=model.url))
    assert [(call.path, call.key) for call in model.calls] == [("/openai/deployments/ours/chat/completions", KEY)]


@pytest.mark.parametrize(
    ("settings", "remedy"),
    [
        ({"model": "gpt-5"}, "openai:<model>"),
        ({"model": "test"}, "openai:<model>"),
        ({"model": "anthropic:"}, "anthropic:<model>"),
        ({"model": "acme:big"}, "MEMREPO_DREAM_BASE_URL"),
        ({"model": "anthropic:any"}, "ANTHROPIC_API_KEY"),
        ({"model": "openai:any"}, "OPENAI_API_KEY"),
        ({"model": "google:any"}, "GOOGLE_API_KEY"),
        ({"model": "ollama:any"}, "OLLAMA_BASE_URL"),
        ({"model": "azure:any", "api_key": KEY}, "AZURE_OPENAI_ENDPOINT"),
        ({"model": "bedrock:any", "api_key": KEY}, "AWS_DEFAULT_REGION"),
        ({"model": "openai:any", "api_key": f"{KEY}\nmore"}, "one line of ASCII"),
        ({"model": "openai:any", "base_url": f"http://127.0.0.1:{KEY}"}, "MEMREPO_DREAM_BASE_URL"),
        ({"model": "deepseek:any", "api_key": KEY, "output_mode": "native"}, "MEMREPO_DREAM_OUTPUT_MODE"),
    ],
)
def test_a_bad_setting_stops_the_start_with_a_remedy(settings, remedy):
    with pytest.raises(CannotStart, match=remedy) as raised:
        ModelClient(settings_with(**settings), Telemetry("dreaming"))
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("extra", ["bedrock", "groq", "mistral"])
def test_a_provider_that_is_not_installed_names_its_extra(monkeypatch, extra):
    monkeypatch.setitem(sys.modules, f"pydantic_ai.providers.{extra}", None)
    with pytest.raises(CannotStart, match=rf"pip install 'memrepo\[{extra}\]'"):
        ModelClient(settings_with(model=f"{extra}:any"), Telemetry("dreaming"))


def test_the_errors_and_the_token_counts_load_without_pydantic_ai():
    code = "import sys, memrepo_dreaming.provider.errors, memrepo_dreaming.provider.tokens"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'pydantic_ai' not in sys.modules"], check=True)


@pytest.mark.parametrize(
    "text", ["", "Use uv, not pip.", "以后请用中文回答。", "Отвечай кратко", "8080 2026", "\ud800"]
)
def test_the_estimate_is_above_the_lower_bound_in_any_script(text):
    assert estimate_tokens(text * 50) > fewest_tokens(text * 50) >= 20 * bool(text.isprintable() and text)


def test_vowel_signs_do_not_raise_the_lower_bound_above_a_token_for_each_word():
    assert fewest_tokens("कृपया हिंदी में जवाब दीजिए " * 20) < 100
