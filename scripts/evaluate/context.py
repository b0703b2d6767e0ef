"""What every row is scored with: the models, the server and the day."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel

from memrepo_contracts.dreams import Spent
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.secret_scan.scanner import SecretScanner
from memrepo_runtime.telemetry.telemetry import Telemetry
from scripts.evaluate.data import Row
from scripts.evaluate.over_http import Server

if TYPE_CHECKING:
    from memrepo_dreaming.provider.client import ModelClient

M = TypeVar("M", bound=BaseModel)


@dataclass
class Context:
    model: "ModelClient | None"
    judge: "ModelClient | None"
    scanner: SecretScanner
    today: datetime
    server: Server | None  # None for a set that is planned in this process
    scenarios: dict[str, Row]  # by id, for the proposals
    record: Path | None

    async def ask_judge(self, instructions: str, prompt: str, answer: type[M]) -> M:
        assert self.judge
        return await self.judge.calls(Spent()).ask("judge", instructions, prompt, answer)


def client_of(settings: DreamingSettings) -> "ModelClient | None":
    if not settings.dream_model:
        return None
    from memrepo_dreaming.provider.client import ModelClient

    return ModelClient(settings, Telemetry("dreaming"))


def judge_settings(model: str | None, dream: DreamingSettings) -> DreamingSettings:
    """Read `MEMREPO_JUDGE_*` in place of `MEMREPO_DREAM_*`. Of the dream's settings, only the time limit is shared."""
    defaults = {
        name: field.default for name, field in DreamingSettings.model_fields.items() if name.startswith("dream_")
    }
    defaults["dream_max_seconds"] = dream.dream_max_seconds
    given = {name: os.environ.get(name.upper().replace("DREAM_", "MEMREPO_JUDGE_")) for name in defaults}
    own = {name: value for name, value in given.items() if value}
    return DreamingSettings(nats_url=dream.nats_url, **defaults | own | {"dream_model": model})
