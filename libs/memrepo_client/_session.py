"""An open session. It reads and saves with its own token, so the server holds it to its own access."""

from collections.abc import AsyncGenerator, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, Literal, Self, TypedDict

from memrepo_client._backend import Backend
from memrepo_client._drive import AsyncNotes, BlockingNotes
from memrepo_client._modes import call, finish, listing
from memrepo_client._notes import Notes
from memrepo_client._wire import route
from memrepo_client.errors import MemrepoError
from memrepo_contracts.answers import Opened
from memrepo_contracts.cards import Card
from memrepo_contracts.messages import Access


class SessionOptions(TypedDict, total=False):
    external_id: str | None  # the same again resumes the session
    url: str | None  # becomes the source of what it learns
    enterprise: str | None
    parent: str | None
    access: Access | None
    interface: Literal["mcp", "git", "rest"] | None
    checkout_path: str | None
    backfill: bool
    started_at: datetime | None


class _Session(Notes):
    def __init__(self, backend: Backend, asked: Mapping[str, Any], opened: Opened) -> None:
        self._backend = backend
        # Not `access`: sent again, it would undo a change that was made since.
        self._resumption = {name: asked[name] for name in ("org", "user", "origin", "external_id")}
        self._connection = replace(backend._connection, credential=opened.token or "", renew=self._renew)
        self.opened = opened
        self.id = opened.session
        self.enabled = opened.enabled
        self.reason = opened.reason
        self.drive = opened.drive
        self.instructions = opened.instructions or ""
        self.context = opened.context or ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r}, enabled={self.enabled})"

    @property
    def token(self) -> str | None:
        return self._connection.credential or None

    @property
    def prompt(self) -> str:
        """The instructions and MEMORY.md, for the system prompt. Empty where the session has no memory."""
        return f"{self.instructions}\nMEMORY.md:\n\n{self.context}" if self.instructions else ""

    @property
    def environment(self) -> dict[str, str]:
        """The variables with which the client, the command and a checkout act as this session, in a sandbox."""
        if not (self.token and self.drive):
            return {}
        names = {"URL": self._connection.url, "SESSION": self.id, "DRIVE": self.drive, "TOKEN": self.token}
        return {f"MEMREPO_{name}": value for name, value in names.items()}

    def _drive_id(self) -> str:
        if self.drive is None:
            raise _memory_off(self.reason)
        return self.drive

    async def _renew(self) -> str:
        # Resuming a session that was deleted would open a new one.
        await Backend.get_session(self._backend, self.id)
        opened = await self._backend._connection.ask(Opened, "POST", route("sessions"), self._resumption)
        if opened.token is None:
            raise _memory_off(opened.reason)
        return opened.token

    @call
    async def add_messages(self, messages: Iterable[Mapping[str, Any]], *, used: Iterable[str] = ()) -> int:
        """Sends the transcript for dreaming, as `Memrepo.add_messages` does. Where memory is off nothing is sent."""
        return await Backend.add_messages(self._backend, self.id, messages, used=used) if self.enabled else 0

    @call
    async def set_access(self, access: Access) -> None:
        """Changes what the session and its children may do."""
        await Backend.set_access(self._backend, self.id, access)

    @listing
    async def cards(self) -> AsyncGenerator[Card, None]:
        """What the session and its children changed, newest first."""
        if self.enabled:
            async for card in Backend.cards(self._backend, self.id):
                yield card

    @call
    async def end(self) -> None:
        """Ends the session. Its token stops working within a second."""
        await Backend.end_session(self._backend, self.id)

    async def _leave(self, leaving_with: BaseException | None) -> None:
        try:
            await _Session.end(self)
        except MemrepoError as error:
            if leaving_with:
                leaving_with.add_note(f"The memrepo session {self.id} could not be ended either: {error}")
            elif error.code != "not_found":
                raise


def _memory_off(reason: str | None) -> MemrepoError:
    return MemrepoError("memory_off", f"Memory is off for this session ({reason}). Go on without it.", reason=reason)


class Session(_Session, BlockingNotes):
    """From `Memrepo.open_session`. As a context manager it ends on exit."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        finish(self._leave(error))


class AsyncSession(_Session, AsyncNotes):
    """From `AsyncMemrepo.open_session`. As a context manager it ends on exit."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._leave(error)
