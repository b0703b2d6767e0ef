"""When a drive gets a snapshot.

One at a time is uploaded, beside the writer. Only the writer names it in the log, so it waits here until that takes it.
"""

import asyncio
import time
from collections.abc import Callable

from memrepo_drive.git.objects import CacheLost
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_drive.snapshots.snapshot import Attempt, is_due
from memrepo_drive.writer.dependencies import WriterDependencies

_RETRY_SECONDS = 5
# A drive that comes to rest gets a snapshot sooner, since its next load has to read every record after that.
_REST_SECONDS = 20
_RECORDS_AT_REST = 16


class Snapshotting:
    def __init__(
        self, shared: WriterDependencies, resting: Callable[[], OpenDrive | None], wake_writer: Callable[[], None]
    ) -> None:
        self.uploading: asyncio.Task[None] | None = None
        self.uploaded: Attempt | None = None
        self._shared = shared
        self._resting = resting
        self._wake_writer = wake_writer
        self._closed = False
        self._not_before = 0.0
        self._rest: asyncio.TimerHandle | None = None

    def consider(self, drive: OpenDrive | None, *, is_at_rest: bool = False) -> None:
        busy = self._closed or self.uploading or self.uploaded or time.monotonic() < self._not_before
        if not drive or drive.front or busy:
            return
        if is_due(drive, _RECORDS_AT_REST if is_at_rest else self._shared.settings.snapshot_records):
            self.uploading = self._shared.tasks.start(self._upload(Attempt.of(drive)))
        elif not self._rest and len(drive.recent) > _RECORDS_AT_REST:
            self._rest = asyncio.get_running_loop().call_later(_REST_SECONDS, self._on_rest, drive.sequence)

    def take(self) -> Attempt | None:
        attempt, self.uploaded = self.uploaded, None
        return attempt

    async def discard(self) -> None:
        """Waits for the one that is on its way, which is then never named."""
        if self.uploading:
            await asyncio.wait([self.uploading])
        if attempt := self.take():
            attempt.drive.folder.remove()

    def close(self) -> None:
        self._closed = True
        if self._rest:
            self._rest.cancel()

    def _on_rest(self, sequence: int) -> None:
        self._rest = None
        if drive := self._resting():
            self.consider(drive, is_at_rest=drive.sequence == sequence)

    async def _upload(self, attempt: Attempt) -> None:
        shared = self._shared
        try:
            async with shared.snapshots:
                await attempt.upload(shared.log, shared.clock())
            self.uploaded = attempt
        except Exception as error:
            shared.telemetry.log.warning("snapshot failed", drive=attempt.drive.id, exc_info=error)
            shared.snapshot_failures.inc()
            self._not_before = time.monotonic() + _RETRY_SECONDS
            if isinstance(error, CacheLost):
                # One without segments tells the writer to load the drive again.
                attempt.after = []
                self.uploaded = attempt
        finally:
            self.uploading = None
            self._wake_writer()
