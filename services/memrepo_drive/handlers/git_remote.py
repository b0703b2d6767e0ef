"""A drive as git's remote. The git program works on a copy, beside the drive's writer, so saves go on meanwhile."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any, TypeVar

from memrepo_contracts.drive import Advertise, DriveRequest, ExportBundle, Fetch, Import, Push, Tips
from memrepo_drive.credential_guard import Guard
from memrepo_drive.git import program
from memrepo_drive.git.objects import CacheLost
from memrepo_drive.git.pack_size_check import check_size
from memrepo_drive.imports import source_links
from memrepo_drive.imports.apply import CheckedImport
from memrepo_drive.imports.unpack import Unpacker
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_drive.push.apply import CheckedPush
from memrepo_drive.push.inspect import Incoming, Inspector
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writer.job import Job

_AT_ONCE = 4
_MAX_OFFERED = 256
_DENSITY = 32

T = TypeVar("T")


class Remote:
    def __init__(self, settings: DriveSettings, submit: Callable[[Job], Awaitable[Any]]) -> None:
        self._settings = settings
        self._submit = submit
        self._guard = Guard(settings.secret_scanner)
        self._room = asyncio.Semaphore(_AT_ONCE)

    async def fetch(self, request: Fetch) -> bytes:
        return await self._on_copy(request, lambda copy: program.upload_pack(copy, request.negotiation))

    async def bundle(self, request: ExportBundle) -> bytes:
        epoch, known = await self._submit(
            Job(request, lambda drive: (drive.repository.tip.about.epoch, source_links.encode(drive)))
        )
        return await self._on_copy(request, lambda copy: program.bundle(copy, known if copy.epoch == epoch else None))

    async def check(self, request: Push) -> CheckedPush:
        def inspect(copy: program.ScratchRepo) -> Incoming:
            count = check_size(request.pack, self._settings.max_push_bytes)
            with program.unpacked(copy, request.pack if count else None) as read:
                return Inspector(
                    copy.objects, read, self._settings.limits, self._guard, self._settings.max_push_bytes
                ).inspect(request.head, copy.epoch)

        incoming = await self._on_copy(request, inspect)
        return CheckedPush(
            actor=request.actor, drive=request.drive, operation=request.operation, keyed=False, incoming=incoming
        )

    async def unpack(self, request: Import) -> CheckedImport:
        unpacker = Unpacker(request, self._settings.limits, self._guard, self._settings.max_push_bytes)
        return CheckedImport(
            actor=request.actor,
            drive=request.drive,
            operation=request.operation,
            keyed=False,
            arrival=await self._on_copy(request, unpacker.unpack),
            dry_run=request.dry_run,
        )

    async def _on_copy(self, request: DriveRequest[Any], work: Callable[[program.ScratchRepo], T]) -> T:
        async with self._room:
            copy = await self._submit(Job(request, _copy_of, lambda drive: not drive.repository.tip.about.epoch))
            try:
                return await asyncio.to_thread(work, copy)
            except CacheLost:
                # A snapshot has replaced a pack, or the cache is damaged. The writer can tell, and load it again.
                result: T = await self._submit(Job(request, lambda drive: work(_copy_of(drive))))
                return result


def advertise(drive: OpenDrive, request: Advertise) -> Tips:
    """A pusher sends what is not behind one of `known`, so these are the commits that a checkout is likely to have."""
    repository = drive.repository
    tip = repository.tip
    if not request.to_push:
        repository.offered[tip.id] = None
        if len(repository.offered) > _MAX_OFFERED:
            del repository.offered[next(iter(repository.offered))]
        return Tips(tip=tip.id, known=[])
    known = [tip.id, *repository.offered, *islice(reversed(drive.past.pushed), _MAX_OFFERED)]
    # For a checkout from before the drive was last loaded: ever sparser ancestors, and where its session started.
    line, back = repository.line(), 1
    while back < len(line):
        known.append(line[-1 - back])
        back += 1 + back // _DENSITY
    known += [line[0], line[min(request.actor.loaded or 0, len(line) - 1)]]
    return Tips(tip=tip.id, known=list(dict.fromkeys(known)))


def _copy_of(drive: OpenDrive) -> program.ScratchRepo:
    repository, epoch = drive.repository, drive.repository.tip.about.epoch
    started = repository.commit_at(repository.line()[0]).about.at if epoch else 0
    return program.ScratchRepo(
        drive.folder, drive.objects.pack_files(), drive.objects.frozen(), repository.tip.id, epoch, started
    )
