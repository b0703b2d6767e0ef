"""Runs the four services in this process, on a clock that a test sets."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import nats

from memrepo_cli.host import nats_program
from memrepo_cli.host.nats_server import NatsServer
from memrepo_runtime.storage import SealingJetStream
from scripts.launch import KEY
from tests.support.platform import Platform

DAY = 86_400


class World(httpx.BaseTransport):
    def __init__(self):
        self.now = datetime(2030, 3, 10, 23, 59, tzinfo=UTC).timestamp()
        self.loop = asyncio.new_event_loop()

    def platform(self):
        return Platform("http://gateway", transport=self)

    def settings_of(self, service):
        return self._running[service][1]

    def drive_metric(self, name):
        return self.services["drive"].telemetry.registry.get_sample_value(f"memrepo_drive_{name}")

    def run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result(60)

    def inspect(self, look):
        """Call an async function with a JetStream context of its own, and return its result."""

        async def connected():
            async with await nats.connect(self.nats_url) as client:
                return await look(SealingJetStream(client))

        return self.run(connected())

    def handle_request(self, request):
        async def ask():
            response = await self._gateway.handle_async_request(request)
            return httpx.Response(response.status_code, headers=response.headers, content=await response.aread())

        return self.run(ask())

    async def start(self, stack, folder, given):
        folder.mkdir(exist_ok=True)
        server = NatsServer(nats_program.require(), folder / "nats")
        await stack.enter_async_context(server.running())
        self.nats_url, self.services, self._running = server.url, {}, {}
        given = {"nats_url": server.url, "api_key": KEY, "token_secret": "s", "dream_interval_seconds": 10**9, **given}
        for name in ("policy", "drive", "dreaming", "gateway"):
            model = getattr(import_module(f"memrepo_{name}.settings"), f"{name.title()}Settings")
            settings = model(**{field: value for field, value in given.items() if field in model.model_fields})
            self._running[name] = await stack.enter_async_context(AsyncExitStack()), settings
            await self._start_service(name)
        self._gateway = httpx.ASGITransport(self.services["gateway"].http)

    async def _start_service(self, name):
        stack, settings = self._running[name]
        self.services[name] = import_module(f"memrepo_{name}.app").create(settings, lambda: self.now)
        await stack.enter_async_context(self.services[name].running())

    @contextmanager
    def without(self, name):
        """Stop one of the services behind the gateway, and start it again afterwards."""
        self.run(self._running[name][0].aclose())
        try:
            yield
        finally:
            self.run(self._start_service(name))


@contextmanager
def running(folder, **settings):
    world, stack = World(), AsyncExitStack()
    thread = threading.Thread(target=world.loop.run_forever)
    thread.start()
    try:
        world.run(world.start(stack, folder, settings))
        yield world
    finally:
        world.run(stack.aclose())
        world.run(world.loop.shutdown_default_executor())
        world.loop.call_soon_threadsafe(world.loop.stop)
        thread.join()
        world.loop.close()


@contextmanager
def held(owner, name):
    """Hold back the calls of an async function until `release()`, or the block's end. `wait()` waits for the first."""
    call, has_come, may_go = getattr(owner, name), threading.Event(), threading.Event()

    async def later(*given, **more):
        has_come.set()
        await asyncio.get_running_loop().run_in_executor(threads, may_go.wait)
        return await call(*given, **more)

    def wait():
        assert has_come.wait(30)

    with ThreadPoolExecutor() as threads, patch.object(owner, name, later):
        try:
            yield SimpleNamespace(wait=wait, release=may_go.set)
        finally:
            may_go.set()
