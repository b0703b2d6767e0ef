from typing import Any, Literal

from pydantic import BaseModel

from memrepo_contracts import ids
from memrepo_contracts.messages import Actor, Readiness, Request
from memrepo_contracts.policy import (
    Decide,
    Enterprise,
    ListOrgs,
    Member,
    Org,
    Orgs,
    Permit,
    PolicyChanged,
    SetEnterprise,
    SetMember,
    SetOrg,
)
from memrepo_contracts.problems import Problem
from memrepo_policy import rules
from memrepo_policy.store import Store, StoredEnterprise, StoredMember, StoredOrg, enterprise_key, member_key, org_key
from memrepo_runtime.bus import Bus
from memrepo_runtime.telemetry import Telemetry


class Handlers:
    def __init__(self, store: Store, bus: Bus, telemetry: Telemetry) -> None:
        self._store = store
        self._bus = bus
        self._log = telemetry.log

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
        await self._store.enterprises.get("enterprise.none")
        return Readiness(ready=True)

    async def _decide(self, request: Decide) -> Permit:
        org, member = await self._store.of_drive(request.drive)
        if member is None:
            raise Problem("not_found", "There is no such drive. A session's answer names the user's drive.")
        rules.check(await self._store.switches(org, member), request.actor, request.action)
        return Permit()

    async def _set_enterprise(self, request: SetEnterprise) -> Enterprise:
        if request.mode is None:
            return Enterprise(enterprise=request.enterprise, mode=await self._store.mode(request.enterprise))
        stored = StoredEnterprise(mode=request.mode)
        await self._store.enterprises.change(enterprise_key(request.enterprise), lambda _: stored)
        await self._changed(request.actor, "enterprise", ids.enterprise_key(request.enterprise))
        return Enterprise(enterprise=request.enterprise, mode=request.mode)

    async def _list_orgs(self, request: ListOrgs) -> Orgs:
        mode = await self._store.mode(request.enterprise)
        orgs: list[Org] = []
        for key in await self._store.linked(request.enterprise):
            if key <= f"org.{request.cursor or ''}":
                continue
            org = await self._store.orgs.get(key)
            if org and org.enterprise == request.enterprise:
                if len(orgs) == request.limit:
                    return Orgs(orgs=orgs, next=ids.org_key(orgs[-1].org))
                orgs.append(_org(org, rules.Switches(mode, org.enabled)))
        return Orgs(orgs=orgs, next=None)

    async def _set_org(self, request: SetOrg) -> Org:
        given = request.model_dump(include={"enterprise", "enabled"}, exclude_none=True)
        while True:
            old, revision = await self._store.orgs.read(org_key(request.org))
            new = (old or StoredOrg(org=request.org)).model_copy(update=given)
            switches = await self._store.switches(new)
            if request.enabled is not None and switches.locked:
                detail = f"The enterprise is '{switches.mode}', which locks this. Set its mode to 'default_on' first."
                raise Problem("policy_locked", detail)
            if not given or new == old:
                return _org(new, switches)
            if request.enterprise:
                await self._store.link(request.enterprise, request.org)
            if await self._store.orgs.swap(org_key(request.org), new, revision):
                await self._changed(request.actor, "org", ids.org_key(request.org))
                return _org(new, switches)

    async def _set_member(self, request: SetMember) -> Member:
        drive = ids.drive_of(request.org, request.user)
        org, member = await self._store.of_drive(drive)
        if request.enterprise and (org is None or org.enterprise != request.enterprise):
            org = await self._link_on_first_sight(request.actor, request.org, request.enterprise)
        if member is None or request.personal not in (None, member.personal):
            given = request.model_dump(include={"personal"}, exclude_none=True)
            member = await self._store.members.change(
                member_key(drive), lambda old: (old or StoredMember(user=request.user)).model_copy(update=given)
            )
            if given:
                await self._changed(request.actor, "user", drive)
        switches = await self._store.switches(org, member)
        reason = rules.why_off(switches, request.actor)
        return Member(
            drive=drive,
            personal=member.personal,
            enabled=reason is None,
            reason=reason,
            tab_visible=switches.org_enabled,
        )

    async def _link_on_first_sight(self, actor: Actor, org: str, enterprise: str) -> StoredOrg:
        def link(old: StoredOrg | None) -> StoredOrg:
            if old and old.enterprise not in (None, enterprise):
                detail = "The organization belongs to another enterprise. To move it, PATCH its 'enterprise'."
                raise Problem("mismatch", detail)
            return (old or StoredOrg(org=org)).model_copy(update={"enterprise": enterprise})

        link(await self._store.orgs.get(org_key(org)))
        await self._store.link(enterprise, org)
        linked = await self._store.orgs.change(org_key(org), link)
        await self._changed(actor, "org", ids.org_key(org))
        return linked

    async def _changed(self, actor: Actor, level: Literal["enterprise", "org", "user"], key: str) -> None:
        self._log.info("policy changed", switch=level, key=key)
        await self._bus.announce(PolicyChanged(actor=actor, level=level, key=key))


def _org(stored: StoredOrg, switches: rules.Switches) -> Org:
    return Org(org=stored.org, enterprise=stored.enterprise, enabled=switches.org_enabled, locked=switches.locked)
