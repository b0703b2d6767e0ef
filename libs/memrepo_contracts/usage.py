"""An organization's usage as callers see it, and the records that it is counted from."""

from datetime import date
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from memrepo_contracts.messages import Message


class DayUsage(BaseModel):
    day: date = Field(description="In UTC.")
    active_users: int = Field(description="Users who opened or used a session with memory on, each once.")
    sessions: int = Field(description="Sessions that were opened with memory on. Resuming one adds nothing.")
    saves: int = Field(description="Saves, pushes, imports and reverts that changed a drive, but not a dream's.")
    searches: int = Field(description="Searches and recalls that were answered.")
    messages: int = Field(description="Messages that were accepted.")
    dreams: int = Field(description="Dreams that ended or were held, and did not fail.")
    input_tokens: int = Field(description="Of all dreams, failed ones too.")
    output_tokens: int


class OrgUsage(BaseModel):
    days: list[DayUsage] = Field(description="Every day of the range, oldest first.")
    stored_bytes: int = Field(description="The size of the files in the organization's drives now, without history.")


class Use(NamedTuple):
    """Something that happened at a gateway, and is in no event."""

    what: Literal["sessions", "searches", "messages"]
    day: int  # since 1970
    org: str  # its key
    user: str | None  # the drive of the user who was active, if any


class MeterRecord(BaseModel):
    """One message of the meter's stream."""

    format: Literal[1] = 1
    uses: list[tuple[Use, int]] = Field(default_factory=list, description="Each with how often. 0 is activity alone.")
    claimed_by: str | None = None


class UsesRecorded(Message):
    """Hands the counter what another gateway has just recorded. If it is lost, the counter reads the stream."""

    channel = "memrepo.usage.recorded"

    records: dict[int, MeterRecord] = Field(description="By sequence.")
