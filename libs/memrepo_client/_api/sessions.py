"""The calls that take a session's id, for a backend that keeps no `Session` object between its requests."""

from collections.abc import AsyncGenerator, Iterable, Iterator, Mapping
from typing import Any
from uuid import uuid4

from memrepo_client._transport.codec import encode, route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_client.errors import MemrepoError
from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.messages import Access
from memrepo_contracts.sessions import (
    Accepted,
    ChangedSession,
    GuestMount,
    Interface,
    Mount,
    Mounts,
    Recalled,
    SessionState,
)

_BATCH_BYTES = 1 << 20


class SessionCalls:
    _connection: Connection

    @call
    async def get_session(self, session: str) -> SessionState:
        """Return a session's state, with its effective access."""
        return await self._connection.ask(SessionState, "GET", route("sessions", session))

    @call
    async def set_access(self, session: str, access: Access) -> SessionState:
        """Change what a session and its children may do."""
        return await self._connection.ask(SessionState, "PATCH", route("sessions", session), {"access": access})

    @call
    async def set_project(
        self, session: str, project: str | None, *, interface: Interface | None = None, checkout_path: str | None = None
    ) -> ChangedSession:
        """Move a session to another project, or to none. The response has the new context and instructions."""
        body = {"project": project} | without_none(interface=interface, checkout_path=checkout_path)
        return await self._connection.ask(ChangedSession, "PATCH", route("sessions", session), body)

    @call
    async def recall(self, session: str, query: str, *, max_bytes: int | None = None) -> Recalled:
        """Return the entries that are relevant to the query, and that the session has not been given yet."""
        return await recall_with(self._connection, session, query, max_bytes)

    @call
    async def add_messages(
        self, session: str, messages: Iterable[Mapping[str, Any]], *, used: Iterable[str] = ()
    ) -> int:
        """Send a transcript of any length for dreaming, and return how many of its messages were new.

        Each message has a `role` and a `content`. Give it an `id` if a later call may send it again. `used` lists the
        paths of the notes that the agent read.
        """
        path, accepted = route("sessions", session, "messages"), 0
        for batch in _batches(messages):
            accepted += await self._send_batch(path, batch)
        if paths := list(used):
            await self._connection.send("POST", path, {"used": paths})
        return accepted

    async def _send_batch(self, path: str, batch: list[bytes]) -> int:
        """Send encoded messages and return how many were new. A batch that is too large is halved."""
        try:
            return (
                await self._connection.ask(Accepted, "POST", path, b'{"messages":[%b]}' % b",".join(batch))
            ).accepted
        except MemrepoError as error:
            if error.code != "too_large" or len(batch) == 1:
                raise
        half = len(batch) // 2
        return await self._send_batch(path, batch[:half]) + await self._send_batch(path, batch[half:])

    @listing
    async def cards(self, session: str, *, page_size: int = 50) -> AsyncGenerator[Card, None]:
        """Yield a card for each change that a session and its children made, newest first."""
        async for page in self._connection.pages(Cards, route("sessions", session, "cards"), limit=page_size):
            for card in page.cards:
                yield card

    @call
    async def mounts(self, session: str) -> list[Mount]:
        """Return the teams' and guests' drives that a session may use now."""
        return (await self._connection.ask(Mounts, "GET", route("sessions", session, "mounts"))).mounts

    @call
    async def add_guest(
        self, session: str, user: str, *, access: Access, interface: Interface | None = None
    ) -> GuestMount:
        """Mount the drive of a user who has joined the session and chosen to share it, or change its access."""
        body = without_none(access=access, interface=interface)
        return await self._connection.ask(GuestMount, "PUT", route("sessions", session, "guests", user), body)

    @call
    async def remove_guest(self, session: str, user: str) -> None:
        """Unmount a guest's drive."""
        await self._connection.send("DELETE", route("sessions", session, "guests", user))

    @call
    async def end_session(self, session: str) -> None:
        """End a session and its children."""
        await self._connection.send("POST", route("sessions", session, "end"))

    @call
    async def delete_session(self, session: str) -> None:
        """End a session and remove its transcript. The entries that it saved stay."""
        await self._connection.send("DELETE", route("sessions", session))


async def recall_with(connection: Connection, session: str, query: str, max_bytes: int | None) -> Recalled:
    body = encode(without_none(query=query, max_bytes=max_bytes), lossy=True)
    return await connection.ask(Recalled, "POST", route("sessions", session, "recall"), body)


def _batches(messages: Iterable[Mapping[str, Any]]) -> Iterator[list[bytes]]:
    """Encode the messages, and yield them in batches of at most `_BATCH_BYTES`, or singly if larger."""
    batch: list[bytes] = []
    size = 0
    for message in messages:
        if not isinstance(message, Mapping):
            raise MemrepoError("invalid", "A message is a mapping with a 'role' and a 'content'. Send it as one.")
        # The id makes the batch safe to retry.
        named = {"id": uuid4().hex} if message.get("id") is None else {}
        encoded = encode({"content": None, **message, **named}, lossy=True)
        if batch and size + len(encoded) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(encoded)
        size += len(encoded) + 1
    if batch:
        yield batch
