"""An organization's settings and usage, and the requests that count its tokens and list the operator's models."""

from datetime import date
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.messages import Done, Request

DreamMode = Literal["apply", "review", "off"]
# Why an organization's dreams do without the model that they would use.
ModelWithheld = Literal["allowance", "unknown_model"]

MAX_GUIDANCE_CHARS = 2_000


class Dreaming(BaseModel, frozen=True):
    mode: DreamMode = Field("apply", description="`review` holds each dream until it is approved. `off` runs none.")
    guidance: str | None = Field(None, description="What to keep and what never to keep, for agents and dreams.")
    model: str | None = Field(None, description="A name from `GET /v1/models`. Null for the default model.")
    monthly_tokens: int | None = Field(None, description="For all dreams in a calendar month (UTC). Null: no limit.")


class OrgSettings(BaseModel):
    dreaming: Dreaming = Dreaming()
    max_drive_bytes: int | None = Field(None, description="For each drive's files. The server's own limit holds too.")

    def flattened(self) -> dict[str, str | int | None]:
        """Return each setting under its path, such as `dreaming.mode`."""
        nested = {f"dreaming.{name}": value for name, value in self.dreaming}
        return nested | {"max_drive_bytes": self.max_drive_bytes}

    def patched(self, changes: dict[str, str | int | None]) -> "OrgSettings":
        """Return the settings with these changes, which are named as in `flattened`. Null restores a default."""
        values = {name: value for name, value in (self.flattened() | changes).items() if value is not None}
        size = values.pop("max_drive_bytes", None)
        dreaming = {name.removeprefix("dreaming."): value for name, value in values.items()}
        return OrgSettings.model_validate({"dreaming": dreaming, "max_drive_bytes": size})


class TokenGrant(BaseModel):
    left: int = Field(description="Of the tokens that were wanted, those that the allowance has left.")
    is_held: bool = Field(description="If some are left but not held, running dreams have them. Ask again shortly.")


class HoldTokens(Request[TokenGrant]):
    """Sets aside some of the organization's monthly tokens for one run of a dream. Without a holder, it only reads."""

    channel = "memrepo.policy.tokens-hold"
    reply = TokenGrant

    org_key: str
    holder: str | None
    wanted: int
    seconds: float = Field(description="The hold lapses unless it is renewed within this time.")


class CountTokens(Request[Done]):
    """Records all that a holder has used so far, and renews its hold. With no `seconds` left, it ends the hold."""

    channel = "memrepo.policy.tokens-count"
    reply = Done

    org_key: str
    holder: str
    used: int
    seconds: float


class NamedModel(BaseModel):
    name: str = Field(description="What an organization's `dreaming.model` is set to.")
    model: str = Field(description="The provider and its model, as a dream reports it.")


class Models(BaseModel):
    models: list[NamedModel]
    default: str | None = Field(description="The model of organizations that name none. Null if there is none.")


class ListModels(Request[Models]):
    """Returns the models that the dreaming service has, without their endpoints and keys."""

    channel = "memrepo.models.list"
    reply = Models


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
