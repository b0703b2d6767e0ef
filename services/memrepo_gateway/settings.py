"""The gateway's settings, which are read from `MEMREPO_*` environment variables and checked at startup."""

from pydantic import Field, PositiveInt, SecretStr, ValidationInfo, field_validator

from memrepo_gateway.auth import PlatformKey, read_keys
from memrepo_gateway.frame_origins import read_origins
from memrepo_gateway.webhooks import AllowedHosts, WebhookConfig
from memrepo_runtime.settings import RuntimeSettings


class GatewaySettings(RuntimeSettings):
    api_key: SecretStr  # several, separated by commas, for rotation
    platform_keys: SecretStr = SecretStr("")  # more of them, with names and limits, as JSON
    token_secret: SecretStr
    previous_token_secrets: SecretStr = SecretStr("")  # still accepted, separated by commas
    # Where callers reach the gateway. Unset, links are made from the address that each request came to.
    public_url: str | None = Field(None, pattern=r"^https?://\S+$")
    allowed_origins: str = ""  # may frame the pages and call the API from a browser; separated by commas
    token_seconds: PositiveInt = 86_400
    max_request_bytes: PositiveInt = 8 << 20
    max_push_bytes: PositiveInt = 64 << 20
    max_import_bytes: PositiveInt = 512 << 20
    max_changes: PositiveInt = 1_000
    max_queued_requests: PositiveInt = 8_192
    max_transcript_bytes: PositiveInt = 16 << 20
    session_seconds: PositiveInt = 90 * 86_400
    transcript_seconds: PositiveInt = 30 * 86_400
    dream_interval_seconds: int = Field(86_400, ge=1, le=10**9)
    # A copy that restarts under the same name takes its webhooks back at once. No two running copies may share one.
    instance: str | None = None
    event_seconds: int = Field(7 * 86_400, ge=1, le=10**9)
    webhook_allowed_hosts: str = ""  # separated by commas
    webhook_timeout_seconds: float = Field(10, gt=0)
    max_webhooks: int = Field(1_000, ge=1, le=5_000)

    @property
    def api_keys(self) -> dict[str, PlatformKey]:
        return read_keys(_keys(self.api_key), self.platform_keys.get_secret_value())

    @property
    def token_secrets(self) -> list[str]:
        """Return all secrets that verify tokens. The first of them also signs."""
        return list(dict.fromkeys([self.token_secret.get_secret_value(), *_keys(self.previous_token_secrets)]))

    @property
    def webhook_config(self) -> WebhookConfig:
        return WebhookConfig(
            allowed_hosts=self.webhook_allowed_hosts,
            timeout_seconds=self.webhook_timeout_seconds,
            max_webhooks=self.max_webhooks,
            event_seconds=self.event_seconds,
            instance=self.instance,
            token_secrets=self.token_secrets,
        )

    @property
    def origins(self) -> list[str]:
        return read_origins(self.allowed_origins)

    @field_validator("allowed_origins")
    @classmethod
    def _is_origins(cls, value: str) -> str:
        read_origins(value)
        return value

    @field_validator("webhook_allowed_hosts")
    @classmethod
    def _is_hosts(cls, value: str) -> str:
        AllowedHosts(value)
        return value

    @field_validator("api_key")
    @classmethod
    def _holds_a_key(cls, value: SecretStr) -> SecretStr:
        if not _keys(value):
            raise ValueError("holds no key")
        return value

    @field_validator("platform_keys")
    @classmethod
    def _are_keys(cls, value: SecretStr, info: ValidationInfo) -> SecretStr:
        read_keys(_keys(info.data.get("api_key", SecretStr(""))), value.get_secret_value())
        return value


def _keys(listed: SecretStr) -> list[str]:
    return [key for part in listed.get_secret_value().split(",") if (key := part.strip())]
