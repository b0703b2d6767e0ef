"""An organization's users, and its audit trail."""

from collections.abc import AsyncGenerator

from memrepo_client._connection import Connection
from memrepo_client._modes import call, listing
from memrepo_client._wire import route
from memrepo_contracts.audit import AuditEntry, AuditKind, AuditPage
from memrepo_contracts.people import SessionSummary, User, Users, UserSessions


class People:
    _connection: Connection

    @listing
    async def users(self, org: str, *, page_size: int = 100) -> AsyncGenerator[User, None]:
        """Who has a drive."""
        async for page in self._connection.pages(Users, route("orgs", org, "users"), limit=page_size):
            for user in page.users:
                yield user

    @listing
    async def user_sessions(self, org: str, user: str, *, page_size: int = 100) -> AsyncGenerator[SessionSummary, None]:
        """A user's sessions with their counts, newest first."""
        path = route("orgs", org, "users", user, "sessions")
        async for page in self._connection.pages(UserSessions, path, limit=page_size):
            for session in page.sessions:
                yield session

    @call
    async def export_user(self, org: str, user: str) -> bytes:
        """A zip of all that is held on a user."""
        return (await self._connection.send("GET", route("orgs", org, "users", user, "export"))).content

    @call
    async def delete_user(self, org: str, user: str) -> None:
        """Removes a user's drive, sessions, transcripts and dreams. It cannot be undone."""
        await self._connection.send("DELETE", route("orgs", org, "users", user))

    @listing
    async def audit(
        self, org: str, *, kind: AuditKind | None = None, page_size: int = 100
    ) -> AsyncGenerator[AuditEntry, None]:
        """The audit trail, newest first."""
        async for page in self._connection.pages(AuditPage, route("orgs", org, "audit"), kind=kind, limit=page_size):
            for entry in page.entries:
                yield entry
