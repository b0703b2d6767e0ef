"""Requests to the policy service, their replies, and the notification that a switch has changed."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from memrepo_contracts.events import Level
from memrepo_contracts.ids import DriveId, PlatformId
from memrepo_contracts.messages import Access, Message, Readiness, Request
from memrepo_contracts.orgs import CountTokens, Dreaming, HoldTokens, OrgSettings
from memrepo_contracts.problems import Reason
from memrepo_contracts.users import Users

Mode = Literal["default_on", "always_on", "always_off"]
Role = Literal["member", "org_admin", "enterprise_admin"]
Action = Literal["read", "write", "export", "erase", "mount"]


class Enterprise(BaseModel):
    enterprise: str
    mode: Mode


class Org(OrgSettings):
    org: str
    enterprise: str | None
    enabled: bool = Field(description="Whether memory is on, once the enterprise's mode is applied.")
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


class Permit(BaseModel, validate_by_name=True, serialize_by_alias=True):
    """The reply to `Decide` when the action is allowed. A refusal is raised as a `Problem`."""

    generation: str = Field("", alias="life", description="The drive's, as in `Membership`.")
    access: Access = Field("none", description="For `mount`, what the session may do on that drive now.")
    off: tuple[tuple[float, float], ...] = Field((), description="If asked for, the times at which memory was off.")
    max_drive_bytes: int | None = Field(None, description="The organization's limit, if it has one.")
    dreaming: Dreaming | None = Field(None, description="The organization's settings, if they were asked for.")


Value = TypeVar("Value", bound=BaseModel)


class Switched(BaseModel, Generic[Value], validate_by_name=True, serialize_by_alias=True):
    """The reply to a `Switch`: the value as it now stands, or else the version to send the request again with."""

    value: Value | None = Field(None, description="Null if nothing was done, because the request must name `version`.")
    version: int = 0
    generation: str | None = Field(None, alias="life", description="A member's, as in `Membership`.")
    guidance: str | None = Field(None, description="That of a member's organization.")


class Switch(Request[Switched[Value]], Generic[Value]):
    """Changes a switch only if it names the stored version, so a copy that is handled late undoes no later change."""

    version: int | None = None


class Decide(Request[Permit]):
    """Returns a permit if the actor may do this with the drive now, and otherwise fails with the reason."""

    channel = "memrepo.policy.decide"
    reply = Permit

    drive: DriveId
    action: Action
    with_off_times: bool = False
    with_dreaming: bool = False


class SetEnterprise(Switch[Enterprise]):
    """Sets what is given, and answers with the enterprise."""

    channel = "memrepo.policy.enterprise"
    reply = Switched[Enterprise]

    enterprise: PlatformId
    mode: Mode | None = None


class ListOrgs(Request[Orgs]):
    """Returns a page of the organizations: all, those of one enterprise, or only one."""

    channel = "memrepo.policy.orgs"
    reply = Orgs

    enterprise_key: str | None = None
    org_key: str | None = None
    limit: int
    cursor: str | None


class SetOrg(Switch[Org]):
    """Sets what is given, and answers with the organization."""

    channel = "memrepo.policy.org"
    reply = Switched[Org]

    org: PlatformId
    enterprise: PlatformId | None = None
    enabled: bool | None = None
    settings: dict[str, str | int | None] = Field({}, description="The changes, as for `OrgSettings.patched`.")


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
    team: str | None = None
    deleted_at: float = Field(0, description="Anything older than this belongs to a deleted user with the same id.")


class Names(BaseModel):
    names: list[Name] = Field(description="In the order asked. Empty for one that is not known, or no longer.")


class LookUpNames(Request[Names]):
    """Returns the platform's ids behind our hashes, for events and cards that are going out."""

    channel = "memrepo.policy.names"
    reply = Names

    keys: list[tuple[Level, str]] = Field(description="Each as in `PolicyChanged`.")


class SwitchesHeld(BaseModel):
    """The switches above a member as they were set, whether they take effect or not."""

    enterprise: str | None
    mode: Mode
    org_enabled: bool
    personal: bool


