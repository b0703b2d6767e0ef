"""The client's entry points: `Memrepo`, which blocks, and `AsyncMemrepo`."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, Self, TypeVar, Unpack
from uuid import uuid4

import httpx

from memrepo_client._api.events import EventCalls
from memrepo_client._api.policy import PolicyCalls
from memrepo_client._api.sessions import SessionCalls
from memrepo_client._api.teams import TeamCalls
from memrepo_client._api.users import UserCalls
from memrepo_client._drive import AsyncDrive, Drive
from memrepo_client._session import AsyncSession, Session, SessionOptions
from memrepo_client._transport.codec import route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.io import AsyncIo, BlockingIo, Io
from memrepo_client._transport.sync_async import Blocking, call, run_blocking
from memrepo_client.environment import find_credential, find_url, setting
from memrepo_client.errors import MemrepoError
from memrepo_contracts.messages import Origin
from memrepo_contracts.sessions import Opened

S = TypeVar("S", Session, AsyncSession)


class _Memrepo(SessionCalls, UserCalls, PolicyCalls, TeamCalls, EventCalls):
    """The calls that `Memrepo` and `AsyncMemrepo` share."""

    def _connect(
        self, io: Callable[[], Io], url: str | None, credential: str | None, timeout: float, retry_seconds: float
    ) -> None:
        self.url = find_url(url)
        # An empty credential is a token that went missing. It must not fall back to the platform key.
        credential = (find_credential(self.url) if credential is None else credential).strip()
        if not credential:
            raise MemrepoError("not_configured", "The credential is empty. Give a platform key or a session token.")
        self._connection = Connection(io(), self.url, credential, timeout, retry_seconds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    async def _open(self, kind: type[S], **fields: Any) -> S:
        # An external id makes the request safe to retry, and lets the session renew an expired token.
        body = {"external_id": uuid4().hex} | without_none(**fields)
        if task := body.get("task"):
            # A lone surrogate in what a user typed must not keep the session from opening.
            body["task"] = task.encode(errors="replace").decode()
        return kind(self, body, await self._connection.ask(Opened, "POST", route("sessions"), body))

    @call
    async def close(self) -> None:
        """Close the connections. An `http` client that the caller passed in stays open."""
        await self._connection.io.close()


def _drive_id(drive: str | None) -> str:
    if found := setting("DRIVE") if drive is None else drive:
        return found
    raise MemrepoError("not_configured", "No drive is named. Give the session's 'drive', or set MEMREPO_DRIVE.")


class Memrepo(_Memrepo, Blocking):
    """A client for one memrepo server, with a platform key or a session token. Threads can share one.

    `url` defaults to MEMREPO_URL, and `credential` to MEMREPO_TOKEN or MEMREPO_API_KEY. `timeout` bounds each wait for
    the server, and no retry starts after `retry_seconds`.
    """

    def __init__(
        self,
        url: str | None = None,
        credential: str | None = None,
        *,
        timeout: float = 60,
        retry_seconds: float = 30,
        http: httpx.Client | None = None,
    ) -> None:
        self._connect(lambda: BlockingIo(http), url, credential, timeout, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open_session(self, org: str, user: str, *, origin: Origin, **options: Unpack[SessionOptions]) -> Session:
        """Open a session, or resume the one with the same `external_id`.

        `origin` is `user` if a person asked, and otherwise `automation`.
        """
        return run_blocking(self._open(Session, org=org, user=user, origin=origin, **options))

    def drive(self, drive: str | None = None) -> Drive:
        """Return the drive with this id, which defaults to MEMREPO_DRIVE. No request is sent."""
        return Drive(self._connection, _drive_id(drive))


class _PendingSession:
    """A session that is being opened. Await it, or enter it with `async with`."""

    def __init__(self, opening: Awaitable[AsyncSession]) -> None:
        self._opening = opening

    def __await__(self) -> Generator[Any, None, AsyncSession]:
        return self._opening.__await__()

    async def __aenter__(self) -> AsyncSession:
        self._session = await self._opening
        return self._session

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._session.__aexit__(kind, error, traceback)


class AsyncMemrepo(_Memrepo):
    """A `Memrepo` for asyncio. Await its calls, and read its listings with `async for`."""

    def __init__(
        self,
        url: str | None = None,
        credential: str | None = None,
        *,
        timeout: float = 60,
        retry_seconds: float = 30,
        http: httpx.AsyncClient | None = None,
    ) -> None:
        self._connect(lambda: AsyncIo(http), url, credential, timeout, retry_seconds)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def open_session(
        self, org: str, user: str, *, origin: Origin, **options: Unpack[SessionOptions]
    ) -> _PendingSession:
        """Open or resume a session. Await the result, or use `async with` to end the session on exit."""
        return _PendingSession(self._open(AsyncSession, org=org, user=user, origin=origin, **options))

    def drive(self, drive: str | None = None) -> AsyncDrive:
        """Return the drive with this id, which defaults to MEMREPO_DRIVE. No request is sent."""
        return AsyncDrive(self._connection, _drive_id(drive))
