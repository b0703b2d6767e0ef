"""Reading and saving: what a session and the platform can both do with a drive."""

import base64
from collections.abc import AsyncGenerator, Mapping
from typing import Any, Literal, TypedDict, Unpack
from uuid import uuid4

from memrepo_client._content import bytes_of
from memrepo_client._transport.codec import given, route
from memrepo_client._transport.connection import Connection
from memrepo_client._transport.sync_async import call, listing
from memrepo_contracts.cards import Card, Cards
from memrepo_contracts.drive import FileContent, FileList, Hits, ListedProject, ProjectList


class SaveOptions(TypedDict, total=False):
    base: str | None  # the revision that the writer read
    message: str | None
    project: str | None  # to save in, in place of the session's own
    idempotency_key: str | None  # made for each call, unless the caller retries too


def keyed(key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": key or uuid4().hex}


class NoteCalls:
    _connection: Connection

    def _drive_id(self) -> str:
        raise NotImplementedError

    def _route(self, *parts: str) -> str:
        return route("drives", self._drive_id(), *parts)

    @call
    async def files(self, *, revision: str | None = None) -> FileList:
        """Every file's path and size, all of one revision."""
        pages = [page async for page in self._connection.pages(FileList, self._route("files"), revision=revision)]
        return FileList(revision=pages[0].revision, files=[file for page in pages for file in page.files], next=None)

    @call
    async def read(self, path: str = "MEMORY.md", *, revision: str | None = None) -> FileContent:
        """A file with its entries. Its `revision` is the `base` for writing it back."""
        return await self._connection.ask(
            FileContent, "GET", self._route("files", *path.split("/")), query={"revision": revision}
        )

    @call
    async def read_bytes(self, path: str, *, revision: str | None = None) -> bytes:
        """A file, byte for byte."""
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
        """Finds entries and other lines, best first. `path` is a prefix, and `project` an id or `*` for all."""
        asked = {"q": query, "limit": limit, "revision": revision, "path": path, "project": project}
        return await self._connection.ask(Hits, "GET", self._route("search"), query=asked)

    @call
    async def projects(self) -> list[ListedProject]:
        """Lists the projects that have a note."""
        return (await self._connection.ask(ProjectList, "GET", self._route("projects"))).projects

    @listing
    async def history(
        self, *, path: str | None = None, entry: str | None = None, revision: str | None = None, page_size: int = 50
    ) -> AsyncGenerator[Card, None]:
        """A card for each commit, newest first."""
        query = given(path=path, entry=entry, revision=revision, limit=page_size)
        async for page in self._connection.pages(Cards, self._route("history"), **query):
            for card in page.cards:
                yield card

    @call
    async def save(self, *changes: Mapping[str, Any], **options: Unpack[SaveOptions]) -> Card:
        """Makes one commit of all the changes, or none. Each is as the API has it: `{"op": "remember", …}`."""
        headers = keyed(options.pop("idempotency_key", None))
        body = given(changes=changes, **options)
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
        **options: Unpack[SaveOptions],
    ) -> Card:
        """Adds an entry at `path`, or to the project's note, or with `scope="user"` or no project to MEMORY.md."""
        change = given(op="remember", text=text, scope=scope, path=path, section=section, description=description)
        return await NoteCalls.save(self, change, **options)

    @call
    async def revise(self, entry: str, text: str, **options: Unpack[SaveOptions]) -> Card:
        """Replaces the text of the entry with this id."""
        return await NoteCalls.save(self, given(op="revise", entry=entry, text=text), **options)

    @call
    async def forget(self, entry: str, **options: Unpack[SaveOptions]) -> Card:
        """Removes the entry with this id."""
        return await NoteCalls.save(self, given(op="forget", entry=entry), **options)

    @call
    async def write(
        self, path: str, content: str | bytes, *, description: str | None = None, **options: Unpack[SaveOptions]
    ) -> Card:
        """Stores a whole file, merged from `base`. Without `base` it only creates."""
        change = given(op="write", path=path, content=content, description=description)
        if isinstance(content, bytes):
            change |= {"content": base64.b64encode(content).decode(), "encoding": "base64"}
        return await NoteCalls.save(self, change, **options)

    @call
    async def move(self, path: str, to: str, **options: Unpack[SaveOptions]) -> Card:
        """Moves a file. Links follow."""
        return await NoteCalls.save(self, given(op="move", path=path, to=to), **options)

    @call
    async def delete(self, path: str, **options: Unpack[SaveOptions]) -> Card:
        """Deletes a file."""
        return await NoteCalls.save(self, given(op="delete", path=path), **options)
