"""Answers the requests on `memrepo.policy.*`: decisions, and reading and setting the switches.

A switch changes only if the request names its stored version, so a request that is handled late undoes no later change.
"""

import asyncio
from contextlib import aclosing
from typing import Any
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor, Readiness, Request
from memrepo_contracts.orgs import CountTokens, HoldTokens
from memrepo_contracts.policy import (
    AdvanceOrgDeletion,
    Decide,
    Enterprise,
    Identified,
    ListMembersToDelete,
    ListOrgs,
    ListUsers,
    LookUpMember,
    LookUpNames,
    LookUpPerson,
    MarkMember,
    Member,
    Names,
    Org,
    Orgs,
    Permit,
    Person,
    PolicyChanged,
    SetEnterprise,
    SetMember,
    SetOrg,
    Switched,
)
from memrepo_contracts.problems import Problem, no_such_drive
from memrepo_policy import off_times, rules
from memrepo_policy.allowance import AllowanceHandlers
from memrepo_policy.changes import ChangePublisher, with_outbox_items
from memrepo_policy.members import MemberHandlers
from memrepo_policy.store import (
    PolicyStore,
    StoredEnterprise,
    StoredMember,
    StoredOrg,
    being_deleted,
    enterprise_key,
    is_being_deleted,
    member_key,
    org_key,
    position_in,
)
from memrepo_policy.team_store import TeamStore
from memrepo_runtime.service import Clock

_UNKNOWN_ORG = StoredOrg()


