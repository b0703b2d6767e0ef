"""The part of the gateway's settings that the webhooks use."""

from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class WebhookConfig:
    allowed_hosts: str  # separated by commas
    timeout_seconds: float
    max_webhooks: int
    event_seconds: int
    instance: str | None
    token_secrets: Sequence[str] = field(repr=False)
