"""Exchanges a single-use sign-in link for a cookie, and redirects so that the link leaves the address bar."""

import re
from contextlib import suppress

from fastapi import Request, Response

from memrepo_contracts import ids
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import VIEWER, Language, Viewer, Viewers
from memrepo_gateway.http import gateway_of
from memrepo_gateway.pages import cookies, failures, templating
from memrepo_gateway.pages.request import PublicRoute, redirect, router, signed_in, urls_of
from memrepo_gateway.pages.urls import PageUrls

routes = router(PublicRoute)

_PREVIEWER = re.compile(r"bot\b|preview|crawler|spider|externalhit|whatsapp", re.IGNORECASE)
_REVISION = re.compile("[0-9a-f]{40}")
_REFUSALS = {"token_expired": failures.LINK_EXPIRED, "unauthenticated": failures.LINK_BAD}


@routes.api_route("/enter", methods=["GET", "HEAD", "POST"])
async def enter(
    request: Request, link: str = "", to: str = "", team: ids.DriveId | None = None, lang: Language | None = None
) -> Response:
    if request.method != "POST" and _is_preview(request):
        return templating.show(request, "enter.html", 200, {})
    gateway, urls = gateway_of(request), urls_of(request)
    try:
        viewer, message = await gateway.get(Viewers).spend(link), failures.LINK_USED
    except Problem as problem:
        if problem.code not in _REFUSALS:
            raise
        viewer, message = None, _REFUSALS[problem.code]
    if viewer:
        urls = PageUrls(urls.root, ids.split_drive(viewer.drive)[1])
        response, seconds = redirect(_landing(urls.of(team), viewer, to)), viewer.grant.exp - int(gateway.clock())
        token = gateway.get(Viewers).sign(VIEWER, viewer.grant.model_copy(update={"language": lang}))
        cookies.set_token(response, request, urls.base, token, seconds)
        return response
    # A reloaded frame requests its spent link again. Let it in if the cookie is still valid.
    with suppress(Problem):
        return redirect(_landing(urls.of(team), await signed_in(request), to))
    return templating.show(request, "failure.html", 401, {"message": message})


@routes.get("")
@routes.get("/")
async def start(request: Request) -> Response:
    return redirect(_landing(urls_of(request), await signed_in(request), "files"))


@routes.get("/{rest:path}")
async def not_found() -> Response:
    raise Problem("not_found", "There is no such page.")


def _is_preview(request: Request) -> bool:
    """Return True for a prefetch or a chat's link preview. Those get a button, so that they do not spend the link."""
    headers = request.headers
    is_prefetch = any(name in headers for name in ("sec-purpose", "purpose", "x-purpose", "x-moz"))
    return request.method == "HEAD" or is_prefetch or bool(_PREVIEWER.search(headers.get("user-agent", "")))


def _landing(urls: PageUrls, viewer: Viewer, to: str) -> str:
    """Return the URL to open after signing in. `to` is a tab's name, or a revision for an embedded card."""
    if _REVISION.fullmatch(to):
        return urls.page(f"cards/{to}/embed")
    if to in ("history", "dreams"):
        return urls.page(to)
    return urls.own("admin") if viewer.role != "member" and to != "files" else urls.home
