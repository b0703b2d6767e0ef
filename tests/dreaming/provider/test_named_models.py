"""A named model's client gets nothing of another model's, and bad settings name their cause."""

import json
import os

import pytest

from memrepo_cli.host.settings import settings_of
from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.catalog import ModelCatalog
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry
from tests.dreaming.provider.asking import KEY, PROVIDERS, ask, settings_with

AMBIENT = (
    *("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
    *("GOOGLE_API_KEY", "GEMINI_API_KEY", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "DEEPSEEK_API_KEY"),
    *("OLLAMA_API_KEY", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
)


@pytest.fixture(autouse=True)
def ambient(monkeypatch, model):
    for name in AMBIENT:
        monkeypatch.setenv(name, "an-ambient-key")
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Key: an-ambient-key")
        monkeypatch.setenv(f"{provider}_BASE_URL", f"{model.url}/ambient")


def catalog_of(key=None, **own):
    keys = json.dumps({"own": key} if key else {})
    settings = settings_with(api_key="an-ambient-key", models=json.dumps({"own": own}), model_keys=keys)
    return ModelCatalog(settings, Telemetry("dreaming"))


@pytest.mark.parametrize("key", [KEY, None])
@pytest.mark.parametrize("provider", ["anthropic", "compatible", "gemini", "azure", "ollama", "deepseek"])
async def test_no_other_key_goes_to_a_named_models_endpoint(model, provider, key):
    (name, path), before = PROVIDERS[provider], dict(os.environ)
    catalog = catalog_of(key, model=name, base_url=model.url + path, env={"OPENAI_ORG_ID": "its-own"} if key else {})
    assert dict(os.environ) == before
    await ask(catalog.find("own").calls(Spent()))
    await catalog.close()
    [call] = model.calls
    assert "ambient" not in json.dumps([call.path, call.headers])
    assert call.key == (key or "none")


@pytest.mark.parametrize("name", ["openai:gpt-5.4", "anthropic:claude-sonnet-4-6"])
async def test_a_named_models_key_goes_to_no_ambient_endpoint_and_it_borrows_no_key(name):
    catalog = catalog_of(KEY, model=name)
    assert "ambient" not in catalog.find("own")._model.base_url
    await catalog.close()
    with pytest.raises(CannotStart, match=r"'own' of MEMREPO_DREAM_MODELS.*MEMREPO_DREAM_MODEL_KEYS"):
        catalog_of(model=name)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("models", '{"eu": {"model": "openai:x", "api_key": "s3cret"}}', "eu.api_key"),
        ("models", '{"eu": {"base_url": "https://s3cret.example"}}', "eu.model"),
        ("models", '{"eu": "s3cret', "Invalid JSON"),
        ("model_keys", "s3cret", "must be JSON"),
    ],
)
def test_a_bad_setting_is_named_and_not_quoted(name, value, cause):
    with pytest.raises(CannotStart, match=f"MEMREPO_DREAM_{name.upper()}: .*{cause}") as failure:
        settings_of(DreamingSettings, "It", {"nats_url": "nats://unused", f"dream_{name}": value})
    assert "s3cret" not in str(failure.value)
