"""The `MEMREPO_*` settings that every service has. Each service adds its own in a subclass."""

from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from memrepo_runtime.secret_scan import SecretScanner


class RuntimeSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MEMREPO_", env_ignore_empty=True)

    # It may hold a password or a token.
    nats_url: SecretStr
    nats_credentials_file: Path | None = None  # a .creds file, or an NKey seed
    nats_ca_file: Path | None = None
    nats_cert_file: Path | None = None
    nats_key_file: Path | None = None
    nats_replicas: int = Field(1, ge=1, le=5)
    request_timeout_seconds: float = Field(10, gt=0)
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    api_key: SecretStr = SecretStr("")  # only the gateway needs it; the others keep it out of notes
    credential_guard: bool = True
    credential_patterns: SecretStr = SecretStr("")  # more of them, in RE2, one on each line

    @property
    def secret_scanner(self) -> SecretScanner:
        """A new scanner for the built-in patterns, the operator's own, and the platform keys."""
        keys = [key.strip() for key in self.api_key.get_secret_value().split(",")]
        return SecretScanner(_lines(self.credential_patterns), keys=keys, is_on=self.credential_guard)

    @field_validator("credential_patterns")
    @classmethod
    def _are_patterns(cls, value: SecretStr) -> SecretStr:
        SecretScanner(_lines(value))
        return value

    @field_validator("nats_url")
    @classmethod
    def _is_addresses(cls, value: SecretStr) -> SecretStr:
        for url in value.get_secret_value().split(","):
            try:
                parts = urlsplit(url.strip() if "://" in url else f"nats://{url.strip()}")
                is_good = (
                    bool(parts.hostname) and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment
                )
            except ValueError:
                is_good = False
            if not is_good:
                raise ValueError("must be like nats://host:4222 or nats://user:password@host:4222")
        return value


def _lines(value: SecretStr) -> list[str]:
    return [line for line in value.get_secret_value().splitlines() if line.strip()]
