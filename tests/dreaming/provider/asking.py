"""A question like a dream's, and a client for each provider that points at the stand-in."""

from typing import Any, Literal

import pytest
from pydantic import BaseModel
from pydantic_ai.providers import openai

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.client import Calls, ModelClient
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.telemetry.telemetry import Telemetry
from tests.support.stand_in import StandIn

KEY = "a-dummy-key"
PROMPT = "a private matter"
GOOD = {"actions": [{"kind": "add", "text": "Use uv", "cites": [{"message": 1}]}]}

# The setting, and the path that follows the stand-in's address in the base URL.
PROVIDERS = {
    "anthropic": ("anthropic:claude-sonnet-4-6", ""),
    "openai": ("openai:gpt-5.4", None),
    "compatible": ("openai:stand-in", "/v1"),
    "gemini": ("google:gemini-2.5-pro", ""),
    "vertex": ("google-cloud:gemini-2.5-pro", ""),
    "bedrock": ("bedrock:us.anthropic.claude-sonnet-4-5-20250929-v1:0", ""),
    "azure": ("azure:gpt-4.1", "/openai/v1"),
    "ollama": ("ollama:qwen3", "/v1"),
    "deepseek": ("deepseek:deepseek-flash", "/v1"),
}
with_each_wire = pytest.mark.parametrize("provider", ["anthropic", "openai", "compatible", "gemini", "bedrock"])


class Citation(BaseModel):
    message: int
    quote: str | None = None


class Action(BaseModel):
    kind: Literal["add", "remove"]
    text: str
    note: str | None = None
    cites: list[Citation] = []


class Proposal(BaseModel):
    actions: list[Action]


async def ask(calls: Calls, prompt: str = PROMPT) -> Proposal:
    return await calls.ask("propose", "Find the lessons.", prompt, Proposal)


def settings_with(**values: Any) -> DreamingSettings:
    return DreamingSettings(
        **{"nats_url": "nats://unused"} | {f"dream_{name}": value for name, value in values.items()}
    )


class Endpoint:
    def __init__(self, model: StandIn, monkeypatch: pytest.MonkeyPatch) -> None:
        self.spent, self.telemetry = Spent(), Telemetry("dreaming")
        self._model, self._monkeypatch = model, monkeypatch
        self._clients: list[ModelClient] = []

    def calls(self, provider: str, **settings: Any) -> Calls:
        name, path = PROVIDERS[provider]
        if provider == "bedrock":
            # boto3 sends an API key only over TLS, so these requests are signed.
            settings["api_key"] = None
            for variable, value in {
                "DEFAULT_REGION": "us-east-1",
                "ACCESS_KEY_ID": KEY,
                "SECRET_ACCESS_KEY": "x",
            }.items():
                self._monkeypatch.setenv(f"AWS_{variable}", value)
        if path is None:
            # A base URL would select Chat Completions, so it is the default address that has to change.
            make, url = openai.OpenAIProvider._create_openai_client, {"base_url": f"{self._model.url}/v1"}
            self._monkeypatch.setattr(
                openai.OpenAIProvider, "_create_openai_client", lambda self, **given: make(self, **given | url)
            )
        usual = {"model": name, "api_key": KEY, "base_url": None if path is None else self._model.url + path}
        self._clients.append(ModelClient(settings_with(**usual | settings), self.telemetry))
        return self._clients[-1].calls(self.spent)

    async def close(self) -> None:
        for client in self._clients:
            await client.close()
