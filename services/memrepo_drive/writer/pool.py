"""Keeps one writer for each open drive, and closes the least recently used when memory or disk runs short.

Open drives and parsed notes share one limit on memory. The parses get what the drives leave, and are dropped first,
because parsing a note again costs far less than loading a drive again. A large write or an erasure reserves the
memory that it will work in, so room is made before it runs.
"""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from memrepo_contracts.ids import partition_of
from memrepo_drive.writer.allocator import Allocator
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.writer import Writer
from memrepo_drive.writes import memory_for
from memrepo_notes.files import PARSES
from memrepo_runtime.bus import AskAgain

# The least and the most of the memory that parsed notes have. With less, a drive's working notes would be parsed for
# each save. With more, a large write would fill what its own files are about to need.
_LEAST_FOR_PARSES, _MOST_FOR_PARSES = 1 / 8, 1 / 4
_LEAST_RESERVED = 2 << 20


class WriterPool:
    """The writers of this instance. `holds` says whether the instance has the lease of a partition."""

    def __init__(self, dependencies: WriterDependencies, holds: Callable[[int], bool]) -> None:
        self._dependencies = dependencies
        self._holds = holds
        self._writers: OrderedDict[str, Writer] = OrderedDict()
        self._sizes: dict[str, tuple[int, int]] = {}  # each drive's bytes of memory and of disk
        self._memory = self._disk = self._reserved = 0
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

    def submit(self, job: Job) -> Awaitable[Any]:
        """Queue a job with its drive's writer, and return its future answer."""
        drive = job.request.drive
        self.require_lease(drive)
        if drive in self._writers:
            self._writers.move_to_end(drive)
        else:
            self._writers[drive] = Writer(drive, self._dependencies, self._on_idle)
        answer = self._writers[drive].submit(job)
        if needed := self._working_bytes(job):
            self._reserve(needed)
            self._make_room(None)
            answer.add_done_callback(lambda _: self._reserve(-needed))
        return answer

    def _working_bytes(self, job: Job) -> int:
        """Return the memory to reserve for a job. An erasure holds the old drive and the new one."""
        if job.replaces:
            return 2 * self._sizes.get(job.request.drive, (0, 0))[0]
        needed = 0 if job.read else memory_for(job.request)
        return needed if needed >= _LEAST_RESERVED else 0

    def _reserve(self, size: int) -> None:
        self._reserved += size

    def leave(self, partition: int) -> None:
        """Close the drives of a partition that this instance no longer holds."""
        for drive in [drive for drive in self._writers if partition_of(drive) == partition]:
            self._close(drive)

    def _on_idle(self, writer: Writer) -> None:
        if self._writers.get(writer.id) is not writer:
            return
        self._set_size(writer.id, (writer.drive.memory_bytes, writer.drive.disk_bytes) if writer.drive else None)
        # The drive that was just used stays, even if it is over a limit by itself: it would only be loaded again.
        self._make_room(writer)

    def _make_room(self, keep: Writer | None) -> None:
        while self._is_over_limits and (
            oldest := next((other for other in self._writers.values() if other.idle and other is not keep), None)
        ):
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
