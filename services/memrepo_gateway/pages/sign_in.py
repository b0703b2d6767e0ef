"""Turns a link into a cookie, and takes the link out of the address bar."""

import re
from contextlib import suppress

from fastapi import Request, Response

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth.tokens import VIEWER
from memrepo_gateway.auth.viewers import Viewer
from memrepo_gateway.http.request import gateway_of
from memrepo_gateway.pages import cookies, labels, templating
from memrepo_gateway.pages.request import OpenRoute, addresses_of, go, router, signed_in
from memrepo_gateway.pages.urls import Addresses

routes = router(OpenRoute)

_PREVIEWER = re.compile(r"bot\b|preview|crawler|spider|externalhit|whatsapp", re.IGNORECASE)
_REVISION = re.compile("[0-9a-f]{40}")
_REFUSALS = {"token_expired": labels.LINK_EXPIRED, "unauthenticated": labels.LINK_BAD}


@routes.api_route("/enter", methods=["GET", "HEAD", "POST"])
async def enter(request: Request, link: str = "", to: str = "", team: ids.DriveId | None = None) -> Response:
    if request.method != "POST" and _is_only_looking(request):
        return templating.show(request, "enter.html", 200, {})
    gateway, at = gateway_of(request), addresses_of(request)
    try:
        viewer, told = await gateway.viewers.spend(link), labels.LINK_USED
    except Problem as problem:
        if problem.code not in _REFUSALS:
            raise
        viewer, told = None, _REFUSALS[problem.code]
    if viewer:
        at = Addresses(at.root, ids.split_drive(viewer.drive)[1])
        response, seconds = go(_landing(at.of(team), viewer, to)), viewer.grant.exp - int(gateway.clock())
        cookies.keep(response, request, at.base, gateway.viewers.sign(VIEWER, viewer.grant), seconds)
        return response
    # A frame that is reloaded asks for its link again.
    with suppress(Problem):
        return go(_landing(at.of(team), await signed_in(request), to))
    return templating.show(request, "failure.html", 401, {"told": told})


@routes.get("")
@routes.get("/")
async def start(request: Request) -> Response:
    return go(_landing(addresses_of(request), await signed_in(request), "files"))


@routes.get("/{rest:path}")
async def nowhere() -> Response:
    raise Problem("not_found", "There is no such page.")


def _is_only_looking(request: Request) -> bool:
    """A prefetch, or a chat's preview of the link, gets a button and leaves the link for the person."""
    headers = request.headers
    is_prefetch = any(name in headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    return request.method == "HEAD" or is_prefetch or bool(_PREVIEWER.search(headers.get("user-agent", "")))


def _landing(at: Addresses, viewer: Viewer, to: str) -> str:
    if _REVISION.fullmatch(to):
        return at.page(f"cards/{to}/embed")
    if to in ("history", "dreams"):
        return at.page(to)
    return at.own("admin") if viewer.role != "member" and to != "files" else at.home
