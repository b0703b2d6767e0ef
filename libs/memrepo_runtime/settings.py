from typing import Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class RuntimeSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEMREPO_", env_ignore_empty=True)

    # It may hold a password or a token.
    nats_url: SecretStr
    nats_replicas: int = Field(1, ge=1, le=5)
    request_timeout_seconds: float = Field(10, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
