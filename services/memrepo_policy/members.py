"""Lists an organization's members, and keeps the marks under which a member or an organization is deleted.

While a mark stands, the drives under it are not found and nobody joins, so a deletion never meets anything new. Each
step names the member's generation or the deletion's number, so a repeated or late step cannot touch someone who has
come back since. The gateway's deletion jobs drive these steps.
"""

import time
from contextlib import aclosing
from dataclasses import dataclass
from datetime import UTC, datetime

from memrepo_contracts import ids
from memrepo_contracts.orgs import OrgSettings
from memrepo_contracts.policy import (
    AdvanceOrgDeletion,
    Deletion,
    ListMembersToDelete,
    ListUsers,
    LookUpMember,
    Marked,
    MarkMember,
    Membership,
    MembersToDelete,
    MemberToDelete,
    PolicyChanged,
    SwitchesHeld,
)
from memrepo_contracts.users import User, Users
from memrepo_policy.changes import ChangePublisher
from memrepo_policy.store import PolicyStore, StoredMember, StoredOrg, member_key, position_in
from memrepo_policy.team_store import TeamStore
from memrepo_runtime.service import Clock

# A job is tried again far sooner than this, so its mark is taken over only if it has been given up.
_HELD_SECONDS = 900


@dataclass(frozen=True)
class MemberHandlers:
    store: PolicyStore
    team_store: TeamStore
    changes: ChangePublisher
    clock: Clock

    async def look_up(self, request: LookUpMember) -> Membership:
        org, (member, _) = await self.store.of_drive(request.drive)
        switches = await self.store.switches(org, member)
        return Membership(
            generation=member.generation if member and member.exists else None,
            deleting=bool((member and member.deleter) or (org and org.deleting)),
            was_deleted=bool(member and member.deleted_at),
            has_drive=bool(member and member.has_drive),
            switches=SwitchesHeld(
                enterprise=org.enterprise if org else None,
                mode=switches.mode,
                org_enabled=switches.org,
                personal=switches.personal,
            ),
        )

    async def users(self, request: ListUsers) -> Users:
        cursor = str(position_in(request.cursor))
        users: list[User] = []
        async with aclosing(self.store.with_drives(ids.org_key(request.org), int(cursor))) as listed:
            async for position, drive in listed:
                member = await self.store.members.get(member_key(drive))
                if member and member.user and member.has_drive:
                    if len(users) == request.limit:
                        return Users(users=users, next=cursor)
                    users.append(User(user=member.user, drive=drive, personal=member.personal))
                cursor = str(position)
        return Users(users=users, next=None)

    async def mark(self, request: MarkMember) -> Marked:
        """Mark a member as being deleted by one job or, with `finish`, remove all of them but their switch."""
        key = member_key(request.drive)
        if request.finish:
            await self._shred_ids(request.drive, request.generation)
        while True:
            member, version = await self.store.members.read(key)
            if member is None or not member.exists or member.generation != request.generation:
                return Marked(state="gone")
            # A mark lapses by the real time, even where a test sets the service's clock.
            if member.deleter not in (None, request.deleter) and member.held_until > time.time():
                return Marked(state="taken")
            if request.finish:
                new = StoredMember(
                    personal=member.personal, off=member.off, **member.outbox_items, deleted_at=self.clock()
                )
            else:
                new = member.model_copy(update={"deleter": request.deleter, "held_until": time.time() + _HELD_SECONDS})
            if await self.store.members.swap(key, new, version):
                await self.changes.announce(PolicyChanged(actor=request.actor, level="user", key=request.drive), key)
                if request.finish and not ids.is_team(request.drive):
                    await self._count_deleted_user(ids.split_drive(request.drive)[0])
                return Marked(state="gone" if request.finish else "held")

    async def members_to_delete(self, request: ListMembersToDelete) -> MembersToDelete:
        page = MembersToDelete(members=[], through=request.after)
        seen = 0
        async with aclosing(self.store.members_of(request.org_key, request.after)) as members:
            async for page.through, drive, member in members:
                if member.exists:
                    page.members.append(MemberToDelete(drive=drive, generation=member.generation))
                elif member.off or not member.personal:
                    await self._drop_switch(drive, request)
                if (seen := seen + 1) == request.limit:
                    break
        # Read last: if the mark still stands, none of these has joined since.
        if not await self._is_running(request):
            return MembersToDelete(members=[], through=request.after)
        await self.store.mark_erased(request.org_key)
        return page

    async def advance(self, request: AdvanceOrgDeletion) -> Deletion:
        key = f"org.{request.org_key}"
        if request.finish:
            await self._shred_org(request)
        while True:
            stored, version = await self.store.orgs.read(key)
            old = stored or StoredOrg()
            new = _advanced(old, request, datetime.fromtimestamp(self.clock(), UTC))
            if new != old:
                if not await self.store.orgs.swap(key, new, version):
                    continue
                await self.changes.announce(PolicyChanged(actor=request.actor, level="org", key=request.org_key), key)
                if old.enterprise and not new.enterprise:
                    await self._unlink(old.enterprise, request.org_key)
                if request.finish:
                    await self._unlink(None, request.org_key)
            return new.deletion or Deletion()

    async def _shred_ids(self, drive: str, generation: str) -> None:
        """Remove a member's ids for good. Their mark stays meanwhile, so that a crash leaves a job to finish this."""
        key = member_key(drive)
        while True:
            member, version = await self.store.members.read(key)
            if member is None or member.deleter is None or member.generation != generation:
                return None
            await self.store.remove_from_list(drive)
            if member.team:
                await self.team_store.sweep(drive, None, version)
            unnamed = member.model_copy(update=dict.fromkeys(("org", "user", "team", "roster")))
            if await self.store.members.swap(key, unnamed, version):
                return await self.store.shred_old_values(key)

    async def _shred_org(self, request: AdvanceOrgDeletion) -> None:
        """Remove an organization's id, settings and teams' lists of members for good, while its mark still stands."""
        key = f"org.{request.org_key}"
        while True:
            org, version = await self.store.orgs.read(key)
            if not (org and org.deletion and org.deleting and org.deletion.number == request.number):
                return None
            if await self.store.orgs.swap(key, org.model_copy(update={"org": "", "settings": OrgSettings()}), version):
                await self.store.delete_tokens(request.org_key)
                await self.team_store.shred_old_pages(request.org_key)
                return await self.store.shred_old_values(key)

    async def _is_running(self, request: ListMembersToDelete) -> bool:
        org = await self.store.orgs.get(f"org.{request.org_key}")
        return bool(org and org.deletion and org.deleting and org.deletion.number == request.number)

    async def _drop_switch(self, drive: str, request: ListMembersToDelete) -> None:
        """Reset the switch of a user who was deleted earlier, since it must not outlive their organization."""
        while True:
            member, version = await self.store.members.read(member_key(drive))
            if member is None or member.user or not await self._is_running(request):
                return
            reset = member.model_copy(update={"personal": True, "off": ()})
            if await self.store.members.swap(member_key(drive), reset, version):
                return

    async def _count_deleted_user(self, org_key: str) -> None:
        while True:
            org, version = await self.store.orgs.read(f"org.{org_key}")
            if not (org and org.deletion and org.deleting):
                return
            deletion = org.deletion.model_copy(update={"users": org.deletion.users + 1})
            if await self.store.orgs.swap(f"org.{org_key}", org.model_copy(update={"deletion": deletion}), version):
                return

    async def _unlink(self, enterprise: str | None, org_key: str) -> None:
        await self.store.unlink(enterprise, org_key)
        # The links may be too many but never too few, and the organization may be back already.
        org = await self.store.orgs.get(f"org.{org_key}")
        if org and org.org and enterprise in (None, org.enterprise):
            await self.store.link(enterprise, org.org)


def _advanced(org: StoredOrg, request: AdvanceOrgDeletion, now: datetime) -> StoredOrg:
    """Return the organization after this step of its deletion. A repeated or late step changes nothing."""
    deletion = org.deletion or Deletion()
    if request.number == deletion.number + 1:
        enterprise = org.enterprise and ids.enterprise_key(org.enterprise)
        begun = Deletion(number=request.number, enterprise_key=enterprise, started_at=now)
        return org.model_copy(update={"deletion": begun})
    if request.number != deletion.number or not org.deleting:
        return org
    if request.finish:
        return StoredOrg(**org.outbox_items, deletion=deletion.model_copy(update={"finished_at": now}))
    if request.through > deletion.through:
        return org.model_copy(update={"deletion": deletion.model_copy(update={"through": request.through})})
    return org
