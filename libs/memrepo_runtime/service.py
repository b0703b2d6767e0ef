"""What the command needs to know of a service, and the probes that every process answers."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any

from faststream.asgi import AsgiFastStream, AsgiResponse
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from memrepo_runtime.telemetry import Telemetry

Asgi = Callable[[Any, Any, Any], Awaitable[None]]
Clock = Callable[[], float]

_TEXT = {"content-type": "text/plain; charset=utf-8"}


@dataclass(frozen=True)
class Service:
    """What a service's `create` returns. The service works inside `running()`, and `ready` answers /readyz."""

    telemetry: Telemetry
    running: Callable[[], AbstractAsyncContextManager[None]]
    ready: Callable[[], Awaitable[bool]]
    # Returns why, once the service cannot go on. It is cancelled when the process is to stop, before requests drain.
    broken: Callable[[], Awaitable[str]]
    http: Asgi | None = None


def with_probes(services: Sequence[Service]) -> Asgi:
    """Return the process's ASGI application: /healthz, /readyz and /metrics, and the routes of its HTTP service."""

    async def health(scope: Any, receive: Any, send: Any) -> None:
        await AsgiResponse(b"ok\n", 200, _TEXT)(scope, receive, send)

    async def readiness(scope: Any, receive: Any, send: Any) -> None:
        waiting = [service.telemetry.service for service in services if not await service.ready()]
        body = f"not ready: {', '.join(waiting)}\n" if waiting else "ready\n"
        await AsgiResponse(body.encode(), 503 if waiting else 200, _TEXT)(scope, receive, send)

    async def metrics(scope: Any, receive: Any, send: Any) -> None:
        body = b"".join(map(generate_latest, (REGISTRY, *(service.telemetry.registry for service in services))))
        await AsgiResponse(body, 200, {"content-type": CONTENT_TYPE_LATEST})(scope, receive, send)

    routes = {"/healthz": health, "/readyz": readiness, "/metrics": metrics}
    probes = AsgiFastStream(asgi_routes=list(routes.items()), logger=None)
    rest = next((service.http for service in services if service.http), probes)

    async def app(scope: Any, receive: Any, send: Any) -> None:
        await (probes if scope["path"] in routes else rest)(scope, receive, send)

    return app
