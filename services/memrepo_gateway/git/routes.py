"""The routes of git's smart HTTP protocol, with their authentication and their errors in a form that git shows."""

import base64
import binascii
import zlib
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from memrepo_contracts.drive import Advertise, Fetch
from memrepo_contracts.problems import STATUS, Problem
from memrepo_gateway.activity import NoteUseRecorder
from memrepo_gateway.auth import Authenticator, Caller
from memrepo_gateway.git import protocol, push_report
from memrepo_gateway.http import (
    DOCUMENTED,
    DriveClient,
    DriveLimiter,
    HeavyWork,
    bearer_of,
    file_response,
    gateway_of,
    operation_id,
    respond,
)
from memrepo_gateway.session_store import SessionCounters
from memrepo_runtime.fairness import work_for

# git reads no response until it has sent everything, so we read on through an oversized push, up to this many times the
# limit.
_DRAIN_FACTOR = 8


class _GitRoute(APIRoute):
    """A route that authenticates first, then runs within the drive's limiter, and reports errors to suit git."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                await _caller(request)
                work_for(request.path_params["drive"])
                async with gateway_of(request).get(DriveLimiter).on(request.path_params["drive"]):
                    return await handler(request)
            except Problem as problem:
                _count_refusal(request, problem)
                return _error_response(request, problem)

        return handle


routes = APIRouter(
    prefix="/git",
    tags=["git"],
    route_class=_GitRoute,
    responses=DOCUMENTED,
    default_response_class=Response,
    generate_unique_id_function=operation_id,
)


@routes.get("/{drive}.git/info/refs")
async def advertise_refs(request: Request, drive: str, service: str = "") -> Response:
    """Start a clone, a fetch or a push. The password is the session's token, with any user name."""
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise Problem("forbidden", "Only git's smart protocol is served. Use `git clone` on the session's 'git_url'.")
    caller, to_push = await _caller(request), service == "git-receive-pack"
    tips = (
        await gateway_of(request)
        .get(DriveClient)
        .ask(caller, Advertise(actor=caller.on_drive(drive), drive=drive, to_push=to_push))
    )
    if not to_push:
        gateway_of(request).get(NoteUseRecorder).checked_out(drive, caller.actor)
    return _git_response(protocol.for_push(tips) if to_push else protocol.for_fetch(tips), f"{service}-advertisement")


@routes.post("/{drive}.git/git-upload-pack")
async def fetch(request: Request, drive: str) -> Response:
    """Send the pack for a clone or a fetch."""
    limit = gateway_of(request).settings.max_request_bytes
    negotiation = await _read_body(request, limit)
    if len(negotiation) > limit:
        raise Problem("too_large", f"The request is over {limit:,} bytes. Clone the drive afresh.")
    caller, drives = await _caller(request), gateway_of(request).get(DriveClient)
    staged = await drives.ask(caller, Fetch(actor=caller.on_drive(drive), drive=drive, negotiation=negotiation))
    return file_response(await drives.bus.staging.take(staged), "application/x-git-upload-pack-result")


@routes.post("/{drive}.git/git-receive-pack")
async def push(request: Request, drive: str) -> Response:
    """Accept a push to `main`. A stale push is merged, even if it is forced."""
    limit = gateway_of(request).settings.max_push_bytes
    body = await _read_body(request, limit)
    commands = protocol.commands_in(body)
    try:
        if len(body) > limit:
            raise Problem("too_large", f"The push is over {limit:,} bytes. Push fewer commits at a time.")
        gateway = gateway_of(request)
        async with gateway.get(HeavyWork).turn_for(body):
            report = await push_report.push(gateway.get(DriveClient), await _caller(request), drive, commands)
    except Problem as problem:
        if not _is_git(request):
            raise
        _count_refusal(request, problem)
        report = push_report.refuse(commands, problem)
    return _git_response(report, "git-receive-pack-result")


async def _caller(request: Request) -> Caller:
    """Authenticate a Basic or Bearer token, and check that it is a session's and reaches the drive in the path."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    token = bearer_of(request)
    if scheme.lower() == "basic":
        with suppress(binascii.Error, ValueError):
            token = base64.b64decode(encoded).partition(b":")[2].decode()
    if not token:
        raise Problem("unauthenticated", "Give the session's token as the password, with any user name.")
    authenticator = gateway_of(request).get(Authenticator)
    caller = await authenticator.refresh_mounts(await authenticator.identify(token), request.path_params["drive"])
    request.state.session = caller.actor.session
    caller.own_drive()
    caller.on_drive(request.path_params["drive"])
    return caller


def _count_refusal(request: Request, problem: Problem) -> None:
    if session := getattr(request.state, "session", None):
        is_push = request.url.path.endswith("git-receive-pack")
        gateway_of(request).get(SessionCounters).count_refusal(session, problem, is_write=is_push)


async def _read_body(request: Request, limit: int) -> bytes:
    """Return the decompressed body, cut to `limit + 1` bytes so that the caller can tell that it was too large."""
    coding = request.headers.get("content-encoding", "identity").lower()
    if coding not in ("identity", "gzip", "x-gzip"):
        raise Problem("invalid", "The request's Content-Encoding is unknown. Send it plain, or with gzip.")
    stream = None if coding == "identity" else zlib.decompressobj(zlib.MAX_WBITS | 16)
    body, received = bytearray(), 0
    async for chunk in request.stream():
        received += len(chunk)
        if (room := limit + 1 - len(body)) > 0 and not (stream and stream.eof):
            try:
                body += stream.decompress(chunk, room) if stream else chunk[:room]
            except zlib.error as error:
                raise Problem("invalid", "The request is not gzip, although its header says so.") from error
        if received > _DRAIN_FACTOR * limit:
            break
    return bytes(body)


def _git_response(body: bytes, kind: str) -> Response:
    return Response(body, media_type=f"application/x-{kind}")


def _error_response(request: Request, problem: Problem) -> Response:
    response = respond(problem)
    headers = {"WWW-Authenticate": 'Basic realm="memrepo"'} if STATUS[problem.code] == 401 else {}
    if _is_git(request):
        text = f"{problem.detail} ({problem.code})"
        if request.url.path.endswith("git-upload-pack") and not headers:
            return _git_response(protocol.error(text), "git-upload-pack-result")
        # git shows a refusal only if it is plain text.
        retry = {name: value for name, value in response.headers.items() if name == "retry-after"}
        response = Response(f"{text}\n", response.status_code, retry, "text/plain")
    response.headers.update(headers)
    return response


def _is_git(request: Request) -> bool:
    return "git" in request.headers.get("user-agent", "").lower()
