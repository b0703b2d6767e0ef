"""Gathers every feature's routes, MCP and the pages into the FastAPI application."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from memrepo_gateway.dreams import routes as dreams
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.events import routes as events
from memrepo_gateway.git import routes as git
from memrepo_gateway.http import TelemetryMiddleware, gateway_of, openapi, problems
from memrepo_gateway.mcp import routes as mcp
from memrepo_gateway.mounts import routes as teams
from memrepo_gateway.pages import app as pages
from memrepo_gateway.policy import routes as policy
from memrepo_gateway.privacy import routes as privacy
from memrepo_gateway.sessions import routes as sessions
from memrepo_gateway.settings import GatewaySettings
from memrepo_gateway.usage import routes as usage
from memrepo_gateway.viewers import routes as viewers
from memrepo_gateway.webhooks import routes as webhooks
from memrepo_runtime.bus import BusDocument
from memrepo_runtime.telemetry import VERSION, Telemetry

_ABOUT = """\
Memory for agent platforms. A backend opens a session with its platform key; the agent reads and saves with the \
session's token. Ids of enterprises, organizations and users are the platform's own, percent-encoded in paths. \
The bus is described at [/asyncapi.json](/asyncapi.json)."""


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        return openapi.complete(super().openapi())


def build(telemetry: Telemetry, settings: GatewaySettings) -> FastAPI:
    """Return the application. Its routes answer 503 until `state.gateway` is set to the container."""
    api = _Api(
        title="memrepo",
        version=VERSION,
        description=_ABOUT,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # FastAPI's own spans and logs would record paths and queries, that is, user ids and search text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={RequestValidationError: problems.on_invalid, HTTPException: problems.on_unrouted},
    )
    api.state.gateway = None
    api.add_middleware(TelemetryMiddleware, telemetry=telemetry)
    for module in (drives, sessions, dreams, policy, usage, viewers, privacy, teams, git, events, webhooks):
        # `include_router` would match each request twice. These routers have their prefixes and need nothing from it.
        api.router.routes += module.routes.routes
    mcp.mount(api, telemetry, settings)
    api.get("/asyncapi.json", include_in_schema=False)(_bus_document)
    pages.mount(api, settings)
    return api


async def _bus_document(request: Request) -> JSONResponse:
    return JSONResponse(await gateway_of(request).get(BusDocument).read())
