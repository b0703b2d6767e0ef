"""The calls that take a session's id, for a backend that keeps no `Session` object between its requests."""

import re
from collections.abc import AsyncGenerator, Iterable
from datetime import datetime
from typing import Self

from memrepo_client._api.transcript import batches
from memrepo_client._transport.codec import encode, route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_client.errors import MemrepoError
from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.messages import Access
from memrepo_contracts.sessions import (
    Accepted,
    ChangedSession,
    ExplainedMessages,
    GuestMount,
    Interface,
    Mount,
    Mounts,
    Recalled,
    SessionActivity,
    SessionState,
)

_PLACE = re.compile(r"(?<=body\.messages\.)\d+")


class AddedMessages(int):
    """The number of messages that were new.

    `dropped` is the number that were not stored, since they may be from a time without memory.
    """

    dropped: int

    def __new__(cls, accepted: int, dropped: int = 0) -> Self:
        added = super().__new__(cls, accepted)
        added.dropped = dropped
        return added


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
        self, session: str, messages: Iterable[object], *, used: Iterable[str] = (), at: datetime | None = None
    ) -> AddedMessages:
        """Send a transcript of any length for dreaming, and return how many messages were new, or were `dropped`.

        A message is a mapping with a `role` and a `content`, or a provider's or framework's own message. Give it an
        `id` if a later call may send it again. `at` is the time of the messages that have no `at` of their own. `used`
        lists the paths of the notes that the agent read.
        """
        path, answers, sent = route("sessions", session, "messages"), list[Accepted](), 0
        for batch in batches(messages, at):
            answers += await self._send_batch(path, batch, sent)
            sent += len(batch)
        if paths := list(used):
            await self._connection.send("POST", path, {"used": paths})
        return AddedMessages(sum(one.accepted for one in answers), sum(one.dropped for one in answers))

    async def _send_batch(self, path: str, batch: list[bytes], first: int) -> list[Accepted]:
        """Send encoded messages and return the answers. A batch that is too large is halved.

        An error names a message by its place in the whole transcript, in which the batch begins at `first`.
        """
        try:
            return [await self._connection.ask(Accepted, "POST", path, b'{"messages":[%b]}' % b",".join(batch))]
        except MemrepoError as error:
            if error.code != "too_large" or len(batch) == 1:
                error.detail = _PLACE.sub(lambda place: str(first + int(place[0])), error.detail)
                raise
        half = len(batch) // 2
        answers = await self._send_batch(path, batch[:half], first)
        return answers + await self._send_batch(path, batch[half:], first + half)

    @listing
    async def cards(self, session: str, *, page_size: int = 50) -> AsyncGenerator[Card, None]:
        """Yield a card for each change that a session and its children made, newest first."""
        async for page in self._connection.pages(Cards, route("sessions", session, "cards"), limit=page_size):
            for card in page.cards:
                yield card

    @call
    async def session_messages(self, session: str, *, page_size: int = 1_000) -> ExplainedMessages:
        """Return a session's whole transcript, with what the dreams made of each message and why."""
        path = route("sessions", session, "messages")
        pages = [page async for page in self._connection.pages(ExplainedMessages, path, limit=page_size)]
        return pages[-1].model_copy(update={"messages": [message for page in pages for message in page.messages]})

    @call
    async def session_activity(self, session: str) -> SessionActivity:
        """Return the entries that a session was given and how, and the requests that it was refused."""
        return await self._connection.ask(SessionActivity, "GET", route("sessions", session, "activity"))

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
