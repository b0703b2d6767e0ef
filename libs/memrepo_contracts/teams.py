"""Teams as callers see them, and the requests to the policy service, which keeps their members."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from memrepo_contracts.ids import DriveId, PlatformId
from memrepo_contracts.messages import Done, Request
from memrepo_contracts.policy import Switch, Switched

TeamAccess = Literal["write", "read"]


class Team(BaseModel):
    team: str
    drive: str
    members: dict[str, TeamAccess]


class ListedTeam(BaseModel):
    team: str
    drive: str
    access: TeamAccess | None = Field(description="In a user's list: what they may do.")


class TeamPage(BaseModel):
    teams: list[ListedTeam]
    next: str | None


class SetTeam(Switch[Team]):
    """Makes the team or replaces its members, if they are given, and answers with it."""

    channel = "memrepo.teams.set"
    reply = Switched[Team]

    org: PlatformId
    team: PlatformId
    members: dict[str, TeamAccess] | None = None


class ListTeams(Request[TeamPage]):
    """Returns a page of an organization's teams, or of one member's."""

    channel = "memrepo.teams.list"
    reply = TeamPage

    org: PlatformId
    member: DriveId | None = None
    limit: int
    cursor: str | None


class LeaveTeams(Request[Done]):
    """Takes a user who is deleted out of every team."""

    channel = "memrepo.teams.leave"
    reply = Done

    member: DriveId


REQUESTS: tuple[type[Request[Any]], ...] = (SetTeam, ListTeams, LeaveTeams)
