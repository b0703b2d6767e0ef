"""The routes for teams and their members. The routes that mount a guest's drive are in `sessions/routes.py`."""

from pydantic import Field, field_validator

from memrepo_contracts import ids
from memrepo_contracts.messages import Body
from memrepo_contracts.problems import Problem
from memrepo_contracts.teams import ListTeams, SetTeam, Team, TeamAccess, TeamPage
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Id, Limit, router
from memrepo_gateway.policy import apply_switch
from memrepo_runtime.bus import Bus

routes = router("Teams")

_MAX_MEMBERS = 50_000


class TeamBody(Body):
    members: dict[ids.PlatformId, TeamAccess] = Field(description="All of them: whoever is left out is removed.")

    @field_validator("members", mode="before")
    @classmethod
    def _few_enough(cls, given: object) -> object:
        # The members are counted before they are validated, which is the costly part.
        if isinstance(given, dict) and len(given) > _MAX_MEMBERS:
            raise Problem("too_large", f"A team has at most {_MAX_MEMBERS:,} members. Make several teams.")
        return given


@routes.get("/orgs/{org}/teams")
async def list_teams(call: ApiRequest, org: Id, limit: Limit = 100, cursor: Cursor = None) -> TeamPage:
    """Returns an organization's teams."""
    actor = call.caller.as_platform(content=False)
    return await call.use(Bus).ask(ListTeams(actor=actor, org=org, limit=min(limit, MAX_PAGE), cursor=cursor))


@routes.get("/orgs/{org}/users/{user}/teams")
async def list_memberships(call: ApiRequest, org: Id, user: Id, limit: Limit = 100, cursor: Cursor = None) -> TeamPage:
    """Returns the teams that a user is in, each with their access."""
    actor, member = call.caller.as_user(org, user, content=False), ids.drive_of(org, user)
    return await call.use(Bus).ask(
        ListTeams(actor=actor, org=org, member=member, limit=min(limit, MAX_PAGE), cursor=cursor)
    )


@routes.get("/orgs/{org}/teams/{team}")
async def read_team(call: ApiRequest, org: Id, team: Id) -> Team:
    """Returns a team's members and its drive."""
    return await apply_switch(call.use(Bus), SetTeam(actor=call.caller.as_platform(content=False), org=org, team=team))


@routes.put("/orgs/{org}/teams/{team}")
async def set_team(call: ApiRequest, org: Id, team: Id, body: TeamBody) -> Team:
    """Makes the team, or replaces its members. Running sessions are held to that within a second."""
    actor = call.caller.as_platform(content=False)
    return await apply_switch(call.use(Bus), SetTeam(actor=actor, org=org, team=team, members=body.members))
