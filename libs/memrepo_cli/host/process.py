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

from memrepo_cli.host.roll_call import Presence
from memrepo_runtime.bus import connection
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.service import Service, with_probes
from memrepo_runtime.settings import RuntimeSettings
from memrepo_runtime.telemetry.logs import logger

_DRAIN_SECONDS = 8
_STALLED_SECONDS = 2

T = TypeVar("T")


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """We catch the signals, since the services have to stop after the port does."""
        yield

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(_STALLED_SECONDS, self._drop_stalled)
        await super().shutdown(sockets)

    def _drop_stalled(self) -> None:
        """A caller that has stopped reading, an event stream say, would hold up the stop for all of the drain."""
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
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _tune_interpreter() -> None:
    # Open drives are many small objects that live long and hold no cycles, so collecting often finds nothing.
    gc.freeze()
    gc.set_threshold(20_000, 20, 20)
    # After every system call, the event loop waits this long for a thread that is parsing or packing.
    sys.setswitchinterval(0.001)


class _Services:
    """Runs the services, and makes them afresh after a restore, since all that they knew is then void."""

    def __init__(self, create: Callable[[], Sequence[Service]], on_ready: Callable[[], None]) -> None:
        self._create = create
        self._on_ready = on_ready
        self.is_stopping = False
        self._renew()

    async def http(self, scope: Any, receive: Any, send: Any) -> None:
        async def send_last(message: Any) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"connection", b"close")]
            await send(message)

        await self._http(scope, receive, send_last if self.is_stopping else send)

    async def keep(self, stack: AsyncExitStack, settings: RuntimeSettings) -> None:
        """When it is cancelled they go on, until the stack is closed."""
        names = [service.telemetry.service for service in self._services]
        client = await stack.enter_async_context(connection.connected(settings, "process"))
        presence = await Presence(client, names).answer()
        running = await stack.enter_async_context(AsyncExitStack())
        while True:
            if not await presence.must_stand_aside():
                for service in self._services:
                    running.callback(service.telemetry.close)
                    await running.enter_async_context(service.running())
                _tune_interpreter()
                await _first_of(presence.until_restore(), self._watch())
                await running.aclose()
            logger(names[0]).warning("standing aside until a restore is finished")
            await presence.stand_aside()
            self._renew()

    def _renew(self) -> None:
        self._services = self._create()
        self._http = with_probes(self._services)

    async def _watch(self) -> None:
        while not all([await service.ready() for service in self._services]):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        self._on_ready()
        raise CannotStart(await _first_of(*(service.broken() for service in self._services)))


async def _first_of(*calls: Awaitable[T]) -> T:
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
    beside: Sequence[AbstractAsyncContextManager[None]] = (),
    linger: float = 0,
) -> None:
    """`beside` starts first, then the services in order. The probes answer from the start.

    For `linger` seconds after a signal, each answer ends its connection. To close a busy one from our side would fail
    the request that is on its way.
    """
    services = _Services(create, on_ready)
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
            for other in beside:
                await stack.enter_async_context(other)
            await services.keep(stack, settings)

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
