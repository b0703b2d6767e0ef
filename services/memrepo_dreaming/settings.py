from typing import Literal

from pydantic import Field, PositiveInt, SecretStr

from memrepo_contracts.activity import MAX_COUNTED
from memrepo_runtime.settings import RuntimeSettings


class DreamingSettings(RuntimeSettings):
    dream_stale_days: float = Field(90, ge=0, le=MAX_COUNTED)
    dream_stale_sessions: int = Field(20, ge=0, le=MAX_COUNTED)
    max_dreams_at_once: PositiveInt = 4
    # A worker that is silent for this long counts as dead.
    dream_lease_seconds: float = Field(10, ge=1)

    dream_model: str | None = None
    dream_base_url: str | None = Field(None, pattern=r"^https?://\S+$")
    dream_api_key: SecretStr | None = None
    dream_max_tokens: PositiveInt = 400_000
    dream_max_seconds: float = Field(900, gt=0)
    # All the tokens of one call, and the answer's share of them, which is at most a quarter.
    dream_context_tokens: int = Field(100_000, ge=2_000)
    dream_answer_tokens: int = Field(16_000, ge=100)
    # How hard the model thinks. If it is not set, the model decides.
    dream_reasoning: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None = None
    # How the model is made to answer in JSON. `auto` starts with the way that suits the model, and falls back.
    dream_output_mode: Literal["auto", "tool", "native", "prompted"] = "auto"
