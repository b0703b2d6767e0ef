"""Keeps one writer for each open drive, and closes the least recently used when memory or disk runs short.

Open drives and parsed notes share one limit on memory. The parses get what the drives leave, and are dropped first,
because parsing a note again costs far less than loading a drive again.

Work that needs more than a little memory waits here for a turn, outside its drive's writer, which goes on meanwhile.
There are turns for two pieces of medium work and for one of any size, and idle drives are closed to make room for them.
"""

import asyncio
from collections import Counter, OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from memrepo_contracts.ids import partition_of
from memrepo_contracts.problems import Problem
from memrepo_drive.room import MEDIUM, SMALL, UNLIMITED, NeedsRoom, Room
from memrepo_drive.writer.allocator import Allocator
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.writer import Writer
from memrepo_notes.files import PARSES
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.fairness import FairQueue

# The least and the most of the memory that parsed notes have. With less, a drive's working notes would be parsed for
# each save. With more, a large write would fill what its own files are about to need.
_LEAST_FOR_PARSES, _MOST_FOR_PARSES = 1 / 8, 1 / 4
# As many requests as may wait for one drive at a gateway, and more than the gateways let through of large ones.
_MAX_WAITING = 1_024
# What is saved stays in memory until a snapshot has packed it. Past this much, a drive's writes wait for that.
_MAX_UNPACKED_BYTES = 16 << 20

T = TypeVar("T")


class WriterPool:
    """The writers of this instance. `holds` says whether the instance has the lease of a partition."""

    def __init__(self, dependencies: WriterDependencies, holds: Callable[[int], bool]) -> None:
        self._dependencies = dependencies
        self._holds = holds
        self._writers: OrderedDict[str, Writer] = OrderedDict()
        self._sizes: dict[str, tuple[int, int]] = {}  # each drive's bytes of memory and of disk
        self._memory = self._disk = self._reserved = 0
        self._medium = FairQueue("requests that need memory", 2, max_waiting=_MAX_WAITING)
        self._large = FairQueue("requests that need much memory", 1, max_waiting=_MAX_WAITING)
        self._with_turn = Counter[str]()  # by drive
        self._allocator = Allocator()
        self._share_memory()
        gauge = dependencies.telemetry.gauge
        gauge("open_drives", "Drives in memory.").set_function(lambda: len(self._writers))
        memory = gauge("memory_bytes", "Memory that the open drives use, by estimate.")
        memory.set_function(lambda: self._memory + PARSES.memory_bytes)
        gauge("cache_bytes", "Disk that the open drives use.").set_function(lambda: self._disk)

    def require_lease(self, drive: str) -> None:
        """Raise `AskAgain` unless this instance may answer for the drive."""
        if not self._holds(partition_of(drive)):
            raise AskAgain

    async def submit(self, job: Job) -> Any:
        """Have the drive's writer run a job, and return its answer. A job without room waits for what it needs."""
        writer = None if job.read else self._writers.get(job.request.drive)
        if writer and writer.uploading and writer.drive and writer.drive.objects.recent_bytes > _MAX_UNPACKED_BYTES:
            await asyncio.wait([writer.uploading])
        try:
            return await self._queue(job)
        except NeedsRoom as refusal:
            # The job holds its refusal, whose traceback holds the job. That cycle would keep a large request alive.
            needed = refusal.with_traceback(None).size
        except Problem as refusal:
            raise Problem(refusal.with_traceback(None).code, refusal.detail, refusal.reason) from None
        if job.room:
            raise NeedsRoom(needed)
        return await self.with_room(
            job.request.drive, lambda room: self._queue(Job(job.request, job.read, job.quick, room)), needed
        )

    async def with_room(self, drive: str, work: Callable[[Room], Awaitable[T]], needed: int = 0) -> T:
        """Run `work` with room for `needed` bytes, and again with more if it raises `NeedsRoom`.

        It must give that room to each job that it submits, so that it never waits for a turn while it holds one.
        """
        while True:
            try:
                if needed <= SMALL.size:
                    return await work(SMALL)
                async with self._turn(drive, needed) as room:
                    return await work(room)
            except NeedsRoom as refusal:
                needed = refusal.size

    @asynccontextmanager
    async def _turn(self, drive: str, needed: int) -> AsyncIterator[Room]:
        queue, room = (self._medium, MEDIUM) if needed <= MEDIUM.size else (self._large, UNLIMITED)
        async with queue.turn():
            # The snapshot after a large write holds that drive open, and is part of its work.
            if room is UNLIMITED and (uploads := [it.uploading for it in self._writers.values() if it.uploading]):
                await asyncio.wait(uploads)
            # An estimate above the medium may have stopped counting there.
            reserved = needed if room is MEDIUM else self._dependencies.settings.max_memory_bytes
            self._reserved += reserved
            self._with_turn[drive] += 1
            try:
                self._make_room(None)
                if room is UNLIMITED:
                    self._allocator.collect()
                yield room
            finally:
                self._reserved -= reserved
                self._with_turn -= Counter([drive])

    def _queue(self, job: Job) -> Awaitable[Any]:
        drive = job.request.drive
        self.require_lease(drive)
        if drive in self._writers:
            self._writers.move_to_end(drive)
        else:
            self._writers[drive] = Writer(drive, self._dependencies, self._on_idle)
        return self._writers[drive].submit(job)

    def leave(self, partition: int) -> None:
        """Close the drives of a partition that this instance no longer holds."""
        for drive in [drive for drive in self._writers if partition_of(drive) == partition]:
            self._close(drive)

    def _on_idle(self, writer: Writer) -> None:
        if self._writers.get(writer.id) is not writer:
            return
        self._set_size(writer.id, (writer.drive.memory_bytes, writer.drive.disk_bytes) if writer.drive else None)
        # The drive that was just used stays, even if it is over a limit by itself: it would only be loaded again.
        # A large one does give way to another's turn.
        self._make_room(None if self._reserved and self._sizes.get(writer.id, (0, 0))[0] > MEDIUM.size else writer)

    def _make_room(self, keep: Writer | None) -> None:
        def can_close(writer: Writer) -> bool:
            return writer.idle and writer is not keep and writer.id not in self._with_turn

        while self._is_over_limits and (oldest := next(filter(can_close, self._writers.values()), None)):
            self._close(oldest.id)
        self._share_memory()

    def _share_memory(self) -> None:
        most = self._dependencies.settings.max_memory_bytes
        PARSES.max_bytes = int(
            min(max(most - self._memory - self._reserved, most * _LEAST_FOR_PARSES), most * _MOST_FOR_PARSES)
        )
        PARSES.trim()
        self._allocator.release()

    @property
    def _is_over_limits(self) -> bool:
        settings = self._dependencies.settings
        # However much is reserved, the busiest small drives stay open.
        reserved = min(self._reserved, settings.max_memory_bytes * 3 // 4)
        # The drives with a turn are part of what is reserved.
        reserved = max(0, reserved - sum(self._sizes.get(drive, (0, 0))[0] for drive in self._with_turn))
        return (
            len(self._writers) > settings.max_open_drives
            or self._memory + reserved > settings.max_memory_bytes * (1 - _LEAST_FOR_PARSES)
            or self._disk > settings.max_cache_bytes
        )

    def _set_size(self, drive: str, size: tuple[int, int] | None) -> None:
        old, new = self._sizes.pop(drive, (0, 0)), size or (0, 0)
        self._memory += new[0] - old[0]
        self._disk += new[1] - old[1]
        if size:
            self._sizes[drive] = size

    def _close(self, drive: str) -> None:
        self._set_size(drive, None)
        self._writers.pop(drive).close()
