"""Deletes a user, a team or an organization, in a job whose steps are each safe to repeat.

The policy service marks the member as being deleted first, and removes their record last. In between, their drive is
not found and no session of theirs opens, so everything that the job removes dates from before the mark. A job holds
only hashes, never one of the platform's ids.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from uuid import uuid4

from pydantic import Field

from memrepo_contracts import ids
from memrepo_contracts.audit import AuditKind, DeleteAudit, RecordAuditEntry
from memrepo_contracts.messages import Actor, Message
from memrepo_contracts.policy import AdvanceOrgDeletion, Deletion, ListMembersToDelete, LookUpMember, MarkMember
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.privacy.stores import DriveDataStore, DriveDeletion, HostFingerprints, leave_teams
from memrepo_gateway.session_store import SessionStore
from memrepo_runtime.bus import Bus, RetryLater
from memrepo_runtime.fairness import FairQueue

USERS, ORGS = "MEMREPO_USER_DELETIONS", "MEMREPO_ORG_DELETIONS"

# No gateway caches a session, and no drive caches a policy decision, for longer than this.
_SETTLE_SECONDS = 1
_PAGE = 128
_DRIVES_AT_ONCE = 8


class DeleteUser(Message, validate_by_name=True, serialize_by_alias=True):
    """Deletes all that is held on a member or a team, unless they have been deleted since and have come back."""

    channel = "memrepo.deletions.users"

    format: Literal[1] = 1
    id: str
    drive: ids.DriveId
    generation: str = Field(alias="life")


class DeleteOrg(Message):
    """Deletes every member and team of an organization, and then its audit log, its switch and its link."""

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
    stores: Sequence[DriveDataStore]
    host_fingerprints: HostFingerprints

    def __post_init__(self) -> None:
        self._slots = FairQueue("drive deletions", _DRIVES_AT_ONCE)

    async def delete_owner(self, actor: Actor, drive: str) -> None:
        """Delete the user or the team that owns the drive, and return once the job is done."""
        generation = (await self.bus.ask(LookUpMember(actor=actor, drive=drive))).generation
        if generation is None:
            # A team may list someone who has never had a session.
            await leave_teams(self.bus, actor, drive)
            return
        # One entry for each generation, however often its deletion is asked for.
        kind: AuditKind = "team.deleted" if ids.is_team(drive) else "user.deleted"
        org_key = ids.split_drive(drive)[0]
        await self.bus.ask(
            RecordAuditEntry(actor=actor, org_key=org_key, kind=kind, key=actor.key, drive=drive, operation=generation)
        )
        await self.users.run(DeleteUser(actor=actor, id=uuid4().hex, drive=drive, generation=generation), "deletion")

    async def delete_org(self, actor: Actor, org_key: str, key: str | None) -> Deletion:
        """Start to delete the organization, unless that is already under way, and return the deletion's state."""
        last = await self.deletion_of(actor, org_key)
        job = DeleteOrg(actor=actor, id=uuid4().hex, org_key=org_key, number=last.number + (not last.running), key=key)
        # Queued first, so that no crash leaves a mark without a job.
        await self.orgs.start(job)
        return await self.bus.ask(AdvanceOrgDeletion(actor=actor, org_key=job.org_key, number=job.number))

    async def deletion_of(self, actor: Actor, org_key: str) -> Deletion:
        return await self.bus.ask(AdvanceOrgDeletion(actor=actor, org_key=org_key))

    async def work_on_user(self, job: DeleteUser) -> None:
        """Run one queued deletion of a user or a team."""
        mark = MarkMember(actor=job.actor, drive=job.drive, generation=job.generation, deleter=job.id)
        state = (await self.bus.ask(mark)).state
        if state == "taken":
            raise RetryLater
        if state == "gone":
            return
        # This ends the tokens, so nothing new arrives. The walk below deletes any session that was still opening.
        await self.sessions.delete_all(job.drive)
        await asyncio.sleep(_SETTLE_SECONDS)
        async with self._slots.turn():
            # Checked again, since this worker may have been paused for so long that another has finished the job.
            if (await self.bus.ask(mark)).state == "held":
                for store in self.stores:
                    await store.delete(DriveDeletion(job.actor, job.drive, job.generation))
                await self.bus.ask(mark.model_copy(update={"finish": True}))

    async def work_on_org(self, job: DeleteOrg) -> None:
        """Run one queued deletion of an organization, a page of members at a time, from where it last stopped."""
        step = AdvanceOrgDeletion(actor=job.actor, org_key=job.org_key, number=job.number)
        deletion = await self.bus.ask(step)
        while deletion.running and deletion.number == job.number:
            page = await self.bus.ask(
                ListMembersToDelete(
                    actor=job.actor, org_key=job.org_key, number=job.number, after=deletion.through, limit=_PAGE
                )
            )
            jobs = [DeleteUser(actor=job.actor, id=job.id, **member.model_dump()) for member in page.members]
            # Wait for all of them before raising, so that a retry never works on a member who is still in progress.
            for outcome in await asyncio.gather(*map(self.work_on_user, jobs), return_exceptions=True):
                if outcome is not None:
                    raise outcome
            if page.through > deletion.through:
                deletion = await self.bus.ask(step.model_copy(update={"through": page.through}))
            elif (deletion := await self.bus.ask(step)).running and deletion.number == job.number:
                await self.host_fingerprints.sweep(job.org_key)
                await self._replace_audit_log(job)
                deletion = await self.bus.ask(step.model_copy(update={"finish": True}))

    async def _replace_audit_log(self, job: DeleteOrg) -> None:
        """Delete the organization's audit log, and leave one entry that says who deleted the organization."""
        actor, org_key = job.actor, job.org_key
        await self.bus.ask(DeleteAudit(actor=actor, org_key=org_key))
        await self.bus.ask(
            RecordAuditEntry(actor=actor, org_key=org_key, kind="org.deleted", key=job.key, operation=job.id)
        )
