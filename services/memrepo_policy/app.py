"""Wires the policy service: its stores, its handlers and its background tasks."""

import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts import audit, policy, teams
from memrepo_policy.audit_log import AuditLog
from memrepo_policy.changes import ChangePublisher
from memrepo_policy.handlers import PolicyHandlers
from memrepo_policy.off_times import recover_from_audit_log
from memrepo_policy.settings import PolicySettings
from memrepo_policy.store import BUCKET, PolicyStore
from memrepo_policy.team_store import TeamStore
from memrepo_policy.teams import TeamHandlers
from memrepo_runtime.bus import Bus, describe_service
from memrepo_runtime.service import Clock, Service
from memrepo_runtime.storage import DamageGuard, watch_streams
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry


def create(settings: PolicySettings, clock: Clock = time.time) -> Service:
    telemetry = Telemetry("policy")
    bus = Bus(settings, telemetry)
    answering = False

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        nonlocal answering
        async with bus.running():
            bucket, tasks = await bus.stores.bucket(BUCKET), Tasks(telemetry.log)
            store = PolicyStore(bus.stores, bucket, DamageGuard(bus.stores.js, telemetry.log))
            team_store = TeamStore(bus.stores, bucket)
            audit_log = await AuditLog.open(bus.stores, store, settings.audit_seconds, clock)
            changes = await ChangePublisher.open(bus, store, audit_log)
            await recover_from_audit_log(store, audit_log, telemetry.log, clock())
            await store.enlist_released(bus.client)
            on_policy = PolicyHandlers(store, team_store, changes, clock)
            on_teams = TeamHandlers(store, team_store, changes, clock)
            stops = [
                await bus.answer("memrepo.teams.*", teams.REQUESTS, on_teams.handle, queue="policy"),
                await bus.answer("memrepo.audit.*", audit.REQUESTS, audit_log.handle, queue="policy"),
                await bus.answer("memrepo.policy.*", policy.REQUESTS, on_policy.handle, queue="policy"),
                await describe_service(bus),
            ]
            bus.depend_on(tasks.start(changes.events.run()), "The policy service cannot publish events.")
            bus.depend_on(tasks.start(changes.audit.run()), "The policy service cannot write the audit log.")
            bus.depend_on(tasks.start(store.heads.run()), "The policy service cannot record its switches' heads.")
            tasks.start(watch_streams(bus.stores.js, telemetry))
            answering = True
            try:
                yield
            finally:
                for stop in reversed(stops):
                    await stop()
                await tasks.close()

    async def ready() -> bool:
        return answering and bus.connected

    return Service(telemetry, running, ready, bus.broken)
