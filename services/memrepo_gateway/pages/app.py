"""Adds the pages to the API, and answers what a browser asks without any credential."""

import re

from fastapi import FastAPI, Response
from fastapi.responses import RedirectResponse
from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from memrepo_contracts import ids
from memrepo_gateway.frame_origins import pattern_of
from memrepo_gateway.pages import assets
from memrepo_gateway.pages import sign_in as signing_in
from memrepo_gateway.pages.render.backlinks import Backlinks
from memrepo_gateway.pages.routes import account, admin, dreams, files, history
from memrepo_gateway.pages.urls import PREFIX, Addresses, root_of
from memrepo_gateway.settings import GatewaySettings

_STATIC = f"{PREFIX}/static/"
# A session's id begins with its person's key.
_SOURCE = re.compile(rf"/v1/sessions/(([a-z2-7]{{{ids.MEMBER_LENGTH}}})[a-z2-7]+)")


def mount(api: FastAPI, settings: GatewaySettings) -> None:
    """Call it last: these wrap the other middleware, so that its errors too can be read across origins."""
    api.state.settings = settings
    api.state.backlinks = Backlinks()
    for module in (files, history, dreams, account, admin, signing_in):
        api.include_router(module.routes)
    api.add_middleware(_Front, root=root_of(settings.public_url))
    if settings.origins:
        # Without credentials: another origin calls with a token, and never reads a page with the cookie.
        api.add_middleware(
            CORSMiddleware,
            allow_origin_regex=pattern_of(settings.origins),
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["Content-Disposition", "Location", "Retry-After", "Trace-Id"],
        )


class _Front:
    def __init__(self, app: ASGIApp, root: str) -> None:
        self._app = app
        self._root = root

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._answer(scope) if scope["method"] == "GET" else None
        await (answer or self._app)(scope, receive, send)

    def _answer(self, scope: Scope) -> Response | None:
        if scope["path"].startswith(_STATIC):
            return assets.serve(scope["path"].removeprefix(_STATIC))
        if source := _SOURCE.fullmatch(scope["path"]):
            headers = Headers(scope=scope)
            if "authorization" not in headers and "text/html" in headers.get("accept", ""):
                return RedirectResponse(Addresses(self._root, source[2]).own(f"sessions/{source[1]}"), 303)
        return None
