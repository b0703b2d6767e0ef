"""An open session. It reads and saves with its own token, so the server holds it to its own access."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Self, TypedDict

from memrepo_client._api.sessions import Backend, recall_with
from memrepo_client._drive import AsyncDrive, AsyncNotes, BlockingNotes, Drive
from memrepo_client._notes import NoteCalls
from memrepo_client._prompt import prompt_of
from memrepo_client._transport.codec import route
from memrepo_client._transport.sync_async import call, finish, listing
from memrepo_client.errors import MemrepoError
from memrepo_contracts import ids
from memrepo_contracts.cards import Card
from memrepo_contracts.drive import Project
from memrepo_contracts.messages import Access
from memrepo_contracts.sessions import GuestMount, Interface, Mount, Opened, Recalled, RecalledEntry


class SessionOptions(TypedDict, total=False):
    external_id: str | None  # the same again resumes the session
    url: str | None  # becomes the source of what it learns
    project: str | None  # your id for it, or its git remote
    task: str | None  # what the user asked for; what bears on it is added to the context
    enterprise: str | None
    parent: str | None
    access: Access | None
    interface: Interface | None
    teams: Sequence[str] | None  # mounted where the user is a member
    checkout_path: str | None
    backfill: bool
    started_at: datetime | None


class _Session(NoteCalls):
    def __init__(self, backend: Backend, asked: Mapping[str, Any], opened: Opened) -> None:
        self._backend = backend
        # Not `access` or `project`: sent again, they would undo a change that was made since.
        self._resumption = {name: asked[name] for name in ("org", "user", "origin", "external_id")}
        self._connection = replace(backend._connection, credential=opened.token or "", renew=self._renew)
        self.opened = opened
        self.id = opened.session
        self.enabled = opened.enabled
        self.reason = opened.reason
        self.drive = opened.drive
        self.instructions = opened.instructions or ""
        self.context = opened.context or ""
        self.project: Project | None = opened.project
        self.recalled: list[RecalledEntry] = list(opened.recalled)
        self.mounts: list[Mount] = list(opened.mounts)
        self._interface: Interface | None = asked.get("interface") or ("git" if asked.get("checkout_path") else None)
        self._checkout_path: str | None = asked.get("checkout_path")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r}, enabled={self.enabled})"

    @property
    def token(self) -> str | None:
        return self._connection.credential or None

    @property
    def prompt(self) -> str:
        """The instructions and each drive's context, for the system prompt. Empty where there is no memory."""
        return prompt_of(self.instructions, self.context, self.mounts)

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

    def _mounted(self, name: str) -> str:
        for mount in self.mounts:
            if mount.name == name:
                return mount.drive
        if not self.enabled:
            raise _memory_off(self.reason)
        raise MemrepoError("not_found", "The session has no mount of this name. Take one from its `mounts`.")

    async def _renew(self) -> str:
        # Resuming a session that was deleted would open a new one.
        await Backend.get_session(self._backend, self.id)
        asked = self._resumption | {"token_only": True}
        opened = await self._backend._connection.ask(Opened, "POST", route("sessions"), asked)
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

    @call
    async def set_project(self, project: str | None) -> None:
        """Moves the session to another project, or to none. From then on `prompt` is that project's.

        Send the messages so far before this, or give each its `at`, so that they stay with the earlier project.
        """
        changed = await Backend.set_project(
            self._backend, self.id, project, interface=self._interface, checkout_path=self._checkout_path
        )
        # A session without access is answered with no mounts, but keeps them.
        closed = [mount.model_copy(update={"context": None, "project": None}) for mount in self.mounts]
        self.mounts = closed if changed.context is None else list(changed.mounts)
        self.project, self.recalled = changed.project, []
        self.instructions, self.context = changed.instructions or "", changed.context or ""

    @call
    async def recall(self, query: str, *, max_bytes: int | None = None) -> Recalled:
        """Returns what bears on the user's turn and is new to the session. Where memory is off it is empty."""
        if not self.enabled:
            return Recalled(context="", entries=[])
        return await recall_with(self._connection, self.id, query, max_bytes)

    @call
    async def add_guest(self, user: str, *, access: Access) -> GuestMount:
        """Mounts the drive of someone who has joined and chosen to share it. From then on `prompt` has it too."""
        new = await Backend.add_guest(self._backend, self.id, user, access=access, interface=self._interface)
        self.mounts = [*(mount for mount in self.mounts if mount.drive != new.drive), new]
        return new

    @call
    async def remove_guest(self, user: str) -> None:
        """Takes a guest's drive back."""
        await Backend.remove_guest(self._backend, self.id, user)
        drive = ids.drive_of(self._resumption["org"], user)
        self.mounts = [mount for mount in self.mounts if mount.drive != drive]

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

    def mount(self, name: str) -> Drive:
        """A team's or a guest's drive, read and saved with the session's token."""
        return Drive(self._connection, self._mounted(name))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        finish(self._leave(error))


class AsyncSession(_Session, AsyncNotes):
    """From `AsyncMemrepo.open_session`. As a context manager it ends on exit."""

    def mount(self, name: str) -> AsyncDrive:
        """A team's or a guest's drive, read and saved with the session's token."""
        return AsyncDrive(self._connection, self._mounted(name))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._leave(error)
