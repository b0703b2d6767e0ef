"""The routes for the switches of enterprises, organizations and users, and for the audit log."""

from memrepo_contracts.audit import AuditKind, AuditPage, ListAudit
from memrepo_contracts.ids import PlatformId, org_key
from memrepo_contracts.messages import Body
from memrepo_contracts.policy import Enterprise, ListOrgs, Member, Mode, Org, Orgs, SetEnterprise, SetMember, SetOrg
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Authenticator
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Id, Limit, router
from memrepo_gateway.policy.switches import apply_switch
from memrepo_runtime.bus import Bus

routes = router("Policy")


class EnterprisePatch(Body):
    mode: Mode | None = None


class OrgPatch(Body):
    enterprise: PlatformId | None = None
    enabled: bool | None = None


class MemberPatch(Body):
    personal: bool | None = None


@routes.get("/enterprises/{enterprise}")
async def read_enterprise(call: ApiRequest, enterprise: Id) -> Enterprise:
    """Returns an enterprise's mode."""
    return await set_enterprise(call, enterprise, EnterprisePatch())


@routes.patch("/enterprises/{enterprise}")
async def set_enterprise(call: ApiRequest, enterprise: Id, body: EnterprisePatch) -> Enterprise:
    """Sets an enterprise's mode. `always_on` and `always_off` lock the switches of its organizations."""
    actor = call.caller.as_admin()
    return await apply_switch(call.use(Bus), SetEnterprise(actor=actor, enterprise=enterprise, mode=body.mode))


@routes.get("/enterprises/{enterprise}/orgs")
async def list_orgs(call: ApiRequest, enterprise: Id, limit: Limit = 100, cursor: Cursor = None) -> Orgs:
    """Returns the organizations that are linked to an enterprise."""
    actor = call.caller.as_admin()
    return await call.use(Bus).ask(
        ListOrgs(actor=actor, enterprise=enterprise, limit=min(limit, MAX_PAGE), cursor=cursor)
    )


@routes.get("/orgs/{org}")
async def read_org(call: ApiRequest, org: Id) -> Org:
    """Returns whether memory is on for the organization, once its enterprise's mode is applied."""
    # An empty patch sets no switch.
    return await set_org(call, org, OrgPatch())


@routes.patch("/orgs/{org}")
async def set_org(call: ApiRequest, org: Id, body: OrgPatch) -> Org:
    """Sets the switch, unless the enterprise has locked it, or links the organization to an enterprise."""
    names_enterprise = "enterprise" in body.model_fields_set
    actor = call.caller.as_platform(content=False) if names_enterprise else call.caller.as_admin()
    if names_enterprise and body.enterprise is None:
        raise Problem("invalid", "An organization cannot leave its enterprise. Name another, or leave the field out.")
    enterprise = await call.use(Authenticator).enterprise_to_link(call.caller, org, body.enterprise, may_move=True)
    return await apply_switch(call.use(Bus), SetOrg(actor=actor, org=org, enterprise=enterprise, enabled=body.enabled))


@routes.get("/orgs/{org}/audit")
async def list_audit(
    call: ApiRequest, org: Id, kind: AuditKind | None = None, limit: Limit = 100, cursor: Cursor = None
) -> AuditPage:
    """Returns who changed a switch, read notes with a platform key, exported, erased or deleted, newest first."""
    actor = call.caller.as_admin()
    return await call.use(Bus).ask(
        ListAudit(actor=actor, org_key=org_key(org), kind=kind, limit=min(limit, MAX_PAGE), cursor=cursor)
    )


@routes.get("/orgs/{org}/users/{user}")
async def read_user(call: ApiRequest, org: Id, user: Id) -> Member:
    """Returns a user's drive, and whether they have memory."""
    return await set_user(call, org, user, MemberPatch())


@routes.patch("/orgs/{org}/users/{user}")
async def set_user(call: ApiRequest, org: Id, user: Id, body: MemberPatch) -> Member:
    """Sets the user's own switch. While it is off, the notes are kept."""
    actor = call.caller.as_user(org, user, content=False)
    return await apply_switch(call.use(Bus), SetMember(actor=actor, org=org, user=user, personal=body.personal))
