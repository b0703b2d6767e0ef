"""What the API's routes share: authentication, the per-drive limit, the JSON body, and common parameters."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import nullcontext, suppress
from functools import lru_cache
from typing import Annotated, Any, TypeVar
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BeforeValidator
from pydantic_core import from_json
from starlette.datastructures import URL
from starlette.requests import ClientDisconnect

from memrepo_contracts import ids
from memrepo_contracts.ids import PlatformId
from memrepo_contracts.messages import Actor, Reply
from memrepo_contracts.messages import Request as BusRequest
from memrepo_contracts.problems import Problem
from memrepo_gateway.auth import SLOW_SECONDS, Authenticator, Caller
from memrepo_gateway.http.container import Container
from memrepo_gateway.http.drive_client import DriveClient
from memrepo_gateway.http.drive_limiter import DriveLimiter
from memrepo_gateway.http.heavy_work import LARGE_BYTES, HeavyWork
from memrepo_gateway.http.openapi import DOCUMENTED
from memrepo_gateway.session_store import SessionCounters, SessionStore
from memrepo_runtime.fairness import work_for

_LEVELS = ("enterprise", "org", "drive", "session")

T = TypeVar("T")


class ApiRequest(Request):
    """An authenticated request, with its body read and parsed."""

    gateway: Container
    caller: Caller
    raw_body = b""
    parsed_body: Any = None

    async def body(self) -> bytes:
        return self.raw_body

    async def json(self) -> Any:
        return self.parsed_body

    def use(self, kind: type[T]) -> T:
        """Return the gateway's one object of this type."""
        return self.gateway.get(kind)

    async def ask(self, request: BusRequest[Reply]) -> Reply:
        """Send a request about one drive as this request's caller, and return the reply."""
        return await self.gateway.get(DriveClient).ask(self.caller, request)

    @property
    def actor(self) -> Actor:
        return self.caller.actor

    @property
    def public_url(self) -> str:
        """Return the base of the URLs in answers: the setting, or else the address that this request came to."""
        scope = self.scope
        return (
            self.gateway.settings.public_url.rstrip("/")
            if self.gateway.settings.public_url
            else _base_url(scope["scheme"], header_of(self, b"host"), scope["server"])
        )


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            # A body is JSON whatever it is labelled; `curl -d` labels it as a form.
            headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
            request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
            return await authenticated(request, self, handler)

        return handle


async def authenticated(request: Request, route: APIRoute, handler: Callable[[ApiRequest], Awaitable[T]]) -> T:
    """Authenticate the request, wait for its drive's limiter, read its body, and call the handler.

    No byte of the body is read before authentication, so an unauthenticated request costs almost nothing. A request
    that had to wait is authenticated again. A refusal to a session's agent goes into that session's activity.
    """
    gateway, caller = gateway_of(request), await caller_of(request)
    try:
        return await _handle(request, route, handler, gateway, caller)
    except (Problem, RequestValidationError) as error:
        if "drive" in request.path_params or route.name == "recall":
            problem = error if isinstance(error, Problem) else Problem("invalid", "")
            is_write = route.name == "save_changes"
            gateway.get(SessionCounters).count_refusal(caller.actor.session, problem, is_write=is_write)
        raise


async def _handle(
    request: Request, route: APIRoute, handler: Callable[[ApiRequest], Awaitable[T]], gateway: Container, caller: Caller
) -> T:
    drive = caller.queue_for(request.path_params.get("drive"))
    work_for(drive or caller.drive or await _owner_in_path(request))
    async with gateway.get(DriveLimiter).on(drive) if drive else nullcontext(False) as waited:
        call = request if isinstance(request, ApiRequest) else ApiRequest(request.scope, request.receive)
        started = time.monotonic()
        if route.body_field:
            call.raw_body = await read_body(request, gateway.settings.max_request_bytes)
        async with gateway.get(HeavyWork).turn_for(call.raw_body):
            if len(call.raw_body) > LARGE_BYTES:
                call.parsed_body = await asyncio.to_thread(
                    _validate, route, call.raw_body, gateway.settings.max_changes
                )
            elif route.body_field and (call.raw_body or route.body_field.field_info.is_required()):
                call.parsed_body = _parse(call.raw_body, gateway.settings.max_changes)
            is_late = waited or time.monotonic() - started > SLOW_SECONDS
            call.gateway, call.caller = gateway, await caller_of(request) if is_late else caller
            return await handler(call)


