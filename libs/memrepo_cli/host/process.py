"""Runs services behind one HTTP port until a signal says to stop."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress
from typing import Any, TypeVar

import uvicorn

from memrepo_cli.host.roll_call import RollCallResponder
from memrepo_runtime.bus import connection
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.fairness import FairThreads
from memrepo_runtime.service import Service, with_probes
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.telemetry import logger

_DRAIN_SECONDS = 8
_STALLED_SECONDS = 2

T = TypeVar("T")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave the signals to `run`, which stops the services only after the port has drained."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_STALLED_SECONDS, self._drop_stalled)
        await super().shutdown(sockets)

    def _drop_stalled(self) -> None:
        """Abort connections whose client has stopped reading. They would delay the shutdown for the whole drain."""
        for caller in list(self.server_state.connections):
            if (flow := getattr(caller, "flow", None)) and flow.write_paused:
                caller.transport.abort()


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=4_096
        )
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise CannotStart(f"Cannot listen on {host} port {port}: {cause}. Choose another --port or --host.") from error


def address_of(listener: socket.socket) -> str:
    """Return the URL at which this machine reaches the listening socket."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _tune_interpreter() -> None:
    # What has been loaded so far stays, so no collection needs to walk it.
    gc.freeze()
    # After every system call, the event loop waits this long for a thread that is parsing or packing.
    sys.setswitchinterval(0.001)


class _ServiceGroup:
    """Runs the services, and recreates them after a restore, which makes all of their cached state invalid."""

    def __init__(self, create: Callable[[], Sequence[Service]], on_ready: Callable[[], None]) -> None:
        self._create = create
        self._on_ready = on_ready
        self.is_stopping = False
        self._recreate()

    async def http(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_with_close(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        await self._http(scope, receive, send_with_close if self.is_stopping else send)

    async def supervise(self, stack: AsyncExitStack, settings: RuntimeSettings) -> None:
        """Start the services, and pause them whenever a restore runs.

        Cancelling this leaves them running until `stack` is closed.
        """
        names = [service.telemetry.service for service in self._services]
        client = await stack.enter_async_context(connection.connected(settings, "process"))
        responder = await RollCallResponder(client, names).answer()
        running = await stack.enter_async_context(AsyncExitStack())
        while True:
            if not await responder.must_pause():
                for service in self._services:
                    running.callback(service.telemetry.close)
                    await running.enter_async_context(service.running())
                _tune_interpreter()
                await _first_of(responder.until_restore(), self._watch())
                await running.aclose()
            logger(names[0]).warning("paused until a restore is finished")
            await responder.stay_paused()
            self._recreate()

    def _recreate(self) -> None:
        self._services = self._create()
        self._http = with_probes(self._services)

    async def _watch(self) -> None:
        """Call `on_ready` once all services are ready, and raise `CannotStart` if one of them then breaks."""
        while not all([await service.ready() for service in self._services]):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self._on_ready()
        raise CannotStart(await _first_of(*(service.broken() for service in self._services)))


async def _first_of(*calls: Awaitable[T]) -> T:
    """Return the result of whichever call finishes first, and cancel the others."""
    tasks = list(map(asyncio.ensure_future, calls))
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return done.pop().result()
    finally:
        for task in tasks:
            task.cancel()


async def run(
    create: Callable[[], Sequence[Service]],
    settings: RuntimeSettings,
    listener: socket.socket,
    on_ready: Callable[[], None],
    dependencies: Sequence[AbstractAsyncContextManager[None]] = (),
    linger: float = 0,
) -> None:
    """Serve HTTP, start `dependencies` and then the services in order, and stop on SIGTERM or SIGINT.

    The probes respond from the start. For `linger` seconds after a signal, each response tells the client to close its
    connection: closing a busy connection from this side would fail a request that is on its way.
    """
    asyncio.get_running_loop().set_default_executor(FairThreads())
    services = _ServiceGroup(create, on_ready)
    config = uvicorn.Config(
        services.http,
        interface="asgi3",
        http="httptools",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        backlog=4_096,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    async with AsyncExitStack() as stack:

        async def work() -> None:
            for dependency in dependencies:
                await stack.enter_async_context(dependency)
            await services.supervise(stack, settings)

        working = asyncio.create_task(work())

        def stop() -> None:
            working.cancel()
            services.is_stopping = True
            asyncio.get_running_loop().call_later(linger, setattr, server, "should_exit", True)

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop)
        try:
            with suppress(asyncio.CancelledError):
                await working
        except BaseException:
            stop()
            raise
        finally:
            await serving
