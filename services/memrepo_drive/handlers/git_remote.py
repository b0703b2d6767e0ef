"""Serves a drive as a git remote: fetches, exports, pushes and imports.

The git program works on a frozen view of the drive in another thread, so saves go on meanwhile.
"""

import asyncio
from collections.abc import Callable
from itertools import islice
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

from pydantic import BaseModel

from memrepo_contracts.drive import Advertise, DriveRequest, ExportBundle, Fetch, Import, Push, Tips
from memrepo_contracts.messages import StagedFile
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import CacheLost, check_size, program
from memrepo_drive.imports import CheckedImport, Unpacker, beside_git
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.push import CheckedPush, CommitInspector, IncomingCommits
from memrepo_drive.room import Room, memory_for_text
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writer import Job, WriterPool
from memrepo_runtime.bus import FileStaging
from memrepo_runtime.fairness import FairQueue

# git does not try again after a refusal, so there is room for a whole fleet of sandboxes that start together.
_MAX_WAITING = 1_024
# Until an upload is unpacked, its lines are taken to be this long.
_USUAL_LINE_BYTES = 80
_MAX_OFFERED = 256
_DENSITY = 32

T = TypeVar("T")


class GitRemote:
    def __init__(self, settings: DriveSettings, staging: FileStaging, writers: WriterPool) -> None:
        self._settings = settings
        self._staging = staging
        self._submit, self._with_room = writers.submit, writers.with_room
        self._guard = CredentialGuard(settings.secret_scanner)
        self._outgoing = FairQueue("clones and exports", 8, per_org=4, max_waiting=_MAX_WAITING)
        self._incoming = FairQueue("pushes and imports", 8, per_org=4, max_waiting=_MAX_WAITING)

    async def fetch(self, request: Fetch) -> StagedFile:
        return await self._send(request, lambda scratch, into: program.upload_pack(scratch, request.negotiation, into))

    async def bundle(self, request: ExportBundle) -> StagedFile:
        """Return the drive as a git bundle, with a blob of what git does not hold."""
        epoch, known = await self._submit(
            Job(request, lambda drive: (drive.repository.tip.trailer.epoch, beside_git.encode(drive)))
        )
        return await self._send(
            request, lambda scratch, into: program.bundle(scratch, known if scratch.epoch == epoch else None, into)
        )

    async def push(self, request: Push) -> BaseModel:
        """Unpack and inspect a push, and have the writer merge it."""
        limit = self._settings.max_push_bytes

        def inspect(scratch: program.ScratchRepo) -> IncomingCommits:
            pack.seek(0)
            with program.unpacked(scratch, pack if size.objects else None) as read:
                inspector = CommitInspector(scratch.objects, read, self._settings.limits, self._guard, limit)
                return inspector.inspect(request.head, scratch.epoch)

        async def merge(room: Room) -> BaseModel:
            return await self._write(
                CheckedPush, request, room, incoming=await self._on_scratch(request, inspect, room)
            )

        async with self._incoming.turn():
            with await self._staging.open(request.pack) as pack:
                size = await asyncio.to_thread(check_size, pack, limit)
                return await self._with_room(request.drive, merge, _memory_for(size.inflated))

    async def import_archive(self, request: Import) -> BaseModel:
        """Unpack and inspect an import, and have the writer merge it."""
        settings, limits = self._settings, self._settings.limits

        async def merge(room: Room) -> BaseModel:
            unpacked = await self._on_scratch(request, unpacker.unpack, room)
            return await self._write(CheckedImport, request, room, unpacked=unpacked, dry_run=request.dry_run)

        async with self._incoming.turn():
            with await self._staging.open(request.archive) as archive, TemporaryFile() as spare:
                max_bytes = max(limits.drive_bytes, settings.max_push_bytes)
                unpacker = Unpacker(
                    request, archive, spare, limits, self._guard, max_bytes, settings.max_imported_history_bytes
                )
                return await self._with_room(
                    request.drive, merge, _memory_for(await asyncio.to_thread(unpacker.measure))
                )

    async def _write(
        self, kind: type[CheckedPush | CheckedImport], request: Push | Import, room: Room, **found: Any
    ) -> BaseModel:
        checked = kind(actor=request.actor, drive=request.drive, operation=request.operation, keyed=False, **found)
        reply: BaseModel = await self._submit(Job(checked, None, room=room))
        return reply

    async def _send(
        self, request: DriveRequest[Any], write: Callable[[program.ScratchRepo, IO[bytes]], object]
    ) -> StagedFile:
        """Have `write` fill a file from a frozen view of the drive, and stage the file for the gateway."""
        async with self._outgoing.turn():
            with TemporaryFile() as file:
                await self._on_scratch(request, lambda scratch: write(scratch, file))
                return await self._staging.put(request.drive, file)

    async def _on_scratch(
        self, request: DriveRequest[Any], work: Callable[[program.ScratchRepo], T], room: Room | None = None
    ) -> T:
        """Run `work` in a thread, on a frozen view of the drive."""
        scratch = await self._submit(
            Job(request, _scratch_of, lambda drive: not drive.repository.tip.trailer.epoch, room)
        )
        try:
            return await asyncio.to_thread(work, scratch)
        except CacheLost:
            # A snapshot has replaced a pack, or the cache is damaged. The writer can tell, and load it again.
            result: T = await self._submit(Job(request, lambda drive: work(_scratch_of(drive)), room=room))
            return result


def _memory_for(upload_bytes: int) -> int:
    return memory_for_text(upload_bytes, upload_bytes // _USUAL_LINE_BYTES)


def advertise(drive: OpenDrive, request: Advertise) -> Tips:
    """Return the drive's tip and, for a push, the commits that the pusher probably has.

    git leaves out of its pack whatever those commits contain.
    """
    repository = drive.repository
    tip = repository.tip
    if not request.to_push:
        repository.offered[tip.id] = None
        if len(repository.offered) > _MAX_OFFERED:
            del repository.offered[next(iter(repository.offered))]
        return Tips(tip=tip.id, known=[])
    known = [tip.id, *repository.offered, *islice(reversed(drive.history_index.pushed), _MAX_OFFERED)]
    # For a checkout from before the drive was last loaded: ever sparser ancestors, and where its session started.
    line, back = repository.mainline(), 1
    while back < len(line):
        known.append(line[-1 - back])
        back += 1 + back // _DENSITY
    known += [line[0], line[min(request.actor.loaded or 0, len(line) - 1)]]
    return Tips(tip=tip.id, known=list(dict.fromkeys(known)))


def _scratch_of(drive: OpenDrive) -> program.ScratchRepo:
    repository, epoch = drive.repository, drive.repository.tip.trailer.epoch
    started = repository.commit_at(repository.mainline()[0]).trailer.at if epoch else 0
    return program.ScratchRepo(
        drive.pack_cache, drive.objects.pack_files(), drive.objects.frozen(), repository.tip.id, epoch, started
    )