async def _owner_in_path(request: Request) -> str:
    """Return the organization's key or the drive that a platform's request is about, or "" if its path names none."""
    named = request.path_params
    if "org" in named:
        with suppress(ValueError):
            return ids.org_key(_decoded(named["org"]))
    if "session" in named and (
        chain := await gateway_of(request).get(SessionStore).find(named["session"], fresh=False)
    ):
        return chain.session.drive
    return ""


async def caller_of(request: Request) -> Caller:
    """Return the request's caller, admitted to the enterprise, organization, drive or session in the path."""
    authenticator = gateway_of(request).get(Authenticator)
    caller = await authenticator.identify(bearer_of(request))
    if not caller.is_limited:
        return await authenticator.refresh_mounts(caller, request.path_params.get("drive"))
    named = {name: raw for name, raw in request.path_params.items() if name in _LEVELS}
    try:
        named |= {name: _decoded(named[name]) for name in ("enterprise", "org") if name in named}
    except ValueError as error:
        raise Problem("invalid", f"An id in the path {error}.") from error
    return await authenticator.admit(caller, **named)


def gateway_of(request: Request) -> Container:
    """Return the container. Raise a 503 while the gateway is starting or stopping."""
    gateway: Container | None = request.app.state.gateway
    if gateway is None:
        raise Problem("unavailable", "The gateway is starting or stopping. Try again shortly.")
    return gateway


def header_of(request: Request, name: bytes) -> str | None:
    headers: list[tuple[bytes, bytes]] = request.scope["headers"]
    for key, value in headers:
        if key == name:
            return value.decode("latin-1")
    return None


@lru_cache(16)
def _base_url(scheme: str, host: str | None, server: tuple[str, int] | None) -> str:
    headers = [] if host is None else [(b"host", host.encode("latin-1"))]
    return str(URL(scope={"scheme": scheme, "server": server, "path": "", "headers": headers}))


def bearer_of(request: Request) -> str | None:
    scheme, _, credential = (header_of(request, b"authorization") or "").partition(" ")
    return credential.strip() if scheme.lower() == "bearer" else None


def router(tag: str) -> APIRouter:
    """Return a router under `/v1` whose routes are authenticated and receive an `ApiRequest`."""
    return APIRouter(
        prefix="/v1", tags=[tag], route_class=_Route, responses=DOCUMENTED, generate_unique_id_function=operation_id
    )


def operation_id(route: APIRoute) -> str:
    """Return the route's id in the OpenAPI document, which is the name of its function."""
    return route.name


async def read_body(request: Request, limit: int) -> bytes:
    """Return the body. Raise `too_large` as soon as it is known to exceed `limit` bytes."""
    declared = int(header_of(request, b"content-length") or 0)
    body, has_more = bytearray(), declared <= limit
    gateway_of(request).get(HeavyWork).require_room_for(declared if has_more else 0)
    while has_more and len(body) <= limit:
        message = await request.receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        body += message.get("body", b"")
        has_more = message.get("more_body", False)
    if max(declared, len(body)) > limit:
        raise Problem("too_large", f"The request is over {limit:,} bytes. Send it as several.")
    return bytes(body)


def _parse(body: bytes, max_changes: int) -> Any:
    try:
        parsed = from_json(body.removeprefix(b"\xef\xbb\xbf"), allow_inf_nan=False)
    except ValueError as error:
        raise Problem("invalid", f"The body is not JSON in UTF-8: {error}. Send a JSON object.") from error
    # The changes are counted before they are validated, which is the costly part.
    if isinstance(parsed, dict) and isinstance(changes := parsed.get("changes"), list) and len(changes) > max_changes:
        raise Problem("too_large", f"A save has at most {max_changes:,} changes. Send several.")
    return parsed


def _validate(route: APIRoute, body: bytes, max_changes: int) -> Any:
    """Return the body as the route's model. FastAPI takes that as it is, and so spends no time on the event loop."""
    assert route.body_field is not None
    model, faults = route.body_field.validate(_parse(body, max_changes), loc=("body",))
    if faults:
        raise RequestValidationError(faults)
    return model


def _decoded(raw: str) -> str:
    try:
        return unquote_to_bytes(raw.encode("latin-1")).decode()
    except UnicodeError as error:
        raise ValueError("must be percent-encoded UTF-8") from error


Decoded = Annotated[str, BeforeValidator(_decoded)]
Id = Annotated[PlatformId, BeforeValidator(_decoded)]
Limit = Annotated[int, Query(ge=1, description="A page may hold fewer.")]
Cursor = Annotated[str | None, Query(max_length=256, description="The `next` of the page before.")]
MAX_PAGE = 1_000
