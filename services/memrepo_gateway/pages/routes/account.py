"""The actions of the ⋯ menu: switch memory, export, erase and sign out. Erasing is always confirmed first."""

from typing import Annotated

from fastapi import Query, Response

from memrepo_contracts.erasure import Erased
from memrepo_gateway.pages import cookies, failures
from memrepo_gateway.pages.language import _
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_gateway.policy import routes as policy
from memrepo_gateway.privacy import Erase
from memrepo_gateway.privacy import routes as privacy
from memrepo_notes.files import MEMORY

routes = router()

Count = Annotated[int, Query(ge=0, le=10**9)]


@routes.post("/switch")
async def set_personal(visit: PageRequest) -> Response:
    person, is_on = visit.viewer.person, visit.field("memory") == "on"
    await policy.set_user(visit, person.org, person.user, policy.MemberPatch(personal=is_on))
    return redirect(visit.urls.file(MEMORY, done="on" if is_on else None))


@routes.post("/export")
async def export(visit: PageRequest) -> Response:
    return await privacy.export_user(visit, visit.viewer.person.org, visit.viewer.person.user)


@routes.get(OF_DRIVE + "/erase")
async def ask_what_to_erase(visit: PageRequest) -> Response:
    return visit.show("erase.html", asked=None, went=None)


@routes.post(OF_DRIVE + "/erase")
async def erase(visit: PageRequest) -> Response:
    """Show what would be erased, or erase it once confirmed. Both steps are POSTs, to keep the text out of the URL."""
    fields = visit.fields
    if not fields.keys() & {"entry", "path"} and len(fields.get("text", "").strip().splitlines()) != 1:
        return visit.show("erase.html", 422, asked=None, went=None, is_not_a_line=True)
    asked = Erase(
        entry=fields.get("entry"),
        text=fields.get("text"),
        ignore_case="ignore_case" in fields,
        path=fields.get("path"),
        dry_run="confirmed" not in fields,
    )
    found = await privacy.erase(visit, visit.drive, asked)
    if not asked.dry_run:
        return _to_result(visit, found)
    # Where the organization has turned memory off, no page shows a note.
    return visit.show(
        "erase.html", asked=asked, went=None, found=found, shows_text=visit.viewer.person.member.tab_visible
    )


@routes.get("/erased")
async def show_what_went(
    visit: PageRequest, files: Count = 0, commits: Count = 0, messages: Count = 0, dreams: Count = 0, held: Count = 0
) -> Response:
    went = Erased(dry_run=False, lines=0, files=files, commits=commits, messages=messages, dreams=dreams)
    return visit.show("erase.html", asked=None, went=went, discarded=held)


@routes.get("/delete")
async def ask_to_erase_all(visit: PageRequest) -> Response:
    return await _show_all(visit, is_mistyped=False)


@routes.post("/delete")
async def erase_all(visit: PageRequest) -> Response:
    if visit.fields.get("confirmation", "").strip().casefold() != _("erase"):
        return await _show_all(visit, is_mistyped=True)
    return _to_result(visit, await privacy.erase(visit, visit.viewer.drive, Erase(all=True)))


async def _show_all(visit: PageRequest, *, is_mistyped: bool) -> Response:
    found = await privacy.erase(visit, visit.viewer.drive, Erase(all=True, dry_run=True))
    status = 422 if is_mistyped else 200
    return visit.show("delete.html", status, word=_("erase"), is_mistyped=is_mistyped, found=found)


def _to_result(visit: PageRequest, erased: Erased) -> Response:
    """Redirect to the page that says what went. Its address has only counts."""
    counts = erased.model_dump(include={"files", "commits", "messages", "dreams"})
    return redirect(visit.urls.own("erased", **counts, held=len(erased.discarded_dreams)))


@routes.post("/leave")
async def sign_out(visit: PageRequest) -> Response:
    response = visit.show("failure.html", message=failures.SIGNED_OUT, person=None)
    cookies.set_token(response, visit, visit.urls.base, "", 0)
    return response
