"""An organization's users, a user's sessions, and the deletion of an organization, as callers see them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.sessions import SessionState


class User(BaseModel):
    user: str
    drive: str
    personal: bool


class Users(BaseModel):
    users: list[User]
    next: str | None


class SessionSummary(SessionState):
    enabled: bool = Field(description="The decision when it was last opened; `reason` says why not.")
    messages: int = Field(description="How many messages were accepted.")
    saves: int = Field(description="How many saves and pushes were acknowledged.")
    refusals: int = Field(
        description="Saves and pushes that were refused, and reads that its access or a switch forbade."
    )


class UserSessions(BaseModel):
    sessions: list[SessionSummary]
    next: str | None


class OrgDeletion(BaseModel):
    status: Literal["running", "done"]
    deleted_users: int = Field(description="So far.")
    started_at: datetime
    finished_at: datetime | None
