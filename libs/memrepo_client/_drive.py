"""`Drive` and `AsyncDrive`. Their calls beyond reading and saving need the platform key."""

import time
from collections.abc import AsyncGenerator, Iterable, Sequence
from os import PathLike
from pathlib import Path

from memrepo_client._archives import archive_of, write_atomically
from memrepo_client._checkout import AsyncCheckout, Checkout, clone
from memrepo_client._notes import NoteCalls, idempotency_header
from memrepo_client._transport.codec import without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import Blocking, call, listing, run_blocking
from memrepo_contracts.cards import Card, Imported, ImportFormat
from memrepo_contracts.dreams import Dream
from memrepo_contracts.erasure import Erased
from memrepo_contracts.sessions import Dreams, Schedule

_MAX_POLL_SECONDS = 1.0


class BlockingNotes(NoteCalls, Blocking):
    """The calls on notes that `Session` and `Drive` share."""

    def checkout(self, path: str | PathLike[str]) -> Checkout:
        """Clone the drive into the folder, or sync the clone that is there. This needs a session's token."""
        return run_blocking(clone(Checkout(self, path)))


class AsyncNotes(NoteCalls):
    """The calls on notes that `AsyncSession` and `AsyncDrive` share."""

    async def checkout(self, path: str | PathLike[str]) -> AsyncCheckout:
        """Clone the drive into the folder, or sync the clone that is there. This needs a session's token."""
        return await clone(AsyncCheckout(self, path))


class _Drive(NoteCalls):
    """The calls that `Drive` and `AsyncDrive` share."""

    def __init__(self, connection: Connection, drive: str) -> None:
        self._connection = connection
        self.id = drive

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"

    def _drive_id(self) -> str:
        return self.id

    @call
    async def revert(self, revision: str, *, idempotency_key: str | None = None) -> Card:
        """Undo one commit, and keep what came after it. The card's `revert` says what was undone and what stayed."""
        return await self._connection.ask(
            Card, "POST", self._route("revert"), {"revision": revision}, headers=idempotency_header(idempotency_key)
        )

    @call
    async def restore_note(self, path: str, *, idempotency_key: str | None = None) -> Card:
        """Put a note from `archive/` back in its place and in the index."""
        return await self._connection.ask(
            Card, "POST", self._route("restore"), {"path": path}, headers=idempotency_header(idempotency_key)
        )

    @call
    async def settle(self, conflict: str, keep: Sequence[str], *, idempotency_key: str | None = None) -> Card:
        """Keep the versions of an open conflict that have these ids, and forget the others."""
        path, headers = self._route("conflicts", conflict, "settle"), idempotency_header(idempotency_key)
        return await self._connection.ask(Card, "POST", path, {"keep": list(keep)}, headers=headers)

    @call
    async def export(self, to: str | PathLike[str] | None = None) -> bytes:
        """Return the drive with its history as a git bundle. If `to` is given, also write it there atomically."""
        bundle = (await self._connection.slow.send("GET", self._route("export"))).content
        if to is not None:
            await self._connection.io.run(lambda: write_atomically(Path(to), bundle))
        return bundle

    @call
    async def import_notes(
        self,
        source: bytes | str | PathLike[str],
        *,
        prefix: str | None = None,
        dry_run: bool = False,
        skip_secrets: bool = False,
        format: ImportFormat | None = None,
        project: str | None = None,
        mem0_user: str | None = None,
    ) -> Imported:
        """Merge in a git bundle or a zip, given as bytes or a path, or a folder. Symlinks are not followed.

        Claude Code's memory folders, a CLAUDE.md and a mem0 export become entries, unless `format` is `notes`.
        `project` says whose they are, and `mem0_user` picks one user from an export of several.
        """
        as_notes = format == "notes" or bool(prefix)
        archive = (
            source
            if isinstance(source, bytes)
            else await self._connection.io.run(lambda: archive_of(Path(source), as_notes=as_notes))
        )
        query = {"prefix": prefix, "dry_run": dry_run, "on_secret": "skip" if skip_secrets else None}
        query |= {"format": format, "project": project, "mem0_user": mem0_user}
        headers = {"Content-Type": "application/octet-stream"}
        return await self._connection.slow.ask(
            Imported, "POST", self._route("import"), archive, query=query, headers=headers
        )

    @call
    async def erase(
        self,
        *,
        entry: str | None = None,
        text: str | None = None,
        ignore_case: bool = False,
        path: str | None = None,
        all: bool = False,
        dry_run: bool = False,
    ) -> Erased:
        """Remove an entry, every line with a text, a file or folder, or all, from history, transcripts and dreams.

        The answer lists what went. With `dry_run` it lists what would go, and nothing changes.
        """
        body = without_none(
            entry=entry, text=text, ignore_case=ignore_case or None, path=path, all=all or None, dry_run=dry_run
        )
        return await self._connection.slow.ask(Erased, "POST", self._route("erase"), body)

    @call
    async def start_dream(self, *, review: bool = False) -> Dream:
        """Queue a dream. With `review`, its plan is held until it is approved."""
        return await self._connection.ask(Dream, "POST", self._route("dreams"), {"review": review}, repeatable=False)

    @call
    async def get_dream(self, dream: str, *, wait: float = 0) -> Dream:
        """Return a dream. If it is queued or running, wait up to `wait` seconds for it to finish."""
        deadline, delay = time.monotonic() + wait, 0.05
        while True:
            found = await self._connection.ask(Dream, "GET", self._route("dreams", dream))
            left = deadline - time.monotonic()
            if found.status not in ("queued", "running") or left <= 0:
                return found
            await self._connection.io.sleep(min(delay, left))
            delay = min(2 * delay, _MAX_POLL_SECONDS)

    @listing
    async def dreams(self, *, page_size: int = 20) -> AsyncGenerator[Dream, None]:
        """Yield the recent dreams, newest first."""
        async for page in self._connection.pages(Dreams, self._route("dreams"), limit=page_size):
            for dream in page.dreams:
                yield dream

    @call
    async def dream_schedule(self) -> Schedule:
        """Return when the next dream is due, or why none is."""
        return await self._connection.ask(Schedule, "GET", self._route("dreams"), query={"limit": 1})

    @call
    async def approve_dream(self, dream: str, *, actions: Iterable[int] | None = None) -> Dream:
        """Apply a held dream. With `actions`, apply only those with these numbers, and discard the rest."""
        body = None if actions is None else {"actions": list(actions)}
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "approve"), body)

    @call
    async def discard_dream(self, dream: str) -> Dream:
        """Drop a held dream without applying it."""
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "discard"))

    @call
    async def undo_dream(self, dream: str) -> Dream:
        """Revert an applied dream. Its `card.reverted` then says how much was undone, and what stayed."""
        return await self._connection.ask(Dream, "POST", self._route("dreams", dream, "undo"))


class Drive(_Drive, BlockingNotes):
    """A user's or a team's notes. Get one from `Memrepo.drive` or `Session.mount`."""


class AsyncDrive(_Drive, AsyncNotes):
    """A `Drive` for asyncio. Get one from `AsyncMemrepo.drive` or `AsyncSession.mount`."""
