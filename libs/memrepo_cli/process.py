"""Runs services behind one HTTP port until a signal says to stop."""

import asyncio
import gc
import signal
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, contextmanager, suppress

import uvicorn

from memrepo_runtime.errors import CannotStart
from memrepo_runtime.service import Service, with_probes

_DRAIN_SECONDS = 8
_STALLED_SECONDS = 2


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
        for connection in list(self.server_state.connections):
            if (flow := getattr(connection, "flow", None)) and flow.write_paused:
                connection.transport.abort()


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


async def run(
    services: Sequence[Service],
    listener: socket.socket,
    on_ready: Callable[[], None],
    beside: Sequence[AbstractAsyncContextManager[None]] = (),
) -> None:
    """`beside` starts first, then the services in order. The probes answer from the start."""
    config = uvicorn.Config(
        with_probes(services),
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
            for service in services:
                stack.callback(service.telemetry.close)
                await stack.enter_async_context(service.running())
            _tune_interpreter()
            while not all([await service.ready() for service in services]):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            on_ready()
            watchers = [asyncio.ensure_future(service.broken()) for service in services]
            try:
                done, _ = await asyncio.wait(watchers, return_when=asyncio.FIRST_COMPLETED)
                raise CannotStart(done.pop().result())
            finally:
                for watcher in watchers:
                    watcher.cancel()

        working = asyncio.create_task(work())

        def stop() -> None:
            working.cancel()
            server.should_exit = True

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
