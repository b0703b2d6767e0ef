"""The audit log as callers see it, and the requests to the policy service, which keeps it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.events import Level
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import ActorKind, Done, Request

AuditKind = Literal[
    "policy.changed",
    "session.opened",
    "notes.read",
    "drive.exported",
    "drive.erased",
    "user.exported",
    "user.deleted",
    "org.deleted",
    "viewer.created",
    "team.changed",
    "team.deleted",
    "guest.mounted",
    "guest.removed",
]
Via = Literal["files", "search", "history", "card", "dreams", "erase", "messages", "activity"]


class AuditRecord(BaseModel, frozen=True):
    """An audit entry as it is stored. It has no field that could hold a note, a path, a query or a user's id."""

    id: str
    at: datetime
    kind: AuditKind
    actor: ActorKind
    key: str | None = Field(None, description="The name of the platform key, if it has one.")
    actor_drive: str | None = Field(None, description="If the actor is a viewer, their own drive.")
    drive: str | None = None
    via: Via | None = Field(None, description="With `notes.read`: what showed the notes.")
    level: Level | None = Field(None, description="With `policy.changed`: the level of the switch.")
    session: str | None = Field(None, description="With a guest's drive: the session that it is shared with.")
    change: dict[str, bool | int | str] | None = Field(None, description="What was set, and to what.")


class AuditEntry(AuditRecord, frozen=True):
    """An audit entry as callers see it, with the platform's ids of the users and the team that still exist."""

    user: str | None = Field(None, description="Whose drive it is. Null once the user has been deleted.")
    team: str | None = Field(None, description="Whose drive it is, if a team's.")
    actor_user: str | None = Field(None, description="The user whose drive `actor_drive` is.")


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next: str | None


class AuditRequest(BaseModel):
    org_key: str = Field(pattern="^[a-z2-7]+$", description="The hash of the organization's id.")


class RecordAuditEntry(AuditRequest, Request[Done]):
    """Adds an entry to the audit log, and answers once it is stored."""

    channel = "memrepo.audit.record"
    reply = Done

    kind: AuditKind
    key: str | None = None
    drive: DriveId | None = None
    via: Via | None = None
    session: str | None = None
    change: dict[str, str] | None = None
    operation: str | None = Field(description="Makes the entry unique. Without it, equal ones count once a minute.")


class ListAudit(AuditRequest, Request[AuditPage]):
    """Returns a page of an organization's audit log, newest first."""

    channel = "memrepo.audit.list"
    reply = AuditPage

    kind: AuditKind | None
    limit: int
    cursor: str | None


class DeleteAudit(AuditRequest, Request[Done]):
    """Deletes an organization's audit log."""

    channel = "memrepo.audit.delete"
    reply = Done


REQUESTS: tuple[type[Request[Any]], ...] = (RecordAuditEntry, ListAudit, DeleteAudit)
