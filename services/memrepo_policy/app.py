from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts import audit, teams
from memrepo_contracts.policy import REQUESTS
from memrepo_policy.audit_log import AuditLog
from memrepo_policy.change_log import Witness
from memrepo_policy.changes import Herald
from memrepo_policy.handlers import Handlers
from memrepo_policy.settings import PolicySettings
from memrepo_policy.store import BUCKET, PolicyStore
from memrepo_policy.team_store import Rosters
from memrepo_policy.teams import TeamHandlers
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.event_log import EventLog
from memrepo_runtime.bus.outbox import Outbox
from memrepo_runtime.service import Service
from memrepo_runtime.storage.stream_metrics import watch_streams
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry.telemetry import Telemetry


def create(settings: PolicySettings) -> Service:
    telemetry = Telemetry("policy")
    bus = Bus(settings, telemetry)
    answering = False

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        nonlocal answering
        async with bus.running():
            outbox, tasks = await Outbox.open(bus, BUCKET, telemetry), Tasks(telemetry.log)
            bucket = await bus.stores.bucket(BUCKET)
            store = PolicyStore(bus.stores, bucket)
            trail = await AuditLog.open(bus.stores, store, settings.audit_seconds)
            witness = Witness(bucket, store, trail, await EventLog.open(bus), telemetry)
            rosters, herald = Rosters(bus.stores, bucket), Herald(bus, outbox, telemetry)
            handlers, on_teams = Handlers(store, rosters, herald), TeamHandlers(store, rosters, herald).handle
            stop_teams = await bus.answer("memrepo.teams.*", teams.REQUESTS, witness.watching(on_teams), queue="policy")
            stop_trail = await bus.answer("memrepo.audit.*", audit.REQUESTS, trail.handle, queue="policy")
            stop = await bus.answer("memrepo.policy.*", REQUESTS, witness.watching(handlers.handle), queue="policy")
            bus.depend_on(tasks.start(outbox.run()), "The policy service cannot publish events.")
            bus.depend_on(tasks.start(witness.keep()), "The policy service cannot write the audit trail.")
            tasks.start(watch_streams(bus.stores.js, telemetry))
            answering = True
            try:
                yield
            finally:
                await stop()
                await stop_teams()
                await stop_trail()
                await tasks.close()

    async def ready() -> bool:
        return answering and bus.connected

    return Service(telemetry, running, ready, bus.broken)
