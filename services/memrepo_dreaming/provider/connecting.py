"""Makes the model that the settings name, with pydantic-ai's own providers and profiles. It sends no request."""

import inspect
import logging
import os
import re
import warnings
from collections.abc import Mapping
from typing import Any

import pydantic_ai
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.gateway import gateway_provider

from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart

# The `system` of a model that is set as `openai:` with a base URL.
COMPATIBLE = "openai-compatible"

_EXTRAS = ("bedrock", "groq", "mistral")
_LIBRARIES = ("pydantic", "pydantic_ai", "anthropic", "openai", "google", "google_genai", "botocore", *_EXTRAS)
# What a named model's client may read of the environment: how this machine reaches any endpoint.
_SHARED = re.compile(r"(?i:(?:https?|all|no)_proxy)|SSL_CERT_(?:FILE|DIR)|\w+_CA_BUNDLE|PATH|TMPDIR|TZ|LANG|LC_\w+")


def connect_alone(settings: DreamingSettings, variables: Mapping[str, str]) -> Model:
    """Return a named model, whose client has seen only these of the providers' variables.

    The libraries read keys, endpoints and headers from the environment when a client is made. Those belong to the
    default model, and no list of them would stay complete, so all are hidden meanwhile.
    """
    hidden = {name: os.environ.pop(name) for name in list(os.environ) if not _SHARED.fullmatch(name)}
    hidden |= {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        return connect(settings)
    finally:
        for name in variables:
            del os.environ[name]
        os.environ.update(hidden)


def connect(settings: DreamingSettings) -> Model:
    """Return the model, or raise `CannotStart` with what to set or install."""
    kind, _, name = (part.strip() for part in (settings.dream_model or "").partition(":"))
    try:
        provider_class = infer_provider_class(kind if name else "")
    except (ValueError, UserError):
        raise CannotStart(
            "MEMREPO_DREAM_MODEL names no model that memrepo can call. Set it to <provider>:<model>, such as "
            "anthropic:<model> or openai:<model>; for any compatible endpoint, set MEMREPO_DREAM_BASE_URL too."
        ) from None
    except ImportError:
        installs = (f"Run: pip install 'memrepo[{extra}]'" for extra in _EXTRAS if extra in kind)
        remedy = next(installs, "Use its OpenAI-compatible endpoint, with openai:<model> and MEMREPO_DREAM_BASE_URL.")
        raise CannotStart(f"The client library for {kind} is not installed. {remedy}") from None
    url = settings.dream_base_url or (os.getenv("OPENAI_BASE_URL") if kind == "openai" else None)
    key = settings.dream_api_key.get_secret_value().strip() if settings.dream_api_key else ""
    if not key and provider_class.credential_env_vars and not kind.startswith("gateway/"):
        # A server of one's own may need no key, but the clients insist on one.
        key = (provider_class.credential_from_env() or "").strip() or ("none" if url else "")
    if not (key.isascii() and key.isprintable()):
        raise CannotStart(
            "The model's key is not one line of ASCII. Check MEMREPO_DREAM_API_KEY or the provider's own."
        )
    try:
        if kind == "openai" and url:
            return infer_model(f"openai-chat:{name}", lambda _: _compatible(name, key, url))
        return infer_model(f"{kind}:{name}", lambda _: _provider(kind, key or None, url, settings.dream_max_seconds))
    except Exception as error:
        # The message is written for programmers and may hold the address, so only a variable's name is taken from it.
        named = re.search(r"`([A-Z][A-Z0-9]*_[A-Z0-9_]+)`", str(error)) if isinstance(error, UserError) else None
        lacking = named[1] if named else "AWS_DEFAULT_REGION" if "region_name" in str(error) else None
        raise CannotStart(
            f"No client for {kind} could be made ({f'{lacking} is not set' if lacking else type(error).__name__}). "
            "Check MEMREPO_DREAM_API_KEY, MEMREPO_DREAM_BASE_URL, the provider's own variables and any proxy."
        ) from None


def keep_quiet() -> None:
    """Silence the libraries' warnings and logs, which may quote a prompt, and the banner with its check for updates."""
    pydantic_ai.BANNER_ENABLED = False
    warnings.filterwarnings("ignore", category=pydantic_ai.DeprecatedModelWarning)
    warnings.filterwarnings("ignore", module=rf"(?:{'|'.join(_LIBRARIES)}|memrepo_dreaming\.provider)\b")
    for library in _LIBRARIES:
        logging.getLogger(library).setLevel(logging.CRITICAL)


def _provider(kind: str, key: str | None, url: str | None, seconds: float) -> Provider[Any]:
    if kind.startswith("gateway/"):
        return gateway_provider(kind.removeprefix("gateway/"), api_key=key, base_url=url)
    if url and kind == "anthropic":
        url = url.rstrip("/").removesuffix("/v1")
    provider_class = infer_provider_class(kind)
    accepted = inspect.signature(provider_class).parameters
    address = next((name for name in ("base_url", "azure_endpoint", "api_base") if name in accepted), "base_url")
    options: dict[str, Any] = {"api_key": key, address: url, "aws_read_timeout": seconds if kind == "bedrock" else None}
    provider = provider_class(**{name: value for name, value in options.items() if value})
    if kind == "bedrock":
        # Retries are ours to count, and boto3 takes no `max_retries` for a request.
        provider.client.meta.events.register_first("needs-retry.bedrock-runtime", lambda **_: False)
    return provider


def _compatible(name: str, key: str, url: str) -> Provider[Any]:
    """Ollama and DeepSeek ignore `max_completion_tokens`, so only OpenAI's reasoning models, which need it, get it."""
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    reasons = bool(openai_model_profile(name.removeprefix("openai/")).get("openai_supports_reasoning"))
    profile = OpenAIModelProfile(supports_json_schema_output=True, openai_chat_supports_max_completion_tokens=reasons)
    return OpenAICompatibleProvider(COMPATIBLE, base_url=url, api_key=key, profile=profile)
