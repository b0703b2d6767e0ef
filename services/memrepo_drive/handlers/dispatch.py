"""Sends each request that arrives over the bus to its handler.

Policy is checked before any handler runs, and the partition's lease again before any answer leaves.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import (
    AdoptNote,
    ApplyPlan,
    CompareMeanings,
    DeleteDrive,
    DriveRequest,
    EraseFromDrive,
    ExportBundle,
    Fetch,
    FindInDrive,
    FindRelevant,
    FoundInDrive,
    Import,
    MarkContradictions,
    Push,
    RestoreNote,
    RevertCommit,
    SaveChanges,
    Search,
    SettleConflict,
)
from memrepo_contracts.erasure import Found
from memrepo_contracts.problems import Problem
from memrepo_drive.erasure import Rewriter, frozen, memory_to_erase
from memrepo_drive.git import CacheLost
from memrepo_drive.handlers import reads
from memrepo_drive.handlers.git_remote import GitRemote
from memrepo_drive.handlers.search import Searcher
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import Room
from memrepo_drive.writer import Job, WriterDependencies, WriterPool
from memrepo_notes.errors import Refused
from memrepo_runtime.bus import FileStaging
from memrepo_runtime.storage import spooled_file
from memrepo_runtime.tasks import after_the_answer


class Dispatcher:
    def __init__(
        self, dependencies: WriterDependencies, writers: WriterPool, searcher: Searcher, staging: FileStaging
    ) -> None:
        self._writers = writers
        self._staging = staging
        self._policy = dependencies.policy
        self._limits = dependencies.write_rules.limits
        self._log = dependencies.telemetry.log.bind()
        self._remote = GitRemote(dependencies.settings, staging, writers)
        self._handlers: dict[type[DriveRequest[Any]], Callable[[Any], Awaitable[BaseModel | bytes]]] = {
            **dict.fromkeys(reads.HANDLERS, self._read),
            **dict.fromkeys(
                (SaveChanges, RevertCommit, RestoreNote, AdoptNote, ApplyPlan, SettleConflict, MarkContradictions),
                self._write,
            ),
            **dict.fromkeys((EraseFromDrive, DeleteDrive), self._write),
            FindInDrive: lambda request: writers.with_room(request.drive, partial(self._find_erasable, request)),
            CompareMeanings: searcher.compare,
            Push: self._remote.push,
            Import: self._remote.import_archive,
            Fetch: self._remote.fetch,
            ExportBundle: self._remote.bundle,
            Search: lambda request: searcher.search(request, writers, dependencies.vectors),
            FindRelevant: lambda request: searcher.find_relevant(request, writers, dependencies.vectors),
        }

    async def handle(self, request: DriveRequest[Any]) -> BaseModel | bytes:
        """Return the reply to a request for one drive."""
        await self._policy.require(request)
        try:
            reply = await self._handlers[type(request)](request)
        finally:
            # An instance that has lost the lease may be out of date, so it sends not even a refusal.
            self._writers.require_lease(request.drive)
        if isinstance(reply, Card):
            after_the_answer(self._log_save, reply)
        return reply

    def _read(self, request: DriveRequest[Any]) -> Awaitable[BaseModel]:
        read = reads.HANDLERS[type(request)]
        return self._writers.submit(
            Job(request, lambda drive: read(drive, request, self._limits), lambda drive: reads.is_quick(drive, request))
        )

    def _write(self, request: DriveRequest[Any]) -> Awaitable[BaseModel]:
        return self._writers.submit(Job(request, None))

    async def _find_erasable(self, request: FindInDrive, room: Room) -> FoundInDrive:
        """Search the whole history on a copy of the drive, so that its writer goes on meanwhile."""

        def take(drive: OpenDrive) -> OpenDrive:
            room.require(memory_to_erase(drive))
            return frozen(drive)

        def find(drive: OpenDrive) -> Found:
            parts.seek(0)
            parts.truncate()
            return Rewriter(drive, request.target, self._limits, parts).find(lines_after=request.lines_after)

        with spooled_file() as parts:
            try:
                found = await asyncio.to_thread(find, await self._writers.submit(Job(request, take, room=room)))
            except Refused as refusal:
                raise Problem(refusal.code, refusal.detail) from None
            except CacheLost:
                # A snapshot has replaced a pack, or the cache is damaged. The writer can tell, and load it again.
                found = await self._writers.submit(Job(request, find, room=room))
            return FoundInDrive(found=found, parts=await self._staging.put(request.drive, parts))

    def _log_save(self, card: Card) -> None:
        self._log.info("saved", drive=card.drive, session=card.session, revision=card.revision, changed=card.changed)
