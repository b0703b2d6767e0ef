"""Wires the drive service together, and subscribes it to the partitions that this instance holds."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import uuid4

from memrepo_contracts.drive import PARTITIONED, CheckDrives
from memrepo_contracts.messages import Readiness
from memrepo_contracts.policy import PolicyChanged
from memrepo_drive.git import open_cache
from memrepo_drive.handlers import Dispatcher, Searcher
from memrepo_drive.log import PARTITION, EventRelay, Log
from memrepo_drive.partitions import BUCKET, Leases, Ownership
from memrepo_drive.settings import DriveSettings
from memrepo_drive.snapshots import SizeSurvey
from memrepo_drive.writer import Allocator, PolicyCache, WriterDependencies, WriterPool
from memrepo_runtime.bus import Bus, EventLog, Stop, describe_service
from memrepo_runtime.service import Clock, Service
from memrepo_runtime.storage import DamageGuard, Table
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry


def create(settings: DriveSettings, clock: Clock = time.time) -> Service:
    """Build the service. Nothing connects to NATS until the service is run."""
    Allocator().share_one_heap()
    telemetry = Telemetry("drive")
    bus = Bus(settings, telemetry)
    started: list[Ownership] = []

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        searcher = Searcher(settings, telemetry)
        with open_cache(settings.cache_dir) as cache:
            async with searcher.running(), bus.running():
                policy = PolicyCache(bus)
                log = await Log.open(bus.stores)
                event_log = await EventLog.open(bus)
                relay, survey = EventRelay(event_log, log, telemetry), SizeSurvey(event_log, log, cache)
                guard = DamageGuard(bus.stores.js, telemetry.log)
                dependencies = WriterDependencies(
                    settings, log, guard, relay, cache, policy, clock, telemetry, lambda at: ownership.holds(at)
                )
                surveying = Tasks(telemetry.log)
                stops: dict[int, list[Stop]] = {}

                async def take(partition: int) -> None:
                    stops[partition] = [
                        await bus.answer(f"memrepo.drive.{partition}.*", PARTITIONED, dispatcher.handle)
                    ]
                    if partition == PARTITION:
                        await relay.lead()
                        surveying.start(survey.run())
                        # Only the instance that leads the relay has all of the service's handlers.
                        stops[partition].append(await describe_service(bus))

                async def leave(partition: int) -> None:
                    writers.leave(partition)
                    for stop in stops.pop(partition, ()):
                        await stop()
                    if partition == PARTITION:
                        await relay.follow()
                        await surveying.close()

                async def check(_: CheckDrives) -> Readiness:
                    return Readiness(ready=ownership.all_served)

                table = Table(await bus.stores.bucket(BUCKET), Leases)
                ownership = Ownership(
                    table, settings.instance or uuid4().hex[:12], settings.lease_seconds, take, leave, telemetry
                )
                writers = WriterPool(dependencies, ownership.holds)
                dispatcher = Dispatcher(dependencies, writers, searcher, bus.staging)
                await bus.listen(PolicyChanged, policy.on_change)
                await bus.answer(CheckDrives.channel, [CheckDrives], check, queue="drive")
                renewing = dependencies.tasks.start(ownership.run())
                bus.depend_on(renewing, "The drive service cannot keep its leases.")
                relaying = dependencies.tasks.start(relay.run())
                bus.depend_on(relaying, "The drive service cannot publish events.")
                recording = dependencies.tasks.start(log.heads.run())
                bus.depend_on(recording, "The drive service cannot record where its logs end.")
                started.append(ownership)
                try:
                    yield
                finally:
                    renewing.cancel()
                    relaying.cancel()
                    await ownership.resign()
                    await surveying.close()
                    recording.cancel()
                    await dependencies.tasks.close(grace=3)

    async def ready() -> bool:
        return bus.connected and any(ownership.all_served for ownership in started)

    return Service(telemetry, running, ready, bus.broken)
