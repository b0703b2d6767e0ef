import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts.activity import DIGESTS, Digest
from memrepo_contracts.dreams import REQUESTS
from memrepo_contracts.orgs import ListModels
from memrepo_dreaming.handlers import QUEUE, AskedDream, DreamHandlers
from memrepo_dreaming.journal import BUCKET, DreamStore
from memrepo_dreaming.provider.catalog import ModelCatalog
from memrepo_dreaming.run import AskedQueue, Dreamer, PlanSaver
from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.bus import Bus, JobWorker, Outbox, describe_service
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.service import Clock, Service
from memrepo_runtime.storage import DamageGuard
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry


def create(settings: DreamingSettings, clock: Clock = time.time) -> Service:
    telemetry = Telemetry("dreaming")
    bus = Bus(settings, telemetry)
    models = ModelCatalog(settings, telemetry)
    answering = False

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        nonlocal answering
        async with bus.running():
            stores, tasks = bus.stores, Tasks(telemetry.log)
            outbox = await Outbox.for_events(
                bus, BUCKET, lambda drive, event: event.model_copy(update={"drive": drive})
            )
            bus.depend_on(tasks.start(outbox.run()), "The dreaming service cannot publish events.")
            store = await DreamStore.open(stores, DamageGuard(stores.js, telemetry.log))
            dreamer = Dreamer(PlanSaver(bus, store, outbox, clock), models, settings, telemetry)
            digests = await stores.stream(*DIGESTS, newest_only=True)
            asked = AskedQueue(await stores.stream(QUEUE, AskedDream.channel, queue=True), settings.max_waiting_dreams)
            handlers = DreamHandlers(dreamer, asked)
            slots, lease = FairQueue("dreams", settings.max_dreams_at_once), settings.dream_lease_seconds
            for worker in (
                JobWorker(bus, digests.name, Digest, handlers.on_digest, slots, lease),
                JobWorker(bus, QUEUE, AskedDream, handlers.on_asked, slots, lease),
            ):
                bus.depend_on(tasks.start(worker.run()), "The dreaming service cannot take work.")
            stop = await bus.answer("memrepo.dreaming.*", REQUESTS, handlers.handle, queue="dreaming")
            stop_models = await bus.answer(ListModels.channel, [ListModels], models.handle, queue="dreaming")
            await describe_service(bus)
            answering = True
            try:
                yield
            finally:
                await stop()
                await stop_models()
                await tasks.close()
                await models.close()

    async def ready() -> bool:
        return answering and bus.connected

    return Service(telemetry, running, ready, bus.broken)
