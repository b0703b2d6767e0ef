"""The calls that read and save notes, which sessions and drives both have."""

import base64
from collections.abc import AsyncGenerator, Mapping
from datetime import date
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

from memrepo_client._transport.codec import route, without_none
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_client.content import bytes_of
from memrepo_contracts.cards import Card, Cards, OpenConflict
from memrepo_contracts.drive import ConflictList, FileContent, FileList, Hits, ListedProject, ProjectList


class SaveOptions(TypedDict, total=False):
    """The keyword arguments that every save takes."""

    base: str | None  # the revision that the writer read
    message: str | None
    project: str | None  # the project to save in, in place of the session's own
    idempotency_key: str | None  # random by default; pass one if you retry the call yourself


def idempotency_header(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": key or uuid4().hex}


class NoteCalls:
    """Reads and saves the notes of the drive that a subclass names in `_drive_id`."""

    _connection: Connection

    def _drive_id(self) -> str:
        raise NotImplementedError

    def _route(self, *parts: str) -> str:
        return route("drives", self._drive_id(), *parts)

    @call
    async def files(self, *, revision: str | None = None) -> FileList:
        """Return every file's path and size, all from one revision."""
        pages = [page async for page in self._connection.pages(FileList, self._route("files"), revision=revision)]
        return FileList(revision=pages[0].revision, files=[file for page in pages for file in page.files], next=None)

    @call
    async def read(self, path: str = "MEMORY.md", *, revision: str | None = None) -> FileContent:
        """Return a file with its entries. Pass its `revision` as `base` when you write the file back."""
        return await self._connection.ask(
            FileContent, "GET", self._route("files", *path.split("/")), query={"revision": revision}
        )

    @call
    async def read_bytes(self, path: str, *, revision: str | None = None) -> bytes:
        """Return a file's exact bytes."""
        return bytes_of(await NoteCalls.read(self, path, revision=revision))

    @call
    async def search(
        self,
        query: str,
        *,
        limit: int | None = None,
        revision: str | None = None,
        path: str | None = None,
        project: str | None = None,
    ) -> Hits:
        """Find entries and other lines, best first. `path` is a prefix, and `project` an id or `*` for all."""
        parameters = {"q": query, "limit": limit, "revision": revision, "path": path, "project": project}
        return await self._connection.ask(Hits, "GET", self._route("search"), query=parameters)

    @call
    async def projects(self) -> list[ListedProject]:
        """Return the projects that have a note."""
        return (await self._connection.ask(ProjectList, "GET", self._route("projects"))).projects

    @call
    async def conflicts(self) -> list[OpenConflict]:
        """Return the open conflicts: entries that all stand, though they may not all be true."""
        return (await self._connection.ask(ConflictList, "GET", self._route("conflicts"))).conflicts

    @listing
    async def history(
        self, *, path: str | None = None, entry: str | None = None, revision: str | None = None, page_size: int = 50
    ) -> AsyncGenerator[Card, None]:
        """Yield a card for each commit, newest first."""
        query = without_none(path=path, entry=entry, revision=revision, limit=page_size)
        async for page in self._connection.pages(Cards, self._route("history"), **query):
            for card in page.cards:
                yield card

    @call
    async def save(self, *changes: Mapping[str, Any], **options: Unpack[SaveOptions]) -> Card:
        """Commit all of the changes, or none. Each has the REST API's form, such as `{"op": "remember", …}`."""
        headers = idempotency_header(options.pop("idempotency_key", None))
        body = without_none(changes=changes, **options)
        return await self._connection.ask(Card, "POST", self._route("changes"), body, headers=headers)

    @call
    async def remember(
        self,
        text: str,
        *,
        scope: Literal["project", "user"] | None = None,
        path: str | None = None,
        section: str | None = None,
        description: str | None = None,
        added: date | str | None = None,
        source: str | None = None,
        **options: Unpack[SaveOptions],
    ) -> Card:
        """Add an entry to the note at `path`.

        Without `path` it goes to the project's note, or to MEMORY.md if there is no project or `scope` is `user`.
        With a platform key, `added` and `source` say when and where it was first learned.
        """
        change = without_none(
            op="remember", text=text, scope=scope, path=path, section=section, description=description
        )
        change |= without_none(added=added.isoformat() if isinstance(added, date) else added, source=source)
        return await NoteCalls.save(self, change, **options)

    @call
    async def revise(self, entry: str, text: str, **options: Unpack[SaveOptions]) -> Card:
        """Replace the text of the entry with this id."""
        return await NoteCalls.save(self, without_none(op="revise", entry=entry, text=text), **options)

    @call
    async def forget(self, entry: str, **options: Unpack[SaveOptions]) -> Card:
        """Remove the entry with this id."""
        return await NoteCalls.save(self, without_none(op="forget", entry=entry), **options)

    @call
    async def write(
        self, path: str, content: str | bytes, *, description: str | None = None, **options: Unpack[SaveOptions]
    ) -> Card:
        """Store a whole file, merged with what others saved since `base`. Without `base`, the file must be new."""
        change = without_none(op="write", path=path, content=content, description=description)
        if isinstance(content, bytes):
            change |= {"content": base64.b64encode(content).decode(), "encoding": "base64"}
        return await NoteCalls.save(self, change, **options)

    @call
    async def move(self, path: str, to: str, **options: Unpack[SaveOptions]) -> Card:
        """Move a file, and update the links to it."""
        return await NoteCalls.save(self, without_none(op="move", path=path, to=to), **options)

    @call
    async def delete(self, path: str, **options: Unpack[SaveOptions]) -> Card:
        """Delete a file."""
        return await NoteCalls.save(self, without_none(op="delete", path=path), **options)
