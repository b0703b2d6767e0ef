"""The admin page: the memory switches, the usage and the audit log. It never reads a drive."""

from fastapi import Response
from pydantic import ValidationError

from memrepo_contracts.audit import AuditKind
from memrepo_contracts.ids import PlatformId
from memrepo_contracts.orgs import MAX_GUIDANCE_CHARS
from memrepo_contracts.problems import Problem
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages.failures import NOT_ADMIN, PageProblem
from memrepo_gateway.pages.language import _, number
from memrepo_gateway.pages.render.usage_charts import charts_of
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.policy import routes as policy
from memrepo_gateway.usage.routes import read_usage

routes = router()

_RECENT, _PAGE = 8, 50


@routes.get("/admin")
async def show_switches(visit: PageRequest, cursor: Cursor = None) -> Response:
    return await _admin_page(visit, cursor)


async def _admin_page(visit: PageRequest, cursor: str | None, fault: str | None = None) -> Response:
    """With a `fault`, the form for dreams keeps what was typed."""
    person, enterprise, orgs = visit.viewer.person, None, None
    in_org = await _in_org(visit, person.org)
    org = await policy.read_org(in_org, person.org)
    if visit.viewer.role == "enterprise_admin" and person.enterprise:
        in_enterprise = await visit.within(enterprise=person.enterprise)
        enterprise = await policy.read_enterprise(in_enterprise, person.enterprise)
        orgs = await policy.list_orgs(in_enterprise, person.enterprise, _PAGE, cursor)
    audit = await policy.list_audit(in_org, person.org, limit=_RECENT)
    usage = await read_usage(in_org, person.org)
    return visit.show(
        "admin.html",
        422 if fault else 200,
        fault=fault,
        unsaved=visit.fields if fault else None,
        most_guidance=MAX_GUIDANCE_CHARS,
        org=org,
        enterprise=enterprise,
        orgs=orgs,
        audit=audit,
        usage=usage,
        charts=charts_of(usage),
        cursor=cursor,
    )


@routes.get("/admin/audit")
async def show_audit_log(
    visit: PageRequest, org: PlatformId, kind: AuditKind | None = None, cursor: Cursor = None
) -> Response:
    audit = await policy.list_audit(await _in_org(visit, org), org, kind, _PAGE, cursor)
    return visit.show("audit.html", org=org, kind=kind, audit=audit)


@routes.post("/admin/enterprise")
async def set_mode(visit: PageRequest) -> Response:
    enterprise = visit.field("enterprise")
    patch = policy.EnterprisePatch.model_validate({"mode": visit.field("mode")})
    await policy.set_enterprise(await visit.within(enterprise=enterprise), enterprise, patch)
    return redirect(visit.urls.own("admin", done="saved"))


@routes.post("/admin/org")
async def set_switch(visit: PageRequest) -> Response:
    org = visit.field("org")
    await policy.set_org(await _in_org(visit, org), org, policy.OrgPatch(enabled=visit.field("memory") == "on"))
    return redirect(visit.urls.own("admin", done="saved", cursor=visit.fields.get("cursor")))


@routes.post("/admin/dreams")
async def set_dreaming(visit: PageRequest) -> Response:
    org = visit.field("org")
    in_org = await _in_org(visit, org)
    # A browser counts a line break as one character, and sends two.
    dreaming = {"mode": visit.field("mode"), "guidance": visit.fields.setdefault("guidance", "").replace("\r\n", "\n")}
    try:
        await policy.set_org(in_org, org, policy.OrgPatch.model_validate({"dreaming": dreaming}))
    except ValidationError:
        fault = _(
            "Choose a mode, and write the guidance as plain text of up to %(most)s characters.",
            most=number(MAX_GUIDANCE_CHARS),
        )
        return await _admin_page(visit, None, fault)
    except Problem as problem:
        if problem.code != "secret_detected":
            raise
        return await _admin_page(visit, None, _("The guidance seems to hold a password or a key. Take that out."))
    return redirect(visit.urls.own("admin", done="saved"))


async def _in_org(visit: PageRequest, org: str) -> PageRequest:
    if visit.viewer.role == "member":
        raise PageProblem("forbidden", NOT_ADMIN)
    return await visit.within(org=org)
