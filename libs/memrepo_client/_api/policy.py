"""The calls for the memory switches of enterprises, organizations and users, for settings, and for sign-in links."""

from collections.abc import AsyncGenerator
from types import EllipsisType
from typing import TypedDict

from memrepo_client._transport.codec import route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_contracts.orgs import DreamMode, Models
from memrepo_contracts.policy import Enterprise, Member, Mode, Org, Orgs, Role
from memrepo_contracts.sessions import Page, ViewerLink


class DreamingChanges(TypedDict, total=False):
    """A key that is left out stays as it is, and None restores its default."""

    mode: DreamMode | None
    guidance: str | None
    model: str | None
    monthly_tokens: int | None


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
    async def orgs(self, enterprise: str | None = None, *, page_size: int = 100) -> AsyncGenerator[Org, None]:
        """Yield the organizations that the key reaches, or those of one enterprise."""
        path = route("orgs") if enterprise is None else route("enterprises", enterprise, "orgs")
        async for page in self._connection.pages(Orgs, path, limit=page_size):
            for org in page.orgs:
                yield org

    @call
    async def get_org(self, org: str) -> Org:
        """Return an organization's settings, and its switch with its enterprise's mode applied."""
        return await self._connection.ask(Org, "GET", route("orgs", org))

    @call
    async def set_org(
        self,
        org: str,
        *,
        enabled: bool | None = None,
        enterprise: str | None = None,
        dreaming: DreamingChanges | None = None,
        max_drive_bytes: int | EllipsisType | None = ...,
    ) -> Org:
        """Change what is given of an organization's switch, enterprise and settings. A size of None clears it."""
        body = without_none(enabled=enabled, enterprise=enterprise, dreaming=dreaming)
        body |= {} if max_drive_bytes is ... else {"max_drive_bytes": max_drive_bytes}
        return await self._connection.ask(Org, "PATCH", route("orgs", org), body)

    @call
    async def models(self) -> Models:
        """Return the operator's models, whose names an organization's `dreaming` takes as its `model`."""
        return await self._connection.ask(Models, "GET", route("models"))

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
        language: str | None = None,
    ) -> ViewerLink:
        """Return a single-use URL that signs a browser in to a user's Memory page, and a token. Both last an hour.

        With `card`, a revision, the URL shows only that card, for a frame in a chat. `drive` names a team's drive.
        Without a `language`, such as "de", the browser chooses one.
        """
        body = without_none(org=org, user=user, role=role, page=page, card=card, drive=drive, language=language)
        return await self._connection.ask(ViewerLink, "POST", route("viewers"), body)
