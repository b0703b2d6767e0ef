"""The routes for the switches of enterprises, organizations and users, their settings, and the audit log."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from memrepo_contracts.audit import AuditKind, AuditPage, ListAudit
from memrepo_contracts.ids import PlatformId, enterprise_key, org_key
from memrepo_contracts.messages import Body
from memrepo_contracts.orgs import MAX_GUIDANCE_CHARS, DreamMode, ListModels, Models
from memrepo_contracts.policy import Enterprise, ListOrgs, Member, Mode, Org, Orgs, SetEnterprise, SetMember, SetOrg
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import Authenticator
from memrepo_gateway.http import MAX_PAGE, ApiRequest, Cursor, Id, Limit, router
from memrepo_gateway.policy.switches import apply_switch
from memrepo_runtime.bus import Bus
from memrepo_runtime.secret_scan import SecretScanner

routes = router("Policy")

# The largest whole number that every reader of JSON keeps exact.
_MOST = 2**53 - 1
_FOR_ADMINS = {"dreaming.mode", "dreaming.guidance"}


def _as_guidance(text: str) -> str | None:
    if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", text):
        raise ValueError("must hold no control characters but line breaks and tabs")
    return text if text.strip() else None


class EnterprisePatch(Body):
    mode: Mode | None = None


class DreamingPatch(Body):
    """Only the keys that are sent change, and null restores the default."""

    mode: DreamMode | None = None
    guidance: Annotated[str, Field(max_length=MAX_GUIDANCE_CHARS), AfterValidator(_as_guidance)] | None = None
    model: str | None = Field(None, max_length=256, description="A name from `GET /v1/models`.")
    monthly_tokens: int | None = Field(None, ge=0, le=_MOST)


class OrgPatch(Body):
    enterprise: PlatformId | None = None
    enabled: bool | None = None
    dreaming: DreamingPatch | None = Field(None, description="An admin may set `mode` and `guidance`.")
    max_drive_bytes: int | None = Field(None, ge=1, le=_MOST)

    @property
    def settings(self) -> dict[str, str | int | None]:
        """The settings that the patch names, by their paths. A `dreaming` of null names all of its own."""
        named = self.model_dump(include={"dreaming", "max_drive_bytes"}, exclude_unset=True)
        if (dreaming := named.pop("dreaming", {})) is None:
            dreaming = dict.fromkeys(DreamingPatch.model_fields)
        return named | {f"dreaming.{name}": value for name, value in dreaming.items()}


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
        ListOrgs(actor=actor, enterprise_key=enterprise_key(enterprise), limit=min(limit, MAX_PAGE), cursor=cursor)
    )


@routes.get("/orgs")
async def list_all_orgs(call: ApiRequest, limit: Limit = 100, cursor: Cursor = None) -> Orgs:
    """Returns the organizations within the key's limit, with their settings."""
    scope, actor, limit = call.caller.as_watcher(), call.caller.actor, min(limit, MAX_PAGE)
    return await call.use(Bus).ask(
        ListOrgs(actor=actor, enterprise_key=scope.enterprise, org_key=scope.org, limit=limit, cursor=cursor)
    )


@routes.get("/models")
async def list_models(call: ApiRequest) -> Models:
    """Returns the operator's models, one of which an organization's dreams may use."""
    call.caller.as_watcher()
    return await call.use(Bus).ask(ListModels(actor=call.caller.actor))


@routes.get("/orgs/{org}")
async def read_org(call: ApiRequest, org: Id) -> Org:
    """Returns whether memory is on for the organization, once its enterprise's mode is applied, and its settings."""
    # An empty patch sets no switch.
    return await set_org(call, org, OrgPatch())


@routes.patch("/orgs/{org}")
async def set_org(call: ApiRequest, org: Id, body: OrgPatch) -> Org:
    """Changes the keys that are sent: the settings, the enterprise, and the switch unless that is locked."""
    names_enterprise, settings = "enterprise" in body.model_fields_set, body.settings
    needs_key = names_enterprise or not settings.keys() <= _FOR_ADMINS
    actor = call.caller.as_platform(content=False) if needs_key else call.caller.as_admin()
    if names_enterprise and body.enterprise is None:
        raise Problem("invalid", "An organization cannot leave its enterprise. Name another, or leave the field out.")
    enterprise = await call.use(Authenticator).enterprise_to_link(call.caller, org, body.enterprise, may_move=True)
    if body.dreaming:
        await _check_dreaming(call, body.dreaming)
    request = SetOrg(actor=actor, org=org, enterprise=enterprise, enabled=body.enabled, settings=settings)
    return await apply_switch(call.use(Bus), request)


async def _check_dreaming(call: ApiRequest, patch: DreamingPatch) -> None:
    if patch.guidance and call.use(SecretScanner).find(patch.guidance):
        raise Problem("secret_detected", "dreaming.guidance: holds a credential, which agents would read. Remove it.")
    if patch.model is not None and all(patch.model != one.name for one in (await list_models(call)).models):
        raise Problem("invalid", "dreaming.model: there is no model of this name. GET /v1/models lists them.")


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
