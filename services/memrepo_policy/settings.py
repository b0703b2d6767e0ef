"""The policy service's settings."""

from pydantic import Field

from memrepo_runtime.settings import RuntimeSettings


class PolicySettings(RuntimeSettings):
    audit_seconds: int = Field(365 * 86_400, ge=1, le=10**9)
