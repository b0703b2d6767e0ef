"""The calls for an organization's teams."""

from collections.abc import AsyncGenerator, Mapping

from memrepo_client._transport.codec import route
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_contracts.teams import ListedTeam, Team, TeamAccess, TeamPage


class TeamCalls:
    _connection: Connection

    @call
    async def get_team(self, org: str, team: str) -> Team:
        """Return a team's members and its drive id."""
        return await self._connection.ask(Team, "GET", route("orgs", org, "teams", team))

    @call
    async def set_team(self, org: str, team: str, members: Mapping[str, TeamAccess]) -> Team:
        """Create a team, or replace all of its members."""
        return await self._connection.ask(Team, "PUT", route("orgs", org, "teams", team), {"members": members})

    @call
    async def delete_team(self, org: str, team: str) -> None:
        """Delete a team with its drive. This cannot be undone."""
        await self._connection.send("DELETE", route("orgs", org, "teams", team))

    @listing
    async def teams(
        self, org: str, *, user: str | None = None, page_size: int = 100
    ) -> AsyncGenerator[ListedTeam, None]:
        """Yield an organization's teams, or only those that `user` is in."""
        path = route("orgs", org, *(() if user is None else ("users", user)), "teams")
        async for page in self._connection.pages(TeamPage, path, limit=page_size):
            for team in page.teams:
                yield team
