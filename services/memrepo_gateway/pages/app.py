"""Mounts the pages on the API, with CORS and the two kinds of request that need no credential."""

import re

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from memrepo_contracts import ids
from memrepo_gateway.frame_origins import pattern_of
from memrepo_gateway.pages import assets, sign_in
from memrepo_gateway.pages.render.backlinks import Backlinks
from memrepo_gateway.pages.routes import (
    account,
    admin,
    archive,
    dreams,
    entries,
    files,
    forget,
    front,
    history,
    projects,
)
from memrepo_gateway.pages.urls import PREFIX, PageUrls, root_of
from memrepo_gateway.settings import GatewaySettings

_STATIC = f"{PREFIX}/static/"
# An entry's source link. A session's id begins with its user's key.
_SOURCE = re.compile(rf"/v1/sessions/(([a-z2-7]{{{ids.MEMBER_LENGTH}}})[a-z2-7]+)")


def mount(api: FastAPI, settings: GatewaySettings) -> None:
    """Add the pages' routes and middleware. Call this last, so that other middleware's errors get CORS headers too."""
    api.state.settings = settings
    api.state.backlinks = Backlinks()
    for module in (front, files, entries, forget, projects, history, dreams, archive, account, admin, sign_in):
        api.include_router(module.routes)
    api.add_middleware(_PublicPaths, root=root_of(settings.public_url))
    if settings.origins:
        # CORS allows no credentials: another origin may call with a token, but can never read a page with the cookie.
        api.add_middleware(
            CORSMiddleware,
            allow_origin_regex=pattern_of(settings.origins),
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "Trace-Id"],
        )


class _PublicPaths:
    """Middleware that serves static files, and redirects a browser from a source link to the session's page."""

    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app = app
        self._root = root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = self._response_for(scope) if scope["method"] == "GET" else None
        await (response or self._app)(scope, receive, send)

    def _response_for(self, scope: Scope) -> Response | None:
        if scope["path"].startswith(_STATIC):
            return assets.serve(scope["path"].removeprefix(_STATIC))
        if source := _SOURCE.fullmatch(scope["path"]):
            headers = Headers(scope=scope)
            if "authorization" not in headers and "text/html" in headers.get("accept", ""):
                return RedirectResponse(PageUrls(self._root, source[2]).own(f"sessions/{source[1]}"), 303)
        return None
