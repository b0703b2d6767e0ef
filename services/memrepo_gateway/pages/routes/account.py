"""The actions of the ⋯ menu: switch memory, export, erase, delete and sign out. Erasing is always confirmed first."""

from fastapi import Response

from memrepo_gateway.pages import cookies, labels
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_gateway.policy import routes as policy
from memrepo_gateway.privacy import Erase, Eraser
from memrepo_gateway.privacy import routes as privacy
from memrepo_notes.files import MEMORY

routes = router()

_CONFIRMATION = "erase"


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
    return visit.show("erase.html", asked=None)


@routes.post(OF_DRIVE + "/erase")
async def erase(visit: PageRequest) -> Response:
    """Show what would be erased, or erase it once confirmed. Both steps are POSTs, to keep the text out of the URL."""
    asked = Erase(text=visit.fields.get("text"), path=visit.fields.get("path"))
    if "confirmed" in visit.fields:
        await privacy.erase(visit, visit.drive, asked)
        is_shown = visit.viewer.person.member.tab_visible
        return redirect(visit.urls.file(MEMORY, done="erased") if is_shown else visit.urls.page("erase", done="erased"))
    order, counts = await visit.use(Eraser).find(visit.caller.as_owner(visit.drive), visit.drive, asked)
    # Where the organization has turned memory off, no page shows a note.
    lines = order.found.lines if visit.viewer.person.member.tab_visible else []
    return visit.show("erase.html", asked=asked, counts=counts, lines=lines)


@routes.get("/delete")
async def ask_to_delete(visit: PageRequest) -> Response:
    return visit.show("delete.html", word=_CONFIRMATION, is_mistyped=False)


@routes.post("/delete")
async def delete(visit: PageRequest) -> Response:
    if visit.fields.get("confirmation", "").strip().lower() != _CONFIRMATION:
        return visit.show("delete.html", 422, word=_CONFIRMATION, is_mistyped=True)
    await privacy.delete_user(visit, visit.viewer.person.org, visit.viewer.person.user)
    return _leave(visit, labels.DELETED)


@routes.post("/leave")
async def sign_out(visit: PageRequest) -> Response:
    return _leave(visit, labels.SIGNED_OUT)


def _leave(visit: PageRequest, message: labels.PageMessage) -> Response:
    response = visit.show("failure.html", message=message, person=None)
    cookies.set_token(response, visit, visit.urls.base, "", 0)
    return response
