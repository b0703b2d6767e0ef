"""Tests each of the dream's language models with one small question that contains no user data."""

from collections.abc import AsyncIterator

from pydantic import BaseModel

from memrepo_cli.doctor.findings import Finding
from memrepo_cli.host.settings import settings_of
from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.catalog import client_for
from memrepo_dreaming.provider.errors import ModelError, Unavailable
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry, configure_logs

# Long enough for a local server to load its model.
_MAX_SECONDS = 120


class Colours(BaseModel):
    colours: list[str]


async def examine() -> AsyncIterator[Finding]:
    """Test the models that this process's settings name. The dreaming service may have other settings."""
    try:
        settings = settings_of(DreamingSettings, "The dreaming service", {"nats_url": "nats://unused"})
    except CannotStart as error:
        yield Finding("fault", "model", str(error))
        return
    if not settings.dream_model:
        others = ", unless their organization names a model" if settings.named_models else ""
        yield Finding("ok", "model", f"MEMREPO_DREAM_MODEL is not set here. Dreams use only rules{others}.")
    for name in settings.model_names:
        try:
            yield await _try(name, settings)
        except CannotStart as error:
            yield Finding("fault", "model", str(error))


async def _try(name: str | None, settings: DreamingSettings) -> Finding:
    configure_logs("error")  # The finding says what the client's warnings would.
    client, spent = client_for(name, settings, Telemetry("doctor")), Spent()
    called = f"{name} ({client.model})" if name else client.model
    try:
        calls = client.calls(spent, seconds=_MAX_SECONDS)
        await calls.ask("check", "List the colours in the text.", "A red and white flag.", Colours)
    except ModelError as error:
        names = (
            "MODEL, BASE_URL, API_KEY and ANSWER_TOKENS" if isinstance(error, Unavailable) else "OUTPUT_MODE and caps"
        )
        settings_named = "MODELS and MODEL_KEYS" if name else names
        return Finding("fault", "model", f"{called}: {error} Check the MEMREPO_DREAM_ settings: {settings_named}.")
    finally:
        await client.close()
    tokens = spent.input_tokens + spent.output_tokens
    return Finding("ok", "model", f"{called} answered in {spent.seconds:.1f} s, for {tokens:,} tokens.")
