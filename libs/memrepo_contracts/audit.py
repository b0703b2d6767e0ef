"""The audit trail as callers see it, and the requests to the policy service, which keeps it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.activity import Done
from memrepo_contracts.events import Level
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import ActorKind, Request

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
Via = Literal["files", "search", "history", "card", "dreams", "erase"]


class AuditRecord(BaseModel, frozen=True):
    """It has no field that could hold a note, a path, a query or a user's id."""

    id: str
    at: datetime
    kind: AuditKind
    actor: ActorKind
    key: str | None = Field(None, description="The name of the platform key, if it has one.")
    actor_drive: str | None = Field(None, description="Of a viewer: their own drive.")
    drive: str | None = None
    via: Via | None = Field(None, description="With `notes.read`: what showed them.")
    level: Level | None = Field(None, description="With `policy.changed`: whose switch.")
    session: str | None = Field(None, description="With a guest's drive: the session that it is shared with.")
    change: dict[str, bool | int | str] | None = Field(None, description="What was set, and to what.")


class AuditEntry(AuditRecord, frozen=True):
    user: str | None = Field(None, description="Whose drive it is. Null once the user has been deleted.")
    team: str | None = Field(None, description="The same, for a team's drive.")
    actor_user: str | None = Field(None, description="The same, for `actor_drive`.")


class AuditPage(BaseModel):
    entries: list[AuditEntry]
    next: str | None


class AuditRequest(BaseModel):
    org_key: str = Field(pattern="^[a-z2-7]+$", description="The digest of the organization.")


class RecordAuditEntry(AuditRequest, Request[Done]):
    """Answers once the entry is stored."""

    channel = "memrepo.audit.record"
    reply = Done

    kind: AuditKind
    key: str | None = None
    drive: DriveId | None = None
    via: Via | None = None
    session: str | None = None
    change: dict[str, str] | None = None
    operation: str | None = Field(description="Makes one entry ever. Without it, the like make one a minute.")


class ListAudit(AuditRequest, Request[AuditPage]):
    """An organization's trail, newest first."""

    channel = "memrepo.audit.list"
    reply = AuditPage

    kind: AuditKind | None
    limit: int
    cursor: str | None


class DeleteAudit(AuditRequest, Request[Done]):
    """Deletes an organization's trail."""

    channel = "memrepo.audit.delete"
    reply = Done


REQUESTS: tuple[type[Request[Any]], ...] = (RecordAuditEntry, ListAudit, DeleteAudit)