class PolicyHandlers:
    def __init__(self, store: PolicyStore, team_store: TeamStore, changes: ChangePublisher, clock: Clock) -> None:
        self._clock = clock
        self._store = store
        self._team_store = team_store
        self._changes = changes
        self._members = MemberHandlers(store, team_store, changes, clock)
        self._allowance = AllowanceHandlers(store, clock)

    async def handle(self, request: Request[Any]) -> BaseModel:
        match request:
            case Decide():
                return await self._decide(request)
            case SetEnterprise():
                return await self._set_enterprise(request)
            case ListOrgs():
                return await self._list_orgs(request)
            case SetOrg():
                return await self._set_org(request)
            case SetMember():
                return await self._set_member(request)
            case LookUpMember():
                return await self._members.look_up(request)
            case LookUpPerson():
                return Identified(person=await self._person(request))
            case ListUsers():
                return await self._members.users(request)
            case MarkMember():
                return await self._members.mark(request)
            case AdvanceOrgDeletion():
                return await self._members.advance(request)
            case ListMembersToDelete():
                return await self._members.members_to_delete(request)
            case HoldTokens():
                return await self._allowance.hold(request)
            case CountTokens():
                return await self._allowance.count(request)
            case LookUpNames():
                return Names(names=await asyncio.gather(*(self._store.name(*key) for key in request.keys)))
        # What is left is `CheckPolicy`. The service is ready if it can read its bucket.
        await self._store.enterprises.get("enterprise.none")
        return Readiness(ready=True)

    async def _decide(self, request: Decide) -> Permit:
        """Return a permit, or raise the refusal."""
        while True:
            org, (member, version) = await self._store.of_drive(request.drive)
            if member is None or not member.exists or (is_being_deleted(org, member) and request.action != "erase"):
                raise no_such_drive()
            switches = await self._store.switches(org, member)
            actor, permit = request.actor, Permit(generation=member.generation)
            if rules.is_shared_access(actor, request.drive):
                shared = await self._shared_access(request.drive, member, switches, actor.home or "")
                permit.access = rules.check_shared_access(switches, shared, actor, request.action)
            else:
                rules.check(switches, actor, request.action)
            settings = (org or _UNKNOWN_ORG).settings
            permit.max_drive_bytes = settings.max_drive_bytes
            permit.dreaming = settings.dreaming if request.with_dreaming else None
            if request.with_off_times:
                enterprise = await self._store.enterprise(org.enterprise if org else None)
                permit.off = off_times.of_member(enterprise, org or _UNKNOWN_ORG, member)
            if member.has_drive or request.action not in ("read", "write"):
                return permit
            # A drive counts as existing from the first time that its use is permitted.
            await self._store.add_to_list(request.drive)
            if member.org:
                await self._store.enlist(member.org, org)
            using = member.model_copy(update={"has_drive": True})
            if await self._store.members.swap(member_key(request.drive), using, version):
                return permit

    async def _shared_access(
        self, drive: str, owner: StoredMember, switches: rules.Switches, home: str
    ) -> rules.SharedAccess:
        """Gather what the rules need to know when the person whose own drive is `home` uses another drive."""
        is_colleague = ids.split_drive(home)[0] == ids.split_drive(drive)[0]
        visitor = await self._store.members.get(member_key(home)) if is_colleague else None
        if visitor is None or not visitor.exists or visitor.deleter:
            raise no_such_drive()
        team_access = await self._team_store.access_of(drive, owner.roster, home) if owner.roster else None
        return rules.SharedAccess(
            owner.generation, switches._replace(personal=visitor.personal), ids.is_team(drive), team_access
        )

    async def _set_enterprise(self, request: SetEnterprise) -> Switched[Enterprise]:
        key = enterprise_key(request.enterprise)
        old, version = await self._store.enterprises.read(key)
        mode = (old or StoredEnterprise()).mode
        if request.mode not in (None, mode):
            mode = request.mode or mode
            change = PolicyChanged(actor=request.actor, level="enterprise", key=ids.enterprise_key(request.enterprise))
            new = off_times.with_mode(old or StoredEnterprise(enterprise=request.enterprise), mode, self._clock())
            if request.version != version or not await self._store.enterprises.swap(
                key, with_outbox_items(new, old, change, self._clock()), version
            ):
                return Switched[Enterprise](version=version)
            await self._changes.changed(change, key)
        return Switched[Enterprise](value=Enterprise(enterprise=request.enterprise, mode=mode))

    async def _list_orgs(self, request: ListOrgs) -> Orgs:
        cursor = position_in(request.cursor)
        if request.org_key:
            only = await self._listed_org(request.org_key, None)
            return Orgs(orgs=[only] if only else [], next=None)
        orgs: list[Org] = []
        async with aclosing(self._store.links(request.enterprise_key, cursor)) as links:
            async for position, key in links:
                if org := await self._listed_org(key, request.enterprise_key):
                    if len(orgs) == request.limit:
                        return Orgs(orgs=orgs, next=str(cursor))
                    orgs.append(org)
                cursor = position
        return Orgs(orgs=orgs, next=None)

    async def _listed_org(self, key: str, enterprise_key: str | None) -> Org | None:
        """Return an organization, unless it has been deleted or is outside the enterprise."""
        org = await self._store.orgs.get(f"org.{key}")
        if not (org and org.org) or enterprise_key not in (None, org.enterprise and ids.enterprise_key(org.enterprise)):
            return None
        return _org(org.org, org, await self._store.switches(org))

    async def _set_org(self, request: SetOrg) -> Switched[Org]:
        stored, version = await self._store.orgs.read(org_key(request.org))
        old = (stored or StoredOrg()).model_copy(update={"org": request.org})
        new = old.model_copy(update={"settings": old.settings.patched(request.settings)})
        if request.enterprise:
            left = await self._store.enterprise(old.enterprise)
            new = off_times.with_enterprise(new, left, request.enterprise, self._clock())
        if request.enabled is not None:
            new = off_times.with_enabled(new, request.enabled, self._clock())
        switches = await self._store.switches(new)
        if request.enabled is not None and switches.locked:
            detail = f"The enterprise is '{switches.mode}', which locks this. Set its mode to 'default_on' first."
            raise Problem("policy_locked", detail)
        is_patch = bool(request.enterprise or request.enabled is not None or request.settings)
        if old.deleting and is_patch:
            raise being_deleted()
        if is_patch and new == old:
            await self._store.enlist(request.org, stored)
        if new != old:
            if request.version == version:
                await self._link(request.enterprise, request.org)
            key = org_key(request.org)
            change = PolicyChanged(actor=request.actor, level="org", key=ids.org_key(request.org))
            if request.version != version or not await self._store.orgs.swap(
                key, with_outbox_items(new, old, change, self._clock()), version
            ):
                return Switched[Org](version=version)
            await self._changes.changed(change, key)
        return Switched[Org](value=_org(request.org, new, switches))

    async def _set_member(self, request: SetMember) -> Switched[Member]:
        drive = ids.drive_of(request.org, request.user)
        org, (member, version) = await self._store.after_deletion(drive)
        if request.enterprise and (org is None or org.enterprise != request.enterprise):
            org = await self._link_on_first_sight(request.actor, request.org, request.enterprise, org)
        if request.actor.kind == "session" or request.personal is not None:
            await self._store.enlist(request.org, org)
        if request.personal not in (None, member is None or member.personal):
            change = PolicyChanged(actor=request.actor, level="user", key=drive)
            new = off_times.with_personal(_with_ids(member, request), bool(request.personal), self._clock())
            member = with_outbox_items(new, member, change, self._clock())
            if request.version != version or not await self._store.members.swap(member_key(drive), member, version):
                return Switched[Member](version=version)
            await self._changes.changed(change, member_key(drive))
        # The answer names the drive, so from now on requests for it must find whose it is.
        if member is None or member.org is None:
            member = await self._store.members.change(member_key(drive), lambda old: _with_ids(old, request))
        answer = _member(drive, await self._store.switches(org, member), request.actor)
        guidance = org.settings.dreaming.guidance if org else None
        return Switched[Member](value=answer, generation=member.generation, guidance=guidance)

    async def _person(self, request: LookUpPerson) -> Person | None:
        org, (member, _) = await self._store.of_drive(request.drive)
        if member is None or member.org is None or member.user is None or is_being_deleted(org, member):
            return None
        return Person(
            org=member.org,
            user=member.user,
            enterprise=org.enterprise if org else None,
            generation=member.generation,
            member=_member(request.drive, await self._store.switches(org, member), request.actor),
        )

    async def _link_on_first_sight(self, actor: Actor, org: str, enterprise: str, seen: StoredOrg | None) -> StoredOrg:
        """Put an organization into the enterprise that a session names, unless it is in another already."""
        change = PolicyChanged(actor=actor, level="org", key=ids.org_key(org))

        def link(old: StoredOrg | None) -> StoredOrg:
            if old and old.enterprise not in (None, enterprise):
                detail = "The organization belongs to another enterprise. To move it, PATCH its 'enterprise'."
                raise Problem("mismatch", detail)
            named = (old or StoredOrg()).model_copy(update={"org": org})
            new = off_times.with_enterprise(named, StoredEnterprise(), enterprise, self._clock())
            return new if new == old else with_outbox_items(new, old, change, self._clock())

        # A mismatch is refused before anything is written.
        link(seen)
        await self._link(enterprise, org)
        linked = await self._store.orgs.change(org_key(org), link)
        await self._changes.changed(change, org_key(org))
        return linked

    async def _link(self, enterprise: str | None, org: str) -> None:
        await self._store.link(None, org)
        if enterprise:
            await self._store.link(enterprise, org)


def _with_ids(member: StoredMember | None, request: SetMember) -> StoredMember:
    """Return the member with the platform's ids filled in. A new or returning user gets a new generation."""
    generation = member.generation if member and member.user else uuid4().hex[:16]
    return (member or StoredMember()).model_copy(
        update={"org": request.org, "user": request.user, "generation": generation}
    )


def _member(drive: str, switches: rules.Switches, actor: Actor) -> Member:
    reason = rules.why_off(switches, actor)
    return Member(
        drive=drive, personal=switches.personal, enabled=not reason, reason=reason, tab_visible=switches.org_enabled
    )


def _org(org: str, stored: StoredOrg, switches: rules.Switches) -> Org:
    enabled, locked = switches.org_enabled, switches.locked
    return Org(org=org, enterprise=stored.enterprise, enabled=enabled, locked=locked, **dict(stored.settings))
