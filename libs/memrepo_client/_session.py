"""`Session` and `AsyncSession`. They read and save with the session's token, so the server enforces its access."""

from collections.abc import AsyncGenerator, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, Self, TypedDict

from memrepo_client._api.sessions import AddedMessages, SessionCalls, recall_with
from memrepo_client._drive import AsyncDrive, AsyncNotes, BlockingNotes, Drive
from memrepo_client._notes import NoteCalls
from memrepo_client._transport.codec import route
from memrepo_client._transport.sync_async import call, listing, run_blocking
from memrepo_client.errors import MemrepoError
from memrepo_client.prompt import prompt_of
from memrepo_contracts import ids
from memrepo_contracts.cards import Card
from memrepo_contracts.drive import Project
from memrepo_contracts.messages import Access
from memrepo_contracts.sessions import GuestMount, Interface, Mount, Opened, Recalled, RecalledEntry


class SessionOptions(TypedDict, total=False):
    """The keyword arguments of `open_session`."""

    external_id: str | None  # opening with the same id again resumes the session
    url: str | None  # the source link of the entries that the session saves
    project: str | None  # your id for the project, or its git remote
    task: str | None  # what the user asked for; relevant entries are added to the context
    max_context_bytes: int | None  # for each drive, where the prompt has less room than the server gives
    reset_recall: bool  # on resuming, lets what was recalled before be recalled again
    enterprise: str | None
    parent: str | None
    access: Access | None
    interface: Interface | None
    teams: Sequence[str] | None  # each is mounted if the user is a member
    checkout_path: str | None
    backfill: bool
    started_at: datetime | None


class _Session(NoteCalls):
    """The calls that `Session` and `AsyncSession` share."""

    def __init__(self, client: SessionCalls, request: Mapping[str, Any], opened: Opened) -> None:
        self._client = client
        # Leave out `access` and `project`: sending them again would undo any change made since.
        self._resumption = {name: request[name] for name in ("org", "user", "origin", "external_id")}
        self._connection = replace(client._connection, credential=opened.token or "", renew=self._renew)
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
        self._interface: Interface | None = request.get("interface") or (
            "git" if request.get("checkout_path") else None
        )
        self._checkout_path: str | None = request.get("checkout_path")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r}, enabled={self.enabled})"

    @property
    def token(self) -> str | None:
        return self._connection.credential or None

    @property
    def prompt(self) -> str:
        """Return the instructions and each drive's context, for the system prompt. It is empty without memory."""
        return prompt_of(self.instructions, self.context, self.mounts)

    @property
    def environment(self) -> dict[str, str]:
        """Return the variables that let the client, the command and git act as this session in a sandbox."""
        if not (self.token and self.drive):
            return {}
        names = {"URL": self._connection.url, "SESSION": self.id, "DRIVE": self.drive, "TOKEN": self.token}
        return {f"MEMREPO_{name}": value for name, value in names.items()}

    def _drive_id(self) -> str:
        if self.drive is None:
            raise _memory_off(self.reason)
        return self.drive

    def _mounted_drive_id(self, name: str) -> str:
        for mount in self.mounts:
            if mount.name == name:
                return mount.drive
        if not self.enabled:
            raise _memory_off(self.reason)
        raise MemrepoError("not_found", "The session has no mount of this name. Take one from its `mounts`.")

    async def _renew(self) -> str:
        """Resume the session with the client's credential, and return a new token."""
        # Check first that the session exists: resuming a deleted one would open a new one.
        await SessionCalls.get_session(self._client, self.id)
        request = self._resumption | {"token_only": True}
        opened = await self._client._connection.ask(Opened, "POST", route("sessions"), request)
        if opened.token is None:
            raise _memory_off(opened.reason)
        return opened.token

    @call
    async def add_messages(
        self, messages: Iterable[object], *, used: Iterable[str] = (), at: datetime | None = None
    ) -> AddedMessages:
        """Send the transcript for dreaming, as `Memrepo.add_messages` does. If memory is off, send nothing."""
        if not self.enabled:
            return AddedMessages(0, dropped=sum(1 for _ in messages))
        return await SessionCalls.add_messages(self._client, self.id, messages, used=used, at=at)

    @call
    async def set_access(self, access: Access) -> None:
        """Change what the session and its children may do."""
        await SessionCalls.set_access(self._client, self.id, access)

    @call
    async def set_project(self, project: str | None) -> None:
        """Move the session to another project, or to none, and update `prompt`.

        Send the messages so far before this call, or give each its `at`, so that they stay with the earlier project.
        """
        changed = await SessionCalls.set_project(
            self._client, self.id, project, interface=self._interface, checkout_path=self._checkout_path
        )
        # The response lists no mounts while the session has no access, but the session still has them.
        closed = [mount.model_copy(update={"context": None, "project": None}) for mount in self.mounts]
        self.mounts = closed if changed.context is None else list(changed.mounts)
        self.project, self.recalled = changed.project, []
        self.instructions, self.context = changed.instructions or "", changed.context or ""

    @call
    async def recall(self, query: str, *, max_bytes: int | None = None) -> Recalled:
        """Return the entries that are relevant to the query and new to the session. Without memory, none are."""
        if not self.enabled:
            return Recalled(context="", entries=[])
        return await recall_with(self._connection, self.id, query, max_bytes)

    @call
    async def add_guest(self, user: str, *, access: Access) -> GuestMount:
        """Mount the drive of a user who has joined and chosen to share it, and add its context to `prompt`."""
        new = await SessionCalls.add_guest(self._client, self.id, user, access=access, interface=self._interface)
        self.mounts = [*(mount for mount in self.mounts if mount.drive != new.drive), new]
        return new

    @call
    async def remove_guest(self, user: str) -> None:
        """Unmount a guest's drive."""
        await SessionCalls.remove_guest(self._client, self.id, user)
        drive = ids.drive_of(self._resumption["org"], user)
        self.mounts = [mount for mount in self.mounts if mount.drive != drive]

    @listing
    async def cards(self) -> AsyncGenerator[Card, None]:
        """Yield a card for each change that the session and its children made, newest first."""
        if self.enabled:
            async for card in SessionCalls.cards(self._client, self.id):
                yield card

    @call
    async def end(self) -> None:
        """End the session. Its token stops working within a second."""
        await SessionCalls.end_session(self._client, self.id)

    async def _end_on_exit(self, pending_error: BaseException | None) -> None:
        """End the session as its `with` block exits, without hiding an error that the block raised."""
        try:
            await _Session.end(self)
        except MemrepoError as error:
            if pending_error:
                pending_error.add_note(f"The memrepo session {self.id} could not be ended either: {error}")
            elif error.code != "not_found":
                raise


def _memory_off(reason: str | None) -> MemrepoError:
    return MemrepoError("memory_off", f"Memory is off for this session ({reason}). Go on without it.", reason=reason)


class Session(_Session, BlockingNotes):
    """An open session, from `Memrepo.open_session`. Used as a context manager, it ends on exit."""

    def mount(self, name: str) -> Drive:
        """Return the team's or guest's drive with this name. Its calls use the session's token."""
        return Drive(self._connection, self._mounted_drive_id(name))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        run_blocking(self._end_on_exit(error))


class AsyncSession(_Session, AsyncNotes):
    """A `Session` for asyncio, from `AsyncMemrepo.open_session`."""

    def mount(self, name: str) -> AsyncDrive:
        """Return the team's or guest's drive with this name. Its calls use the session's token."""
        return AsyncDrive(self._connection, self._mounted_drive_id(name))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self._end_on_exit(error)
