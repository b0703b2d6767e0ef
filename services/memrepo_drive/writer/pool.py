"""Keeps one writer for each open drive, and closes the least recently used when memory or disk runs short."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Any

from memrepo_contracts.ids import partition_of
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.writer import Writer
from memrepo_runtime.bus import AskAgain


class WriterPool:
    """The writers of this instance. `holds` says whether the instance has the lease of a partition."""

    def __init__(self, dependencies: WriterDependencies, holds: Callable[[int], bool]) -> None:
        self._dependencies = dependencies
        self._holds = holds
        self._writers: OrderedDict[str, Writer] = OrderedDict()
        self._sizes: dict[str, tuple[int, int]] = {}  # each drive's bytes of memory and of disk
        self._memory = self._disk = 0
        gauge = dependencies.telemetry.gauge
        gauge("open_drives", "Drives in memory.").set_function(lambda: len(self._writers))
        gauge("memory_bytes", "Memory that the open drives use, by estimate.").set_function(lambda: self._memory)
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
        while self._is_over_limits and (
            oldest := next((other for other in self._writers.values() if other.idle and other is not writer), None)
        ):
            self._close(oldest.id)

    @property
    def _is_over_limits(self) -> bool:
        settings = self._dependencies.settings
        return (
            len(self._writers) > settings.max_open_drives
            or self._memory > settings.max_memory_bytes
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
