"""The model that the settings name."""

import os
import warnings
from collections.abc import Awaitable, Callable
from typing import NamedTuple

import pydantic_ai
from pydantic_ai.models import Model

from memrepo_dreaming.settings import Settings
from memrepo_runtime.errors import CannotStart

# Nothing else has a timeout: a dream's own cap ends the wait for an answer.
_CONNECT_SECONDS = 4


class Connection(NamedTuple):
    model: Model
    close: Callable[[], Awaitable[None]] | None = None


def connect(settings: Settings) -> Connection:
    """Sends nothing. The clients never retry, since each request is counted against the dream's caps."""
    provider, _, name = (settings.dream_model or "").strip().partition(":")
    if provider not in _PROVIDERS or not name.strip():
        raise CannotStart(
            "MEMREPO_DREAM_MODEL names no model that memrepo can call. Set it to anthropic:<model> or openai:<model>; "
            "for any compatible endpoint, set MEMREPO_DREAM_BASE_URL too."
        )
    variable = f"{provider.upper()}_API_KEY"
    key = (settings.dream_api_key.get_secret_value() if settings.dream_api_key else os.getenv(variable, "")).strip()
    if not key and not settings.dream_base_url:
        raise CannotStart(f"MEMREPO_DREAM_MODEL is set, but no key is. Set MEMREPO_DREAM_API_KEY or {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise CannotStart(f"The model's key is not one line of ASCII. Check MEMREPO_DREAM_API_KEY or {variable}.")
    try:
        return _PROVIDERS[provider](name.strip(), key or "none", settings.dream_base_url)
    except Exception as error:
        raise CannotStart(
            f"No model client could be made ({type(error).__name__}). Check MEMREPO_DREAM_BASE_URL and any proxy."
        ) from None


def keep_quiet() -> None:
    """Only JSON goes to stderr, and a warning may quote what a model said."""
    pydantic_ai.BANNER_ENABLED = False
    warnings.filterwarnings("ignore", category=pydantic_ai.DeprecatedModelWarning)
    warnings.filterwarnings("ignore", module=r"(?:pydantic|pydantic_ai|anthropic|openai)\b")


def _anthropic(name: str, key: str, url: str | None) -> Connection:
    from anthropic import AsyncAnthropic, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    root = url.rstrip("/").removesuffix("/v1") if url else None
    client = AsyncAnthropic(api_key=key, base_url=root, max_retries=0, timeout=Timeout(None, connect=_CONNECT_SECONDS))
    return Connection(AnthropicModel(name, provider=AnthropicProvider(anthropic_client=client)), client.close)


def _openai(name: str, key: str, url: str | None) -> Connection:
    from openai import AsyncOpenAI, Timeout
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = AsyncOpenAI(api_key=key, base_url=url, max_retries=0, timeout=Timeout(None, connect=_CONNECT_SECONDS))
    provider = (
        OpenAICompatibleProvider("openai", openai_client=client, profile={"supports_json_schema_output": True})
        if url
        else OpenAIProvider(openai_client=client)
    )
    return Connection(OpenAIChatModel(name, provider=provider), client.close)


_PROVIDERS = {"anthropic": _anthropic, "openai": _openai}
