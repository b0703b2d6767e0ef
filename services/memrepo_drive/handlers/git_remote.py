"""Serves a drive as a git remote: fetches, exports, and the checks of pushes and imports.

The git program works on a frozen view of the drive in another thread, so saves go on meanwhile.
"""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any, TypeVar

from memrepo_contracts.drive import Advertise, DriveRequest, ExportBundle, Fetch, Import, Push, Tips
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import CacheLost, check_size, program
from memrepo_drive.imports import CheckedImport, Unpacker, source_links
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.push import CheckedPush, CommitInspector, IncomingCommits
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writer import Job

_AT_ONCE = 4
_MAX_OFFERED = 256
_DENSITY = 32

T = TypeVar("T")


class GitRemote:
    def __init__(self, settings: DriveSettings, submit: Callable[[Job], Awaitable[Any]]) -> None:
        self._settings = settings
        self._submit = submit
        self._guard = CredentialGuard(settings.secret_scanner)
        self._room = asyncio.Semaphore(_AT_ONCE)

    async def fetch(self, request: Fetch) -> bytes:
        return await self._on_scratch(request, lambda scratch: program.upload_pack(scratch, request.negotiation))

    async def bundle(self, request: ExportBundle) -> bytes:
        """Return the drive as a git bundle, with the source links that git does not hold."""
        epoch, known = await self._submit(
            Job(request, lambda drive: (drive.repository.tip.trailer.epoch, source_links.encode(drive)))
        )
        return await self._on_scratch(
            request, lambda scratch: program.bundle(scratch, known if scratch.epoch == epoch else None)
        )

    async def check(self, request: Push) -> CheckedPush:
        """Unpack and inspect a push, and return the write request that merges it."""

        def inspect(scratch: program.ScratchRepo) -> IncomingCommits:
            count = check_size(request.pack, self._settings.max_push_bytes)
            with program.unpacked(scratch, request.pack if count else None) as read:
                return CommitInspector(
                    scratch.objects, read, self._settings.limits, self._guard, self._settings.max_push_bytes
                ).inspect(request.head, scratch.epoch)

        incoming = await self._on_scratch(request, inspect)
        return CheckedPush(
            actor=request.actor, drive=request.drive, operation=request.operation, keyed=False, incoming=incoming
        )

    async def unpack(self, request: Import) -> CheckedImport:
        """Unpack and inspect an import, and return the write request that merges it."""
        unpacker = Unpacker(request, self._settings.limits, self._guard, self._settings.max_push_bytes)
        return CheckedImport(
            actor=request.actor,
            drive=request.drive,
            operation=request.operation,
            keyed=False,
            unpacked=await self._on_scratch(request, unpacker.unpack),
            dry_run=request.dry_run,
        )

    async def _on_scratch(self, request: DriveRequest[Any], work: Callable[[program.ScratchRepo], T]) -> T:
        """Run `work` in a thread, on a frozen view of the drive."""
        async with self._room:
            scratch = await self._submit(
                Job(request, _scratch_of, lambda drive: not drive.repository.tip.trailer.epoch)
            )
            try:
                return await asyncio.to_thread(work, scratch)
            except CacheLost:
                # A snapshot has replaced a pack, or the cache is damaged. The writer can tell, and load it again.
                result: T = await self._submit(Job(request, lambda drive: work(_scratch_of(drive))))
                return result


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
