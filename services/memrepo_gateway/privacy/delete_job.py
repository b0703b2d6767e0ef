"""Deletes a user, a team or an organization, in a job whose steps can each be done twice.

The policy service marks the member first and forgets them last. In between, their drive is not found and no session of
theirs opens, so all that the job removes is from before. A job holds digests, never an id of the platform's.
"""

import asyncio
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from pydantic import Field

from memrepo_contracts import ids
from memrepo_contracts.activity import Digest
from memrepo_contracts.audit import AuditKind, DeleteAudit, RecordAuditEntry
from memrepo_contracts.dreams import DeleteDreams
from memrepo_contracts.drive import DeleteDrive
from memrepo_contracts.messages import Actor, Message
from memrepo_contracts.policy import AdvanceOrgDeletion, Deletion, ListMembersToDelete, LookUpMember, MarkMember
from memrepo_contracts.teams import LeaveTeams
from memrepo_gateway.dreams.schedule import DreamSchedule
from memrepo_gateway.privacy.erase_job import Eraser
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.session_store.store import SessionStore
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.jobs import RetryLater
from memrepo_runtime.storage.stream import Stream

USERS, ORGS = "MEMREPO_USER_DELETIONS", "MEMREPO_ORG_DELETIONS"

# No gateway believes in a session, and no drive in a yes, for this long without asking again.
_SETTLE_SECONDS = 1
_PAGE = 128


class DeleteUser(Message, validate_by_name=True, serialize_by_alias=True):
    """Deletes all that is held on a member or a team, unless they have been deleted since and have come back."""

    channel = "memrepo.deletions.users"

    format: Literal[1] = 1
    id: str
    drive: ids.DriveId
    generation: str = Field(alias="life")


class DeleteOrg(Message):
    """Deletes every member and team of an organization, and then its audit trail, its switch and its link."""

    channel = "memrepo.deletions.orgs"

    format: Literal[1] = 1
    id: str
    org_key: str
    number: int
    key: str | None  # the name of the platform key that asked


@dataclass
class Deleter:
    bus: Bus
    users: JobQueue
    orgs: JobQueue
    sessions: SessionStore
    eraser: Eraser
    schedule: DreamSchedule
    digests: Stream

    def __post_init__(self) -> None:
        self._room = asyncio.Semaphore(8)

    async def delete_owner(self, actor: Actor, drive: str) -> None:
        """The user or the team whose drive this is."""
        generation = (await self.bus.ask(LookUpMember(actor=actor, drive=drive))).generation
        if generation is None:
            # A team may list someone who has never had a session.
            await self._leave_teams(actor, drive)
            return
        # One entry for each generation, however often its deletion is asked for.
        kind: AuditKind = "team.deleted" if ids.is_team(drive) else "user.deleted"
        org_key = ids.split_drive(drive)[0]
        await self.bus.ask(
            RecordAuditEntry(actor=actor, org_key=org_key, kind=kind, key=actor.key, drive=drive, operation=generation)
        )
        await self.users.run(DeleteUser(actor=actor, id=uuid4().hex, drive=drive, generation=generation), "deletion")

    async def delete_org(self, actor: Actor, org_key: str, key: str | None) -> Deletion:
        """Returns once it has begun, or with the one that is under way."""
        last = await self.deletion_of(actor, org_key)
        job = DeleteOrg(actor=actor, id=uuid4().hex, org_key=org_key, number=last.number + (not last.running), key=key)
        # Queued first, so that no crash leaves a mark without a job.
        await self.orgs.start(job)
        return await self.bus.ask(AdvanceOrgDeletion(actor=actor, org_key=job.org_key, number=job.number))

    async def deletion_of(self, actor: Actor, org_key: str) -> Deletion:
        return await self.bus.ask(AdvanceOrgDeletion(actor=actor, org_key=org_key))

    async def work_on_user(self, job: DeleteUser) -> None:
        mark = MarkMember(actor=job.actor, drive=job.drive, generation=job.generation, deleter=job.id)
        state = (await self.bus.ask(mark)).state
        if state == "taken":
            raise RetryLater
        if state == "gone":
            return
        await self.sessions.delete_all(job.drive)
        await asyncio.sleep(_SETTLE_SECONDS)
        async with self._room:
            # Asked again, since this worker may have stood still for so long that another has finished the job.
            if (await self.bus.ask(mark)).state == "held":
                await self._remove(job)
                await self.bus.ask(mark.model_copy(update={"finish": True}))

    async def work_on_org(self, job: DeleteOrg) -> None:
        step = AdvanceOrgDeletion(actor=job.actor, org_key=job.org_key, number=job.number)
        deletion = await self.bus.ask(step)
        while deletion.running and deletion.number == job.number:
            page = await self.bus.ask(
                ListMembersToDelete(
                    actor=job.actor, org_key=job.org_key, number=job.number, after=deletion.through, limit=_PAGE
                )
            )
            jobs = [DeleteUser(actor=job.actor, id=job.id, **member.model_dump()) for member in page.members]
            # All of them end before the job is tried again, so that none is worked on twice at once.
            for outcome in await asyncio.gather(*map(self.work_on_user, jobs), return_exceptions=True):
                if outcome is not None:
                    raise outcome
            if page.through > deletion.through:
                deletion = await self.bus.ask(step.model_copy(update={"through": page.through}))
            elif (deletion := await self.bus.ask(step)).running and deletion.number == job.number:
                await self._end_trail(job)
                deletion = await self.bus.ask(step.model_copy(update={"finish": True}))

    async def _end_trail(self, job: DeleteOrg) -> None:
        """All that it says afterwards is who deleted the organization."""
        actor, org_key = job.actor, job.org_key
        await self.bus.ask(DeleteAudit(actor=actor, org_key=org_key))
        await self.bus.ask(
            RecordAuditEntry(actor=actor, org_key=org_key, kind="org.deleted", key=job.key, operation=job.id)
        )

    async def _leave_teams(self, actor: Actor, drive: str) -> None:
        if not ids.is_team(drive):
            await self.bus.ask(LeaveTeams(actor=actor, member=drive))

    async def _remove(self, job: DeleteUser) -> None:
        actor, drive, eraser = job.actor, job.drive, self.eraser
        await self._leave_teams(actor, drive)
        await eraser.mounted_by.forget(drive)
        await eraser.call_off(drive)
        await self.bus.ask(DeleteDreams(actor=actor, drive=drive))
        await self.bus.ask(
            DeleteDrive(actor=actor, drive=drive, operation=ids.hashed(drive, job.generation, length=24))
        )
        await self.sessions.delete_all(drive)
        await eraser.transcripts.delete_all(drive)
        await eraser.usage.delete(drive)
        await self.schedule.delete(drive)
        await self.digests.purge(Digest.channel.format(drive=drive))
        await self.bus.discard_staged(drive)
