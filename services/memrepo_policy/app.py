from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts.policy import REQUESTS
from memrepo_policy.handlers import Handlers
from memrepo_policy.settings import Settings
from memrepo_policy.store import BUCKET, Store
from memrepo_runtime.bus import Bus
from memrepo_runtime.events import Outbox
from memrepo_runtime.service import Service
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry


def create(settings: Settings) -> Service:
    telemetry = Telemetry("policy")
    bus = Bus(settings, telemetry)
    answering = False

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        nonlocal answering
        async with bus.running():
            outbox, tasks = await Outbox.open(bus, BUCKET, telemetry), Tasks(telemetry.log)
            handlers = Handlers(Store(bus.stores, await bus.stores.bucket(BUCKET)), outbox, bus, telemetry)
            stop = await bus.answer("memrepo.policy.*", REQUESTS, handlers.handle, queue="policy")
            bus.depend_on(tasks.start(outbox.keep()), "The policy service cannot publish events.")
            answering = True
            try:
                yield
            finally:
                await stop()
                await tasks.close()

    async def ready() -> bool:
        return answering and bus.connected

    return Service(telemetry, running, ready, bus.broken)
