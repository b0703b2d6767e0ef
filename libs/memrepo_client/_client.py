"""The client, blocking and asynchronous."""

from collections.abc import Awaitable, Callable, Generator
from typing import Any, Self, TypeVar, Unpack
from uuid import uuid4

import httpx

from memrepo_client._api.events import Events
from memrepo_client._api.policy import Policy
from memrepo_client._api.sessions import Backend
from memrepo_client._api.teams import Teams
from memrepo_client._api.users import People
from memrepo_client._drive import AsyncDrive, Drive
from memrepo_client._session import AsyncSession, Session, SessionOptions
from memrepo_client._transport.codec import given, route
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.environment import find_credential, find_url, setting
from memrepo_client._transport.io import AsyncIo, BlockingIo, Io
from memrepo_client._transport.sync_async import Blocking, call, finish
from memrepo_client.errors import MemrepoError
from memrepo_contracts.messages import Origin
from memrepo_contracts.sessions import Opened

S = TypeVar("S", Session, AsyncSession)


class _Memrepo(Backend, People, Policy, Teams, Events):
    def _connect(
        self, io: Callable[[], Io], url: str | None, credential: str | None, timeout: float, retry_seconds: float
    ) -> None:
        self.url = find_url(url)
        # An empty one is a token that went missing, and must not become the platform key.
        credential = (find_credential(self.url) if credential is None else credential).strip()
        if not credential:
            raise MemrepoError("not_configured", "The credential is empty. Give a platform key or a session token.")
        self._connection = Connection(io(), self.url, credential, timeout, retry_seconds)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.url!r})"

    async def _open(self, kind: type[S], **fields: Any) -> S:
        # With an id of its own an opening can be sent again, and an expired token renewed.
        asked = {"external_id": uuid4().hex} | given(**fields)
        if task := asked.get("task"):
            # Half a surrogate pair in what a user typed must not keep the session from opening.
            asked["task"] = task.encode(errors="replace").decode()
        return kind(self, asked, await self._connection.ask(Opened, "POST", route("sessions"), asked))

    @call
    async def close(self) -> None:
        """Closes the connections, unless they are the caller's own `http`."""
        await self._connection.io.close()


def _drive_id(drive: str | None) -> str:
    if found := setting("DRIVE") if drive is None else drive:
        return found
    raise MemrepoError("not_configured", "No drive is named. Give the session's 'drive', or set MEMREPO_DRIVE.")


class Memrepo(_Memrepo, Blocking):
    """A memrepo server, as a platform key or a session token may use it. Threads can share one.

    The defaults are MEMREPO_URL, and MEMREPO_TOKEN or MEMREPO_API_KEY. `timeout` bounds each wait for the server, and
    no new attempt begins after `retry_seconds`.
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
        """Opens or resumes a session. `origin` is `user` where a person asked, and otherwise `automation`."""
        return finish(self._open(Session, org=org, user=user, origin=origin, **options))

    def drive(self, drive: str | None = None) -> Drive:
        """The drive with this id, or MEMREPO_DRIVE."""
        return Drive(self._connection, _drive_id(drive))


class _Opening:
    """Awaited for the session, or entered with `async with`."""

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
    """`Memrepo` for asyncio: the same calls, awaited, and its lists read with `async for`."""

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

    def open_session(self, org: str, user: str, *, origin: Origin, **options: Unpack[SessionOptions]) -> _Opening:
        """Opens or resumes a session. Await it, or use `async with` to end the session on exit."""
        return _Opening(self._open(AsyncSession, org=org, user=user, origin=origin, **options))

    def drive(self, drive: str | None = None) -> AsyncDrive:
        """The drive with this id, or MEMREPO_DRIVE."""
        return AsyncDrive(self._connection, _drive_id(drive))
