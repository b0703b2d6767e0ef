"""Measures every drive once, and publishes the sizes to the event stream for the count of stored bytes.

A commit's event has its drive's size. But release 0.1.0 wrote none, and a restore or a repair changes drives without an
event. So the survey runs whenever its checkpoint is missing, and those two remove it. The checkpoint is the number
of log streams that are done.
"""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from memrepo_contracts.events import Batch, DriveSize
from memrepo_drive.git import CacheLost
from memrepo_drive.log import FILLER, STREAMS, Log
from memrepo_drive.open_drive import stored_bytes
from memrepo_drive.snapshots import snapshot as snapshots
from memrepo_runtime.bus import SIZES, Checkpoint, EventLog
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.fairness import work_for
from memrepo_runtime.storage import DAMAGE, all_subjects
from memrepo_runtime.tasks import raise_if_cancelled

_LOOK_SECONDS = 10
_BATCH = 250


@dataclass(frozen=True)
class SizeSurvey:
    event_log: EventLog
    log: Log
    cache: Path

    async def run(self) -> None:
        """Do what is left of the survey, and start again whenever its checkpoint is removed, until cancelled."""
        while True:
            try:
                while await self._advance():
                    raise_if_cancelled()
            except OUTAGE as error:
                self.event_log.bus.telemetry.log.warning("cannot measure the drives", error=type(error).__name__)
            raise_if_cancelled()
            await asyncio.sleep(_LOOK_SECONDS)

    async def _advance(self) -> bool:
        """Measure the drives of the next log stream that has any. Return False if the survey is over."""
        checkpoint, revision = await self.event_log.checkpoints.read(SIZES)
        if (done := checkpoint.through[0] if checkpoint else 0) == STREAMS:
            return False
        drives: list[str] = []
        while not drives and done < STREAMS:
            subjects = await all_subjects(self.event_log.bus.client, f"MEMREPO_LOG_{done}", f"memrepo.log.{done}.*")
            drives, done = sorted({subject.rpartition(".")[2] for subject in subjects} - {FILLER}), done + 1
        for at in range(0, len(drives), _BATCH):
            sizes = [size for drive in drives[at : at + _BATCH] if (size := await self._measure(drive))]
            await self.event_log.append(SIZES, Batch(format=1, events=[], sizes=sizes))
        await self.event_log.checkpoints.swap(SIZES, Checkpoint(through=[done]), revision)
        return True

    async def _measure(self, drive_id: str) -> DriveSize | None:
        raise_if_cancelled()
        work_for(drive_id)
        try:
            drive = await snapshots.load(self.log, self.cache, drive_id, 0, lambda cached: cached.has_all_files)
        except (*DAMAGE, CacheLost, ValueError):
            # Either it is being written to, and has events, or it is damaged, and its repair starts a new survey.
            return None
        drive.close()
        return DriveSize(drive_id, stored_bytes(drive.repository), drive.sequence)
