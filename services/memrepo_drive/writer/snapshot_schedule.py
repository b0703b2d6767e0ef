"""Decides when a drive gets a snapshot, and uploads it in the background.

A drive has at most one upload at a time. Only the writer may name a snapshot in the log, so a finished upload waits
here until the writer takes it.
"""

import asyncio
import time
from collections.abc import Callable

from memrepo_drive.git import CacheLost
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.snapshots import SnapshotAttempt, is_due
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_runtime.fairness import work_for

_RETRY_SECONDS = 5
# A drive that goes idle gets a snapshot sooner, since its next load has to read every record after that.
_IDLE_SECONDS = 20
_RECORDS_WHEN_IDLE = 16


class SnapshotSchedule:
    def __init__(
        self,
        dependencies: WriterDependencies,
        idle_drive: Callable[[], OpenDrive | None],
        wake_writer: Callable[[], None],
    ) -> None:
        self.uploading: asyncio.Task[None] | None = None
        self.uploaded: SnapshotAttempt | None = None
        self.awaits_history = False  # a snapshot is due, but the drive was loaded from a tip cache
        self._dependencies = dependencies
        self._idle_drive = idle_drive
        self._wake_writer = wake_writer
        self._closed = False
        self._not_before = 0.0
        self._was_idle = False  # when it began to await the history
        self._idle_timer: asyncio.TimerHandle | None = None

    def consider(self, drive: OpenDrive | None, *, is_idle: bool = False) -> None:
        """Start a snapshot if one is due. Otherwise set a timer to check again once the drive is idle."""
        busy = self._closed or self.uploading or self.uploaded or time.monotonic() < self._not_before
        if not drive or (drive.tip_cache and not drive.tip_cache.lists_omitted) or busy:
            return
        is_idle, self._was_idle = is_idle or self._was_idle, False
        due = is_due(drive, _RECORDS_WHEN_IDLE if is_idle else self._dependencies.settings.snapshot_records)
        if due and drive.tip_cache:
            self.awaits_history, self._was_idle = True, is_idle
            self._wake_writer()
        elif due:
            self.uploading = self._dependencies.tasks.start(self._upload(SnapshotAttempt.of(drive)))
        elif not self._idle_timer and len(drive.recent) > _RECORDS_WHEN_IDLE:
            self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._on_idle, drive.sequence)

    def take(self) -> SnapshotAttempt | None:
        """Remove and return the finished upload, if there is one."""
        attempt, self.uploaded = self.uploaded, None
        return attempt

    def take_request_for_history(self) -> bool:
        """Return whether a snapshot awaits the history. The writer must then load it."""
        awaited, self.awaits_history = self.awaits_history, False
        return awaited

    async def discard(self) -> None:
        """Wait for an upload that is under way, and throw it away so that the log never names it."""
        if self.uploading:
            await asyncio.wait([self.uploading])
        if attempt := self.take():
            attempt.drive.pack_cache.remove()

    def close(self) -> None:
        self._closed = True
        if self._idle_timer:
            self._idle_timer.cancel()

    def _on_idle(self, sequence: int) -> None:
        self._idle_timer = None
        if drive := self._idle_drive():
            self.consider(drive, is_idle=drive.sequence == sequence)

    async def _upload(self, attempt: SnapshotAttempt) -> None:
        dependencies = self._dependencies
        work_for(attempt.drive.id)
        try:
            async with dependencies.snapshots.turn():
                await attempt.upload(dependencies.log, dependencies.clock())
            self.uploaded = attempt
        except Exception as error:
            dependencies.telemetry.log.warning("snapshot failed", drive=attempt.drive.id, exc_info=error)
            dependencies.snapshot_failures.inc()
            self._not_before = time.monotonic() + _RETRY_SECONDS
            if isinstance(error, CacheLost):
                # An attempt without segments tells the writer to load the drive again.
                attempt.after = []
                self.uploaded = attempt
        finally:
            self.uploading = None
            self._wake_writer()
