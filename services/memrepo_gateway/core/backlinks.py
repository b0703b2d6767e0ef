"""Which notes link to which, for the drives that were looked at last.

It keeps this process's hashes of paths and no text, so an erasure has nothing to take out of it.
"""

import asyncio
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from memrepo_contracts.drive import FileContent, ListCards, ListNotes, ReadFile
from memrepo_contracts.messages import Actor, Reply, Request
from memrepo_notes import links
from memrepo_notes.files import File, is_markdown, note_at
from memrepo_runtime.flights import Flights

_MAX_DRIVES = 64
# Up to this many commits and files, catching up is cheaper than reading all notes again.
_FEW = 12


class Asker(Protocol):
    @property
    def actor(self) -> Actor: ...

    async def ask(self, request: Request[Reply]) -> Reply: ...


@dataclass(frozen=True)
class Graph:
    revision: str
    context_bytes: int  # the drive's budget, which comes with its notes
    targets: Mapping[int, frozenset[int]]

    def linking_to(self, path: str, paths: Collection[str]) -> list[str]:
        # `[[v1.2]]` may have been read before there was a `v1.2.md`.
        names = {hash(path)} | {hash(name) for name in [path.removesuffix(".md")] if name not in paths}
        return [other for other in paths if other != path and not names.isdisjoint(self.targets.get(hash(other), ()))]


class Backlinks:
    def __init__(self) -> None:
        self._graphs: OrderedDict[str, Graph] = OrderedDict()
        self._flights = Flights[Graph]()

    async def graph(self, asker: Asker, drive: str, revision: str, paths: Collection[str]) -> Graph:
        """`paths` are the drive's at that revision, which the asker has just been allowed to list."""
        graph = self._graphs.get(drive)
        if graph is None or graph.revision != revision:
            reader = _Reader(asker, drive, revision, paths)
            graph = await self._flights.share((drive, revision), lambda: reader.after(graph), not_before=0)
        self._graphs[drive] = graph
        self._graphs.move_to_end(drive)
        if len(self._graphs) > _MAX_DRIVES:
            self._graphs.popitem(last=False)
        return graph


@dataclass(frozen=True)
class _Reader:
    asker: Asker
    drive: str
    revision: str
    paths: Collection[str]

    async def after(self, old: Graph | None) -> Graph:
        changed = await self._changed_since(old.revision) if old else None
        if old is None or changed is None:
            return await self._whole()
        files = await asyncio.gather(*map(self._read, changed))
        found = await asyncio.to_thread(self._targets, {file.path: _bytes(file) for file in files})
        return replace(old, revision=self.revision, targets={**old.targets, **found})

    async def _changed_since(self, revision: str) -> set[str] | None:
        asked = ListCards(actor=self.asker.actor, drive=self.drive, revision=self.revision, limit=_FEW, cursor=None)
        changed: set[str] = set()
        for card in (await self.asker.ask(asked)).cards:
            if card.revision == revision:
                return changed if len(changed) <= _FEW else None
            changed |= {file.path for file in card.files if file.path in self.paths and is_markdown(file.path)}
        return None

    async def _read(self, path: str) -> FileContent:
        asked = ReadFile(actor=self.asker.actor, drive=self.drive, path=path, revision=self.revision)
        return await self.asker.ask(asked)

    async def _whole(self) -> Graph:
        asked = ListNotes(actor=self.asker.actor, drive=self.drive, revision=self.revision, after="")
        targets: dict[int, frozenset[int]] = {}
        while True:
            page = await self.asker.ask(asked)
            targets |= await asyncio.to_thread(self._targets, page.files)
            if not page.more:
                return Graph(self.revision, page.limits["context_bytes"], targets)
            asked = asked.model_copy(update={"after": max(page.files)})

    def _targets(self, files: Mapping[str, bytes]) -> dict[int, frozenset[int]]:
        found = {}
        for path, data in files.items():
            note = note_at({path: File(data)}, path)
            blocks = (
                block for part in (note.sections if note else ()) for block in (part.heading, *part.body) if block
            )
            found[hash(path)] = frozenset(hash(to) for block in blocks for to in links.targets(path, block, self.paths))
        return found


def _bytes(file: FileContent) -> bytes:
    return file.content.encode() if file.encoding == "utf-8" else b64decode(file.content)
