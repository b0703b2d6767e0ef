"""Finds which notes link to a file, with a cache of the link graphs of recently viewed drives.

The cache holds only in-process hashes of paths and no text, so an erasure has nothing to remove from it.
"""

import asyncio
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from memrepo_contracts.drive import FileContent, ListCards, ListNotes, Notes, ReadFile
from memrepo_contracts.messages import Actor, Reply, Request
from memrepo_notes.files import File, is_markdown, links, note_at
from memrepo_runtime.single_flight import SingleFlight

_MAX_DRIVES = 64
# Up to this many commits and files, updating a graph is cheaper than reading all notes again.
_MAX_INCREMENTAL = 12


class NoteSource(Protocol):
    """Sends requests to the drive service on a viewer's behalf."""

    @property
    def actor(self) -> Actor: ...

    async def ask(self, request: Request[Reply]) -> Reply: ...


@dataclass(frozen=True)
class LinkGraph:
    """A drive's links at one revision. `targets` maps the hash of each note's path to those of its links' targets."""

    revision: str
    epoch: int
    serial: int
    context_bytes: int  # the drive's budget, which comes with its notes
    targets: Mapping[int, frozenset[int]]

    def linking_to(self, path: str, paths: Collection[str]) -> list[str]:
        """Return those of `paths` that link to `path`."""
        # `[[v1.2]]` may have been read before there was a `v1.2.md`.
        names = {hash(path)} | {hash(name) for name in [path.removesuffix(".md")] if name not in paths}
        return [other for other in paths if other != path and not names.isdisjoint(self.targets.get(hash(other), ()))]


class Backlinks:
    def __init__(self) -> None:
        self._graphs: OrderedDict[str, LinkGraph] = OrderedDict()
        self._flights = SingleFlight[LinkGraph]()

    async def graph(self, source: NoteSource, drive: str, revision: str, paths: Collection[str]) -> LinkGraph:
        """Return the drive's link graph at a revision.

        `paths` are all of its files at that revision. The caller must have just listed them, since a cached graph is
        returned without an access check.
        """
        graph = self._graphs.get(drive)
        if graph is None or graph.revision != revision:
            reader = _LinkReader(source, drive, revision, paths)
            graph = await self._flights.share((drive, revision), lambda: reader.read_graph(graph), not_before=0)
        self._graphs[drive] = graph
        self._graphs.move_to_end(drive)
        if len(self._graphs) > _MAX_DRIVES:
            self._graphs.popitem(last=False)
        return graph


@dataclass(frozen=True)
class _LinkReader:
    source: NoteSource
    drive: str
    revision: str
    paths: Collection[str]

    async def read_graph(self, old: LinkGraph | None) -> LinkGraph:
        """Build the graph. If few notes have changed since `old`, read only those."""
        # No path sorts after the last, so this returns no notes, only the revision's epoch, serial and limits.
        head = await self._notes(max(self.paths))
        new = LinkGraph(self.revision, head.epoch, head.serial, head.limits["context_bytes"], {})
        changed = await self._changed(old, new) if old else None
        if old is None or changed is None or len(changed) > _MAX_INCREMENTAL:
            return replace(new, targets=await self._read_all())
        files = await asyncio.gather(*map(self._read, changed))
        found = await asyncio.to_thread(self._targets, {file.path: _bytes(file) for file in files})
        return replace(new, targets={**old.targets, **found})

    async def _changed(self, old: LinkGraph, new: LinkGraph) -> set[str] | None:
        """Return the paths of the notes that changed between two graphs, or None if all must be read again."""
        if old.epoch != new.epoch or not 0 < new.serial - old.serial <= _MAX_INCREMENTAL:
            return None
        page = await self.source.ask(
            ListCards(
                actor=self.source.actor,
                drive=self.drive,
                revision=self.revision,
                after=old.serial,
                limit=_MAX_INCREMENTAL,
                cursor=None,
            )
        )
        paths = {file.path for card in page.cards for file in card.files}
        return None if page.next else {path for path in paths if path in self.paths and is_markdown(path)}

    async def _read(self, path: str) -> FileContent:
        request = ReadFile(actor=self.source.actor, drive=self.drive, path=path, revision=self.revision)
        return await self.source.ask(request)

    async def _notes(self, after: str) -> Notes:
        return await self.source.ask(
            ListNotes(actor=self.source.actor, drive=self.drive, revision=self.revision, after=after)
        )

    async def _read_all(self) -> dict[int, frozenset[int]]:
        targets: dict[int, frozenset[int]] = {}
        after = ""
        while True:
            page = await self._notes(after)
            targets |= await asyncio.to_thread(self._targets, page.files)
            if not page.more:
                return targets
            after = max(page.files)

    def _targets(self, files: Mapping[str, bytes]) -> dict[int, frozenset[int]]:
        found = {}
        for path, data in files.items():
            # Most notes have no link, and need no parse. A zero byte may be UTF-16.
            may_link = any(sign in data for sign in (b"[[", b"](", b"\0"))
            note = note_at({path: File(data)}, path) if may_link else None
            blocks = (
                block for part in (note.sections if note else ()) for block in (part.heading, *part.body) if block
            )
            found[hash(path)] = frozenset(hash(to) for block in blocks for to in links.targets(path, block, self.paths))
        return found


def _bytes(file: FileContent) -> bytes:
    return file.content.encode() if file.encoding == "utf-8" else b64decode(file.content)
