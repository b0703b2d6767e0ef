"""Deletes a session: its record, its transcript, and what dreams' reports quote of it.

The record goes first, which stops uploads. After that the caller cannot ask again, so the deletion is a job that any
gateway finishes, and each step is safe to repeat.
"""

from dataclasses import dataclass
from typing import Literal

from memrepo_contracts.dreams import WithdrawSessions
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import PLATFORM, Message
from memrepo_gateway.activity import Meter
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.session_store import SessionStore
from memrepo_gateway.transcripts import TranscriptStore
from memrepo_runtime.bus import Bus

QUEUE = "MEMREPO_SESSION_DELETIONS"


class DeleteSession(Message):
    """Deletes a session's record and its transcript, and takes its words out of the dreams' reports."""

    channel = "memrepo.deletions.sessions"

    format: Literal[1] = 1
    drive: DriveId
    session: str


@dataclass(frozen=True)
class SessionDeleter:
    bus: Bus
    queue: JobQueue
    sessions: SessionStore
    transcripts: TranscriptStore
    meter: Meter

    async def delete(self, session_id: str) -> None:
        """Queue the deletion, and return once some gateway has finished it."""
        drive = (await self.sessions.require(session_id)).session.drive
        # If the dreaming service is down, the caller hears so now, and does not wait for the job.
        await self.bus.ask(WithdrawSessions(actor=PLATFORM, drive=drive, deleting=[session_id]))
        await self.queue.run(DeleteSession(actor=PLATFORM, drive=drive, session=session_id), "deletion")

    async def work(self, job: DeleteSession) -> None:
        if chain := await self.sessions.find(job.session):
            await self.meter.release(chain.session)
            await self.sessions.delete(job.session)
        await self.sessions.shred_old_records(job.drive)
        await self.transcripts.delete(job.drive, job.session)
        # This reaches the session's children, and a dream that has just ended.
        await self.bus.ask(WithdrawSessions(actor=PLATFORM, drive=job.drive))
