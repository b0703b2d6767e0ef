"""Requests to the policy service, and its event."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from memrepo_contracts.events import Level
from memrepo_contracts.ids import DriveId, PlatformId
from memrepo_contracts.messages import Message, Readiness, Request
from memrepo_contracts.problems import Reason

Mode = Literal["default_on", "always_on", "always_off"]
Action = Literal["read", "write", "export", "erase"]


class Enterprise(BaseModel):
    enterprise: str
    mode: Mode


class Org(BaseModel):
    org: str
    enterprise: str | None
    enabled: bool = Field(description="As it takes effect.")
    locked: bool = Field(description="The enterprise is always on or always off.")


class Orgs(BaseModel):
    orgs: list[Org]
    next: str | None


class Member(BaseModel):
    drive: str
    personal: bool
    enabled: bool
    reason: Reason | None
    tab_visible: bool


class Permit(BaseModel):
    """A yes. A no is a problem."""


Value = TypeVar("Value", bound=BaseModel)


class Switched(BaseModel, Generic[Value]):
    value: Value | None = Field(None, description="Null if nothing was done, for want of the right version.")
    version: int = 0


class Switch(Request[Switched[Value]], Generic[Value]):
    """Changes a switch only if it names the stored version, so a copy that is handled late undoes no later change."""

    version: int | None = None


class Decide(Request[Permit]):
    """Whether the actor may do this with the drive, now."""

    channel = "memrepo.policy.decide"
    reply = Permit

    drive: DriveId
    action: Action


class SetEnterprise(Switch[Enterprise]):
    """Sets what is given, and answers with the enterprise."""

    channel = "memrepo.policy.enterprise"
    reply = Switched[Enterprise]

    enterprise: PlatformId
    mode: Mode | None = None


class ListOrgs(Request[Orgs]):
    """The organizations of an enterprise."""

    channel = "memrepo.policy.orgs"
    reply = Orgs

    enterprise: PlatformId
    limit: int
    cursor: str | None


class SetOrg(Switch[Org]):
    """Sets what is given, and answers with the organization."""

    channel = "memrepo.policy.org"
    reply = Switched[Org]

    org: PlatformId
    enterprise: PlatformId | None = None
    enabled: bool | None = None


class SetMember(Switch[Member]):
    """Sets what is given, and answers with whether the user has memory, for this actor."""

    channel = "memrepo.policy.member"
    reply = Switched[Member]

    org: PlatformId
    user: PlatformId
    personal: bool | None = None
    enterprise: PlatformId | None = Field(None, description="Links the organization if it has no enterprise yet.")


class Name(BaseModel):
    enterprise: str | None = None
    org: str | None = None
    user: str | None = None


class Names(BaseModel):
    names: list[Name] = Field(description="In the order asked. Empty for one that is not known, or no longer.")


class LookUpNames(Request[Names]):
    """The platform's ids behind our digests, for events that are going out."""

    channel = "memrepo.policy.names"
    reply = Names

    keys: list[tuple[Level, str]] = Field(description="Each as in `PolicyChanged`.")


class CheckPolicy(Request[Readiness]):
    """Whether the switches can be read."""

    channel = "memrepo.policy.ready"
    reply = Readiness


class PolicyChanged(Message):
    """A switch was set. Only a hint to ask again sooner: no yes is kept for over a second anyway."""

    channel = "memrepo.events.policy.changed"

    level: Level
    key: str = Field(description="The digest of the enterprise or organization, or the drive.")


REQUESTS: tuple[type[Request[Any]], ...] = (
    Decide,
    SetEnterprise,
    ListOrgs,
    SetOrg,
    SetMember,
    LookUpNames,
    CheckPolicy,
)