class Membership(BaseModel, validate_by_name=True, serialize_by_alias=True):
    generation: str | None = Field(
        alias="life", description="Null for an unknown member. One who is deleted and comes back has another."
    )
    deleting: bool
    was_deleted: bool
    has_drive: bool
    switches: SwitchesHeld


class LookUpMember(Request[Membership]):
    """Returns what is known of a member or a team. Unlike `SetMember`, it stores nothing."""

    channel = "memrepo.policy.membership"
    reply = Membership

    drive: DriveId


class Person(BaseModel, validate_by_name=True, serialize_by_alias=True):
    org: str
    user: str
    enterprise: str | None
    generation: str = Field(alias="life")
    member: Member


class Identified(BaseModel):
    person: Person | None = Field(description="Null for an unknown user, and from the start of a deletion.")


class LookUpPerson(Request[Identified]):
    """Returns whose drive this is, and whether they have memory. It stores nothing."""

    channel = "memrepo.policy.person"
    reply = Identified

    drive: DriveId


class ListUsers(Request[Users]):
    """Returns a page of the members of an organization who have a drive."""

    channel = "memrepo.policy.users"
    reply = Users

    org: PlatformId
    limit: int
    cursor: str | None


class Marked(BaseModel):
    state: Literal["held", "taken", "gone"] = Field(description="Held by this job, taken by another, or deleted.")


class MarkMember(Request[Marked], validate_by_name=True, serialize_by_alias=True):
    """Closes a member's or a team's drive to all but its deletion, or with `finish` forgets whose it was."""

    channel = "memrepo.policy.mark"
    reply = Marked

    drive: DriveId
    generation: str = Field(alias="life")
    deleter: str
    finish: bool = False


class Deletion(BaseModel, frozen=True):
    """The progress of an organization's latest deletion."""

    number: int = Field(0, description="Counts the organization's deletions from 1.")
    enterprise_key: str | None = Field(None, description="The key of the enterprise that the organization was in.")
    through: int = Field(0, description="The position up to which its members are deleted.")
    users: int = 0
    started_at: datetime | None = None
    finished_at: datetime | None = None

    @property
    def running(self) -> bool:
        return self.started_at is not None and self.finished_at is None


class AdvanceOrgDeletion(Request[Deletion]):
    """Begins the deletion with this number if it is the next, or notes its progress. Without a number, only reads."""

    channel = "memrepo.policy.deletion"
    reply = Deletion

    org_key: str
    number: int | None = None
    through: int = 0
    finish: bool = False


class MemberToDelete(BaseModel, validate_by_name=True, serialize_by_alias=True):
    drive: DriveId
    generation: str = Field(alias="life")


class MembersToDelete(BaseModel):
    members: list[MemberToDelete]
    through: int = Field(description="Where the page began, if there is no more.")


class ListMembersToDelete(Request[MembersToDelete]):
    """Returns a page of the members that an organization's deletion has yet to reach."""

    channel = "memrepo.policy.leavers"
    reply = MembersToDelete

    org_key: str
    number: int
    after: int
    limit: int


class CheckPolicy(Request[Readiness]):
    """Returns whether the switches can be read."""

    channel = "memrepo.policy.ready"
    reply = Readiness


class PolicyChanged(Message):
    """Tells services to drop their cached decisions. It may be lost, since none is cached for over a second."""

    channel = "memrepo.events.policy.changed"

    level: Level
    key: str = Field(description="The hash of the enterprise's or organization's id, or the drive's id.")


REQUESTS: tuple[type[Request[Any]], ...] = (
    Decide,
    SetEnterprise,
    ListOrgs,
    SetOrg,
    SetMember,
    LookUpNames,
    LookUpMember,
    LookUpPerson,
    ListUsers,
    MarkMember,
    AdvanceOrgDeletion,
    ListMembersToDelete,
    HoldTokens,
    CountTokens,
    CheckPolicy,
)
