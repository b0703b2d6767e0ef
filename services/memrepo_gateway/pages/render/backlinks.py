"""Which notes link to which, for the drives that were looked at last.

It keeps this process's hashes of paths and no text, so an erasure has nothing to take out of it.
"""

import asyncio
from base64 import b64decode
from collections import OrderedDict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

from memrepo_contracts.drive import FileContent, ListCards, ListNotes, Notes, ReadFile
from memrepo_contracts.messages import Actor, Reply, Request
from memrepo_notes.files import links
from memrepo_notes.files.files import File, is_markdown, note_at
from memrepo_runtime.single_flight import SingleFlight

_MAX_DRIVES = 64
# Up to this many commits and files, catching up is cheaper than reading all notes again.
_FEW = 12


class NoteSource(Protocol):
    @property
    def actor(self) -> Actor: ...

    async def ask(self, request: Request[Reply]) -> Reply: ...


@dataclass(frozen=True)
class Graph:
    revision: str
    epoch: int
    serial: int
    context_bytes: int  # the drive's budget, which comes with its notes
    targets: Mapping[int, frozenset[int]]

    def linking_to(self, path: str, paths: Collection[str]) -> list[str]:
        # `[[v1.2]]` may have been read before there was a `v1.2.md`.
        names = {hash(path)} | {hash(name) for name in [path.removesuffix(".md")] if name not in paths}
        return [other for other in paths if other != path and not names.isdisjoint(self.targets.get(hash(other), ()))]


class Backlinks:
    def __init__(self) -> None:
        self._graphs: OrderedDict[str, Graph] = OrderedDict()
        self._flights = SingleFlight[Graph]()

    async def graph(self, asker: NoteSource, drive: str, revision: str, paths: Collection[str]) -> Graph:
        """`paths` are the drive's at that revision, which the asker has just been allowed to list."""
        graph = self._graphs.get(drive)
        if graph is None or graph.revision != revision:
            reader = _LinkReader(asker, drive, revision, paths)
            graph = await self._flights.share((drive, revision), lambda: reader.after(graph), not_before=0)
        self._graphs[drive] = graph
        self._graphs.move_to_end(drive)
        if len(self._graphs) > _MAX_DRIVES:
            self._graphs.popitem(last=False)
        return graph


@dataclass(frozen=True)
class _LinkReader:
    asker: NoteSource
    drive: str
    revision: str
    paths: Collection[str]

    async def after(self, old: Graph | None) -> Graph:
        # No path comes after the last, so this only says where the revision stands.
        head = await self._notes(max(self.paths))
        new = Graph(self.revision, head.epoch, head.serial, head.limits["context_bytes"], {})
        changed = await self._changed(old, new) if old else None
        if old is None or changed is None or len(changed) > _FEW:
            return replace(new, targets=await self._whole())
        files = await asyncio.gather(*map(self._read, changed))
        found = await asyncio.to_thread(self._targets, {file.path: _bytes(file) for file in files})
        return replace(new, targets={**old.targets, **found})

    async def _changed(self, old: Graph, new: Graph) -> set[str] | None:
        if old.epoch != new.epoch or not 0 < new.serial - old.serial <= _FEW:
            return None
        page = await self.asker.ask(
            ListCards(
                actor=self.asker.actor,
                drive=self.drive,
                revision=self.revision,
                after=old.serial,
                limit=_FEW,
                cursor=None,
            )
        )
        paths = {file.path for card in page.cards for file in card.files}
        return None if page.next else {path for path in paths if path in self.paths and is_markdown(path)}

    async def _read(self, path: str) -> FileContent:
        asked = ReadFile(actor=self.asker.actor, drive=self.drive, path=path, revision=self.revision)
        return await self.asker.ask(asked)

    async def _notes(self, after: str) -> Notes:
        return await self.asker.ask(
            ListNotes(actor=self.asker.actor, drive=self.drive, revision=self.revision, after=after)
        )

    async def _whole(self) -> dict[int, frozenset[int]]:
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
