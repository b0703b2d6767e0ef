"""The calls for the memory switches of enterprises, organizations and users, and for sign-in links."""

from collections.abc import AsyncGenerator

from memrepo_client._transport.codec import route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_contracts.policy import Enterprise, Member, Mode, Org, Orgs, Role
from memrepo_contracts.sessions import Page, ViewerLink


class PolicyCalls:
    _connection: Connection

    @call
    async def get_enterprise(self, enterprise: str) -> Enterprise:
        """Return an enterprise's mode."""
        return await self._connection.ask(Enterprise, "GET", route("enterprises", enterprise))

    @call
    async def set_enterprise(self, enterprise: str, *, mode: Mode) -> Enterprise:
        """Set an enterprise's mode. `always_on` and `always_off` lock the switches of its organizations."""
        return await self._connection.ask(Enterprise, "PATCH", route("enterprises", enterprise), {"mode": mode})

    @listing
    async def orgs(self, enterprise: str, *, page_size: int = 100) -> AsyncGenerator[Org, None]:
        """Yield the organizations of an enterprise."""
        async for page in self._connection.pages(Orgs, route("enterprises", enterprise, "orgs"), limit=page_size):
            for org in page.orgs:
                yield org

    @call
    async def get_org(self, org: str) -> Org:
        """Return an organization's switch, with its enterprise's mode applied."""
        return await self._connection.ask(Org, "GET", route("orgs", org))

    @call
    async def set_org(self, org: str, *, enabled: bool | None = None, enterprise: str | None = None) -> Org:
        """Set an organization's switch, or link the organization to an enterprise."""
        return await self._connection.ask(
            Org, "PATCH", route("orgs", org), without_none(enabled=enabled, enterprise=enterprise)
        )

    @call
    async def get_user(self, org: str, user: str) -> Member:
        """Return a user's drive id, and whether they have memory."""
        return await self._connection.ask(Member, "GET", route("orgs", org, "users", user))

    @call
    async def set_user(self, org: str, user: str, *, personal: bool) -> Member:
        """Set a user's own switch."""
        return await self._connection.ask(Member, "PATCH", route("orgs", org, "users", user), {"personal": personal})

    @call
    async def create_viewer(
        self,
        org: str,
        user: str,
        *,
        role: Role = "member",
        page: Page | None = None,
        card: str | None = None,
        drive: str | None = None,
    ) -> ViewerLink:
        """Return a single-use URL that signs a browser in to a user's Memory page, and a token. Both last an hour.

        With `card`, a revision, the URL shows only that card, for a frame in a chat. `drive` names a team's drive.
        """
        body = without_none(org=org, user=user, role=role, page=page, card=card, drive=drive)
        return await self._connection.ask(ViewerLink, "POST", route("viewers"), body)
