"""A drive. Beyond reading and saving, its calls need the platform key."""

import time
from collections.abc import AsyncGenerator
from dataclasses import replace
from os import PathLike
from pathlib import Path

from memrepo_client._archives import archive_of, write_whole
from memrepo_client._checkout import AsyncCheckout, Checkout, clone
from memrepo_client._notes import NoteCalls, keyed
from memrepo_client._transport.codec import given
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import Blocking, call, finish, listing
from memrepo_contracts.cards import Card, Imported
from memrepo_contracts.dreams import Dream
from memrepo_contracts.erasure import Erased
from memrepo_contracts.sessions import Dreams, Schedule

_LONGEST_POLL = 1.0
_LONGEST_WORK = 300.0


class BlockingNotes(NoteCalls, Blocking):
    def checkout(self, path: str | PathLike[str]) -> Checkout:
        """Clones the drive into the folder, or syncs the clone that is there. It takes a session's token."""
        return finish(clone(Checkout(self, path)))


class AsyncNotes(NoteCalls):
    async def checkout(self, path: str | PathLike[str]) -> AsyncCheckout:
        """Clones the drive into the folder, or syncs the clone that is there. It takes a session's token."""
        return await clone(AsyncCheckout(self, path))


class _Drive(NoteCalls):
    def __init__(self, connection: Connection, drive: str) -> None:
        self._connection = connection
        self.id = drive

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    def _drive_id(self) -> str:
        return self.id

    @property
    def _patient(self) -> Connection:
        """For work that takes as long as the drive is large."""
        return replace(self._connection, timeout=max(self._connection.timeout, _LONGEST_WORK))

    @call
    async def revert(self, revision: str, *, idempotency_key: str | None = None) -> Card:
        """Undoes a commit, merged with what came after it."""
        return await self._connection.ask(
            Card, "POST", self._route("revert"), {"revision": revision}, headers=keyed(idempotency_key)
        )

    @call
    async def export(self, to: str | PathLike[str] | None = None) -> bytes:
        """The drive with its history, as a git bundle. It is also written `to` a file, whole or not at all."""
        bundle = (await self._connection.send("GET", self._route("export"))).content
        if to is not None:
            await self._connection.io.run(lambda: write_whole(Path(to), bundle))
        return bundle

    @call
    async def import_notes(
        self,
        source: bytes | str | PathLike[str],
        *,
        prefix: str | None = None,
        dry_run: bool = False,
        skip_secrets: bool = False,
    ) -> Imported:
        """Merges in a git bundle or a zip, or the folder or file at a path. It follows no symlink in a folder."""
        archive = (
            source if isinstance(source, bytes) else await self._connection.io.run(lambda: archive_of(Path(source)))
        )
        query = {"prefix": prefix, "dry_run": dry_run, "on_secret": "skip" if skip_secrets else None}
        headers = {"Content-Type": "application/octet-stream"}
        return await self._patient.ask(Imported, "POST", self._route("import"), archive, query=query, headers=headers)

    @call
    async def erase(self, *, text: str | None = None, path: str | None = None, dry_run: bool = False) -> Erased:
        """Removes every line with this text, or a file or folder, from all history, transcripts and dreams."""
        body = given(text=text, path=path, dry_run=dry_run)
        return await self._patient.ask(Erased, "POST", self._route("erase"), body)

    @call
    async def start_dream(self, *, review: bool = False) -> Dream:
        """Queues a dream. With `review` its plan is held until it is approved."""
        return await self._connection.ask(Dream, "POST", self._route("dreams"), {"review": review}, repeatable=False)

    @call
    async def get_dream(self, dream: str, *, wait: float = 0) -> Dream:
        """A dream. One that is queued or running is waited for, for up to `wait` seconds."""
        deadline, pause = time.monotonic() + wait, 0.05
        while True:
            found = await self._connection.ask(Dream, "GET", self._route("dreams", dream))
            left = deadline - time.monotonic()
            if found.status not in ("queued", "running") or left <= 0:
                return found
            await self._connection.io.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_POLL)

    @listing
    async def dreams(self, *, page_size: int = 20) -> AsyncGenerator[Dream, None]:
        """The recent dreams, newest first."""
        async for page in self._connection.pages(Dreams, self._route("dreams"), limit=page_size):
            for dream in page.dreams:
                yield dream

    @call
    async def dream_schedule(self) -> Schedule:
        """When the next dream is due, or why none is."""
        return await self._connection.ask(Schedule, "GET", self._route("dreams"), query={"limit": 1})

    @call
    async def approve_dream(self, dream: str) -> Dream:
        """Saves a held dream."""
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "approve"))

    @call
    async def discard_dream(self, dream: str) -> Dream:
        """Drops a held dream."""
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "discard"))

    @call
    async def undo_dream(self, dream: str) -> Dream:
        """Takes back an applied dream."""
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "undo"))


class Drive(_Drive, BlockingNotes):
    """A user's or a team's notes, from `Memrepo.drive` or `Session.mount`."""


class AsyncDrive(_Drive, AsyncNotes):
    """A user's or a team's notes, from `AsyncMemrepo.drive` or `AsyncSession.mount`."""
