"""The admin page: the memory switches, the usage and the audit log. It never reads a drive."""

from typing import Annotated

from fastapi import Query, Response
from pydantic import ValidationError

from memrepo_contracts.audit import AuditKind
from memrepo_contracts.ids import PlatformId
from memrepo_contracts.orgs import MAX_GUIDANCE_CHARS
from memrepo_contracts.policy import Org
from memrepo_contracts.problems import Problem
from memrepo_gateway.http import MAX_PAGE, Cursor
from memrepo_gateway.pages.failures import NOT_ADMIN, PageProblem
from memrepo_gateway.pages.language import _, number
from memrepo_gateway.pages.render.file_tree import natural_order
from memrepo_gateway.pages.render.usage_charts import charts_of
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.policy import routes as policy
from memrepo_gateway.usage.routes import read_usage

routes = router()

_RECENT, _PAGE = 8, 50
_FIND_FROM = 10

Name = Annotated[str, Query(max_length=1_000)]


@routes.get("/admin")
async def show_switches(visit: PageRequest, find: Name = "", page: Annotated[int, Query(ge=1)] = 1) -> Response:
    return await _admin_page(visit, find=find, page=page)


async def _admin_page(visit: PageRequest, *, find: str = "", page: int = 1, fault: str | None = None) -> Response:
    """With a `fault`, the form for dreams keeps what was typed."""
    person, enterprise, others = visit.viewer.person, None, []
    in_org = await _in_org(visit, person.org)
    org = await policy.read_org(in_org, person.org)
    if visit.viewer.role == "enterprise_admin" and person.enterprise:
        in_enterprise = await visit.within(enterprise=person.enterprise)
        enterprise = await policy.read_enterprise(in_enterprise, person.enterprise)
        others = [one for one in await _orgs_of(in_enterprise, person.enterprise) if one.org != org.org]
    found = [one for one in others if find.strip().casefold() in one.org.casefold()]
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
        orgs=found[(page - 1) * _PAGE : page * _PAGE],
        can_find=len(others) > _FIND_FROM,
        has_more=len(found) > page * _PAGE,
        audit=audit,
        usage=usage,
        charts=charts_of(usage),
        find=find or None,
        page=page,
    )


async def _orgs_of(visit: PageRequest, enterprise: str) -> list[Org]:
    """Return all of an enterprise's organizations by name. Names are stored encrypted, so no index has that order."""
    pages = [await policy.list_orgs(visit, enterprise, MAX_PAGE)]
    while pages[-1].next:
        pages.append(await policy.list_orgs(visit, enterprise, MAX_PAGE, pages[-1].next))
    return sorted((org for page in pages for org in page.orgs), key=lambda org: natural_order(org.org))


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
    return redirect(visit.urls.own("admin", done="saved", find=visit.fields.get("find"), page=visit.fields.get("page")))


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
        return await _admin_page(visit, fault=fault)
    except Problem as problem:
        if problem.code != "secret_detected":
            raise
        return await _admin_page(visit, fault=_("The guidance seems to hold a password or a key. Take that out."))
    return redirect(visit.urls.own("admin", done="saved"))


async def _in_org(visit: PageRequest, org: str) -> PageRequest:
    if visit.viewer.role == "member":
        raise PageProblem("forbidden", NOT_ADMIN)
    return await visit.within(org=org)
