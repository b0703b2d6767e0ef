"""The /mcp endpoint. It authenticates before it reads the body or loads the SDK, so a bad token costs little."""

import asyncio
import re
import time
from typing import TYPE_CHECKING

from fastapi import FastAPI, Request
from starlette.routing import Route
from starlette.types import Message, Receive, Scope, Send

from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import SLOW_SECONDS, Authenticator
from memrepo_gateway.frame_origins import origin_of, pattern_of
from memrepo_gateway.http import DriveLimiter, HeavyWork, bearer_of, gateway_of, read_body, respond
from memrepo_gateway.session_store import SessionCounters
from memrepo_gateway.sessions import guidance_for
from memrepo_gateway.settings import GatewaySettings
from memrepo_runtime.bus import Bus
from memrepo_runtime.fairness import work_for
from memrepo_runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from memrepo_gateway.mcp.server import McpToolServer

# Any other name in `Host` may be a foreign page's own, pointed at this server by DNS rebinding.
_FIXED_HOST = re.compile(r"(?:localhost|[0-9.]+|\[[0-9a-f:]+\])(?::[0-9]+)?")
# Only the answers to these requests have instructions, so no other waits for the organization's guidance.
_GREETING = re.compile(rb'"method"\s*:\s*"(?:initialize|server\\?/discover)"')


def mount(api: FastAPI, telemetry: Telemetry, settings: GatewaySettings) -> None:
    own = [origin_of(settings.public_url)] if settings.public_url else []
    endpoint = _Endpoint(telemetry, [*own, *settings.origins])
    api.router.routes += [endpoint.route, Route("/mcp/", endpoint)]


class _Endpoint:
    def __init__(self, telemetry: Telemetry, origins: list[str]) -> None:
        self.route = Route("/mcp", self)
        self._origins = re.compile(pattern_of(origins)) if origins else None
        self._telemetry = telemetry
        self._server: McpToolServer | None = None
        self._loading = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["route"] = self.route  # for the middleware's metric labels; FastAPI sets it only for its own routes
        request = Request(scope, receive)
        self._check_origin(request)
        gateway, bearer = gateway_of(request), bearer_of(request)
        if not bearer:
            raise Problem("unauthenticated", "Send 'Authorization: Bearer' with a session's token.")
        caller = await gateway.get(Authenticator).identify(bearer)
        drive = caller.own_drive()
        if request.method != "POST":
            refusal = respond(Problem("method_not_allowed", "MCP is stateless streamable HTTP here. Send a POST."))
            refusal.headers["Allow"] = "POST"
            await refusal(scope, receive, send)
            return
        work_for(drive)
        started = time.monotonic()
        async with gateway.get(DriveLimiter).on(drive):
            try:
                unread = [await read_body(request, gateway.settings.max_request_bytes)]
            except Problem as problem:
                gateway.get(SessionCounters).count_refusal(caller.actor.session, problem, is_write=True)
                raise

            async def replay() -> Message:
                return {"type": "http.request", "body": unread.pop()} if unread else await receive()

            server = self._server or await self._load()
            async with gateway.get(HeavyWork).turn_for(unread[0]):
                if time.monotonic() - started > SLOW_SECONDS:
                    caller = await gateway.get(Authenticator).identify(bearer)
                is_greeting = _GREETING.search(unread[0])
                guidance = await guidance_for(gateway.get(Bus), caller.actor, drive) if is_greeting else None
                await server.serve(gateway, caller, scope, replay, send, guidance)

    def _check_origin(self, request: Request) -> None:
        """Refuse a request from a browser's page, unless the page is this server's own or its origin is allowed."""
        host = request.headers.get("host", "").lower()
        own = (f"http://{host}", f"https://{host}") if _FIXED_HOST.fullmatch(host) else ()
        for origin in map(str.lower, request.headers.getlist("origin")):
            if origin not in own and not (self._origins and self._origins.fullmatch(origin)):
                raise Problem("forbidden", "MCP is not served to this 'Origin'. List it in MEMREPO_ALLOWED_ORIGINS.")

    async def _load(self) -> "McpToolServer":
        """Import the SDK and create the server. The import takes a second, so it runs in a thread."""

        def load() -> "McpToolServer":
            from memrepo_gateway.mcp.server import McpToolServer

            self._server = self._server or McpToolServer(self._telemetry)
            return self._server

        async with self._loading:
            return self._server or await asyncio.to_thread(load)
