"""Stores a drive's search vectors in its blob store, so that a drive which is loaded again is not embedded again.

Each blob holds vectors of one model and one epoch, by the hash of their text. New vectors go into a new blob, which
takes in the smaller ones before it, so a drive has few blobs and a vector is rewritten few times. They are a cache:
no log record names them, no backup holds them, and one that is lost or damaged is made again.

Invariant: no vector outlives an erasure. An erasure first calls `stop`, after which nothing of the old history is
written, and its clean-up deletes every blob that was begun before it.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from memrepo_contracts.ids import partition_of
from memrepo_drive.log import Log, blob_names
from memrepo_drive.search import vector_format
from memrepo_drive.search.index import Index
from memrepo_drive.search.vector_format import Rows
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.fairness import work_for
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry

_KIND = "vectors"  # as stored in blob names, followed by the epoch and the model
# While a drive is catching up, its new vectors are stored this many at a time.
_BATCH = 512
# A blob with this many is not rewritten, until most of the drive's vectors are of texts that it no longer has.
_FULL = 8_192
_SPARE = 256
# A blob with no more than this is always rewritten, so that a small drive has one or two.
_SMALL = 32


def is_vector_blob(name: str) -> bool:
    return name.partition(".")[2].startswith(_KIND)


class VectorSpace(NamedTuple):
    """Says whose vectors a blob holds."""

    drive: str
    epoch: int
    sequence: int  # of a record of that epoch, by which an erasure knows the blob to be older than itself
    model: str
    dimensions: int

    @property
    def kind(self) -> str:
        return f"{_KIND}_{self.epoch}_{self.model}"


@dataclass
class _DriveVectors:
    """What is stored for one open drive."""

    space: VectorSpace
    index: Index
    blobs: dict[str, int] = field(default_factory=dict)  # the number of vectors in each, largest first
    useless: list[str] = field(default_factory=list)  # blobs to delete


class VectorStore:
    """Loads and stores the vectors of this instance's drives. `holds` says whether it has a partition's lease."""

    def __init__(self, log: Log, holds: Callable[[int], bool], tasks: Tasks, telemetry: Telemetry) -> None:
        self._blobs = log.blobs
        self._holds = holds
        self._tasks = tasks
        self._log = telemetry.log
        self._writing: dict[str, asyncio.Task[None]] = {}  # by drive

    async def open(self, space: VectorSpace, index: Index) -> list[Rows]:
        """Return the drive's stored vectors, and from now on store those that are made for this index."""
        stored, found = _DriveVectors(space, index), dict[str, Rows]()
        # The drive may have been closed a moment ago, with its last vectors still on their way.
        await self._written(space.drive)
        with suppress(*OUTAGE):
            for name in filter(is_vector_blob, await self._blobs.names(space.drive)):
                kind = name.partition(".")[2].partition("-")[0]
                if int(kind.split("_")[1]) < space.epoch:
                    stored.useless.append(name)
                elif kind == space.kind and (rows := await self._read(stored, name)) is not None:
                    found[name] = rows
        stored.blobs = {name: len(found[name]) for name in sorted(found, key=lambda name: -len(found[name]))}
        loop = asyncio.get_running_loop()

        def on_progress() -> None:
            # At shutdown a thread may finish after the event loop.
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(self._start_writing, stored)

        if not index.vectors.backlog.is_closed:
            index.vectors.backlog.on_progress = on_progress
        return list(found.values())

    async def stop(self, drive: str, index: Index) -> None:
        """Close the drive's index, and return once no more of its vectors can reach the blob store."""
        index.close()
        await self._written(drive)
        if not index.lock.locked():
            # The erasure needs the memory, since it holds the old drive and the new one.
            index.clear()
            index.close()

    async def _written(self, drive: str) -> None:
        if writing := self._writing.get(drive):
            await asyncio.wait([writing])

    def _start_writing(self, stored: _DriveVectors) -> None:
        if _is_due(stored) and stored.space.drive not in self._writing:
            self._writing[stored.space.drive] = self._tasks.start(self._write_all(stored))

    async def _write_all(self, stored: _DriveVectors) -> None:
        work_for(stored.space.drive)
        try:
            await self._write(stored)
            while _is_due(stored):
                await self._write(stored)
        except Exception as error:
            self._log.warning("search vectors were not stored", drive=stored.space.drive, exc_info=error)
        finally:
            del self._writing[stored.space.drive]

    async def _write(self, stored: _DriveVectors) -> None:
        """Store the new vectors in one blob with those of the smallest blobs, and delete what that replaces."""
        space, waiting, live = stored.space, stored.index.vectors.backlog.unstored, stored.index.texts.hashes
        parts = [vector_format.rows_of([waiting.popleft() for _ in range(len(waiting))])]
        folded = _to_fold(stored.blobs, len(parts[0]), len(live))
        parts += [rows for name in folded if (rows := await self._read(stored, name)) is not None]

        def build() -> tuple[int, bytes]:
            rows = np.concatenate([part[np.isin(part["hash"], live)] for part in parts])
            rows = rows[np.unique(rows["hash"], return_index=True)[1]]
            return len(rows), vector_format.encode(rows)

        count, data = await asyncio.to_thread(build)
        name = blob_names.new_name(space.drive, space.kind, space.sequence)
        if not self._holds(partition_of(space.drive)):
            return
        await self._blobs.put(name, data)
        if not self._holds(partition_of(space.drive)):
            # The drive's next owner may have erased from it meanwhile.
            await self._blobs.delete(name)
            return
        stored.blobs = {old: size for old, size in stored.blobs.items() if old not in folded} | {name: count}
        useless, stored.useless = {*stored.useless, *folded}, []
        for old in useless:
            await self._blobs.delete(old)

    async def _read(self, stored: _DriveVectors, name: str) -> Rows | None:
        """Return a blob's vectors. If it cannot be read, for whatever reason, they are made again and it is deleted."""
        try:
            return vector_format.decode(await self._blobs.get(name), stored.space.dimensions)
        except Exception as error:
            self._log.warning("search vectors could not be read", drive=stored.space.drive, exc_info=error)
            stored.useless.append(name)
            return None


def _is_due(stored: _DriveVectors) -> bool:
    backlog = stored.index.vectors.backlog
    return not backlog.is_closed and len(backlog.unstored) >= (_BATCH if backlog.texts else 1)


def _to_fold(blobs: dict[str, int], new: int, texts: int) -> list[str]:
    """Choose the blobs to rewrite together with `new` vectors, for a drive that has this many texts."""
    if sum(blobs.values()) > 2 * texts + _SPARE:
        return list(blobs)
    folded = []
    for name, count in reversed(blobs.items()):
        if count > max(2 * new, _SMALL) or count >= _FULL:
            break
        folded.append(name)
        new += count
    return folded
