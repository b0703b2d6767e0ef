"""The unit of work in a writer's queue."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import context
from opentelemetry.context import Context

from memrepo_contracts.drive import DriveRequest
from memrepo_drive.erasure import new_epoch
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import Room
from memrepo_drive.writer.policy_cache import Approval


@dataclass
class Job:
    """A request that waits for its drive's writer, with a future for the answer."""

    request: DriveRequest[Any]
    read: Callable[[OpenDrive], Any] | None  # None for a job that changes the drive
    quick: Callable[[OpenDrive], bool] = lambda _: False  # whether the read may run on the event loop
    room: Room | None = None  # set if the request already has a turn, in `WriterPool.with_room`
    trace: Context = field(default_factory=context.get_current)
    answer: asyncio.Future[Any] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    attempts: int = 0
    approval: Approval | None = None  # the policy service's, as of the job's turn
    queued: float = field(default_factory=time.monotonic)

    @property
    def replaces(self) -> bool:
        """Whether this is an erasure or a deletion, which replaces the drive's whole history."""
        return isinstance(self.request, new_epoch.Replacement)

    def finish(self, result: object) -> None:
        """Answer with a result or an exception, unless the job is already answered or cancelled."""
        if self.answer.done():
            return
        if isinstance(result, Exception):
            self.answer.set_exception(result)
        else:
            self.answer.set_result(result)
