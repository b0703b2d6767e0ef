"""Tests the dream's language model with one small question that contains no user data."""

from pydantic import BaseModel

from memrepo_cli.doctor.findings import Finding
from memrepo_cli.host.settings import settings_of
from memrepo_contracts.dreams import Spent
from memrepo_dreaming.provider.errors import ModelError, Unavailable
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry import Telemetry, configure_logs

# Long enough for a local server to load its model.
_MAX_SECONDS = 120


class Colours(BaseModel):
    colours: list[str]


async def examine() -> Finding:
    """Test the model that this process's settings name. The dreaming service may have other settings."""
    try:
        settings = settings_of(DreamingSettings, "The dreaming service", {"nats_url": "nats://unused"})
        if not settings.dream_model:
            return Finding("ok", "model", "MEMREPO_DREAM_MODEL is not set here. Without one, dreams use only rules.")
        return await _try(settings)
    except CannotStart as error:
        return Finding("fault", "model", str(error))


async def _try(settings: DreamingSettings) -> Finding:
    from memrepo_dreaming.provider.client import ModelClient

    configure_logs("error")  # The finding says what the client's warnings would.
    settings.dream_max_seconds = min(settings.dream_max_seconds, _MAX_SECONDS)
    client, spent = ModelClient(settings, Telemetry("doctor")), Spent()
    try:
        await client.calls(spent).ask("check", "List the colours in the text.", "A red and white flag.", Colours)
    except ModelError as error:
        names = (
            "MODEL, BASE_URL, API_KEY and ANSWER_TOKENS" if isinstance(error, Unavailable) else "OUTPUT_MODE and caps"
        )
        return Finding("fault", "model", f"{settings.dream_model}: {error} Check the MEMREPO_DREAM_ settings: {names}.")
    finally:
        await client.close()
    tokens = spent.input_tokens + spent.output_tokens
    return Finding("ok", "model", f"{settings.dream_model} answered in {spent.seconds:.1f} s, for {tokens:,} tokens.")
