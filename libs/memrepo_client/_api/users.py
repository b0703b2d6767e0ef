"""The calls that list, export and delete an organization's users, and read its audit log."""

import time
from collections.abc import AsyncGenerator
from datetime import date

from memrepo_client._transport.codec import decode, route
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_contracts.audit import AuditEntry, AuditKind, AuditPage
from memrepo_contracts.orgs import OrgUsage
from memrepo_contracts.users import OrgDeletion, SessionSummary, User, Users, UserSessions

_POLL_SECONDS = 0.25


class UserCalls:
    _connection: Connection

    @listing
    async def users(self, org: str, *, page_size: int = 100) -> AsyncGenerator[User, None]:
        """Yield the organization's users who have a drive."""
        async for page in self._connection.pages(Users, route("orgs", org, "users"), limit=page_size):
            for user in page.users:
                yield user

    @listing
    async def user_sessions(
        self, org: str, user: str, *, external_id: str | None = None, page_size: int = 100
    ) -> AsyncGenerator[SessionSummary, None]:
        """Yield a user's sessions with their counts, newest first, or only the one with this `external_id`."""
        path = route("orgs", org, "users", user, "sessions")
        async for page in self._connection.pages(UserSessions, path, external_id=external_id, limit=page_size):
            for session in page.sessions:
                yield session

    @call
    async def export_user(self, org: str, user: str) -> bytes:
        """Return a zip of all the data that is stored about a user."""
        return (await self._connection.slow.send("GET", route("orgs", org, "users", user, "export"))).content

    @call
    async def delete_user(self, org: str, user: str) -> None:
        """Delete a user's drive, sessions, transcripts and dreams. This cannot be undone."""
        await self._connection.send("DELETE", route("orgs", org, "users", user))

    @call
    async def delete_org(self, org: str, *, wait: float = 0) -> OrgDeletion:
        """Start deleting an organization with all of its users, and wait up to `wait` seconds for that to finish."""
        connection, deadline = self._connection, time.monotonic() + wait
        response = await connection.send("DELETE", route("orgs", org))
        deletion = decode(OrgDeletion, response.content)
        # Use only the last part of Location, so that the key is never sent to another host.
        path = route("deletions", response.headers.get("Location", "").rpartition("/")[2])
        while deletion.status == "running" and (left := deadline - time.monotonic()) > 0:
            await connection.io.sleep(min(_POLL_SECONDS, left))
            deletion = await connection.ask(OrgDeletion, "GET", path)
        return deletion

    @call
    async def usage(self, org: str, *, first: date | str | None = None, last: date | str | None = None) -> OrgUsage:
        """Return an organization's usage from the `first` day to the `last`, in UTC. By default it is 30 days."""
        return await self._connection.ask(
            OrgUsage, "GET", route("orgs", org, "usage"), query={"from": first, "to": last}
        )

    @listing
    async def audit(
        self, org: str, *, kind: AuditKind | None = None, page_size: int = 100
    ) -> AsyncGenerator[AuditEntry, None]:
        """Yield the entries of the organization's audit log, newest first."""
        async for page in self._connection.pages(AuditPage, route("orgs", org, "audit"), kind=kind, limit=page_size):
            for entry in page.entries:
                yield entry
