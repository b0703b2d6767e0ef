"""Turns every failure into an RFC 9457 problem document."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from opentelemetry import trace
from starlette.exceptions import HTTPException

from memrepo_contracts.problems import STATUS, Failure, Problem

MEDIA_TYPE = "application/problem+json"

_MAX_NAMED = 5


class ProblemDocument(Failure):
    type: str = "about:blank"
    title: str
    status: int
    trace_id: str


def respond(problem: Problem) -> Response:
    """Return the HTTP response for a problem."""
    status = STATUS[problem.code]
    trace_id = trace.format_trace_id(trace.get_current_span().get_span_context().trace_id)
    document = ProblemDocument(
        **dict(problem.failure), title=HTTPStatus(status).phrase, status=status, trace_id=trace_id
    )
    headers = {"Retry-After": "1"} if status in (429, 503) else {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


async def on_invalid(request: Request, error: Exception) -> Response:
    """Answer a request that FastAPI could not validate, naming its first few faults."""
    assert isinstance(error, RequestValidationError)
    faults = [
        f"{'.'.join(str(part)[:64] for part in fault['loc'])}: {fault['msg'].removeprefix('Value error, ')[:200]}"
        for fault in error.errors()[:_MAX_NAMED]
    ]
    return respond(Problem("invalid", f"{'; '.join(faults)}. See /docs for this route's shape."))


async def on_unrouted(request: Request, error: Exception) -> Response:
    """Answer a request whose path or method matches no route."""
    assert isinstance(error, HTTPException)
    if error.status_code == 405:
        response = respond(Problem("method_not_allowed", f"This route does not take {request.method}. See /docs."))
        route = getattr(request.scope.get("route"), "path_format", None)
        response.headers["Allow"] = ", ".join(request.app.openapi()["paths"].get(route, ["get"])).upper()
        return response
    return respond(Problem("not_found", "There is no such route. See /docs. A '/' inside an id is written %2F."))
