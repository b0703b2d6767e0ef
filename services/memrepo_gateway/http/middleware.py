"""Gives every HTTP request one span, one log line and one measurement, and turns exceptions into responses.

None of the three records the request's path or query, which hold user ids and search text.
"""

import time
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import SpanKind, StatusCode
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memrepo_contracts.problems import Problem
from memrepo_gateway.http.problems import respond
from memrepo_runtime.bus import internal_problem
from memrepo_runtime.errors import OUTAGE, StoreFull
from memrepo_runtime.telemetry import Telemetry, trace_in

_METHODS = frozenset(("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"))
_CLIENT_LEFT = 499


class TelemetryMiddleware:
    def __init__(self, app: ASGIApp, telemetry: Telemetry) -> None:
        self._app = app
        self._telemetry = telemetry
        self._seconds = telemetry.seconds("http_request", "HTTP requests.", "method", "route", "status")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        # Routes match the path as it was sent, so that an id may hold an encoded slash. Parameters decode it.
        scope["path"] = scope["raw_path"].decode("latin-1")
        method = scope["method"] if scope["method"] in _METHODS else "OTHER"
        carried = {
            name.decode(): value.decode("latin-1")
            for name, value in scope["headers"]
            if name in (b"traceparent", b"tracestate")
        }
        status = 0
        with self._telemetry.span(method, SpanKind.SERVER, trace_in(carried), from_outside=True) as span:
            trace_id = trace.format_trace_id(span.get_span_context().trace_id)

            async def send_marked(message: Message) -> None:
                nonlocal status
                if message["type"] == "http.response.start":
                    status = message["status"]
                    message["headers"] = [
                        *message["headers"],
                        (b"trace-id", trace_id.encode()),
                        (b"cache-control", b"no-store"),
                    ]
                await send(message)

            fields: dict[str, Any] = {}
            try:
                await self._app(scope, receive, send_marked)
            except ClientDisconnect:
                status = _CLIENT_LEFT
            except Exception as error:
                problem = as_problem(error, self._telemetry)
                fields["code"] = problem.code
                if not status:
                    await respond(problem)(scope, receive, send_marked)
            route = getattr(scope.get("route"), "path_format", "other")
            span.update_name(f"{method} {route}")
            span.set_attributes(
                {"http.request.method": method, "http.route": route, "http.response.status_code": status}
            )
            if status >= 500:
                span.set_status(StatusCode.ERROR)
            seconds = time.perf_counter() - started
            self._seconds.labels(method, route, status).observe(seconds)
            self._telemetry.log.info(
                "request", method=method, route=route, status=status, ms=round(seconds * 1000, 1), **fields
            )


def as_problem(error: Exception, telemetry: Telemetry) -> Problem:
    """Return the problem to answer an exception with. An unexpected exception is logged and counted."""
    if isinstance(error, Problem):
        return error
    if isinstance(error, StoreFull):
        return error.problem
    if isinstance(error, OUTAGE):
        return Problem("unavailable", "NATS did not answer. Try again shortly.")
    telemetry.log.error("request failed", exc_info=error)
    telemetry.internal_errors.inc()
    return internal_problem()
