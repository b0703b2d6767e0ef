"""Builds the gateway. This is the only module that connects its stores, its workers and its routes to each other."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from memrepo_contracts import activity, ids
from memrepo_contracts.drive import CheckDrives
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import CheckPolicy, PolicyChanged
from memrepo_contracts.problems import Problem
from memrepo_gateway.activity import DreamSchedule, Meter, NoteUseRecorder, Periods
from memrepo_gateway.auth import AuditWriter, Authenticator, Tokens, Viewers, sign_in_url, welcome_link
from memrepo_gateway.dreams import DigestWorker
from memrepo_gateway.events import EventFeed
from memrepo_gateway.http import Container, DriveClient, DriveLimiter, HeavyWork, HttpSettings
from memrepo_gateway.mounts import Guests, MountedBy, Mounter
from memrepo_gateway.privacy import (
    DeleteOrg,
    Deleter,
    DeleteSession,
    DeleteUser,
    Eraser,
    Erasure,
    Exporter,
    JobQueue,
    SessionDeleter,
    delete_job,
    erase_job,
    session_delete_job,
)
from memrepo_gateway.privacy.stores import (
    DreamData,
    DreamScheduleData,
    DriveDataStore,
    DriveHistoryData,
    ErasureOrderData,
    HostFingerprints,
    HostTranscriptData,
    MembershipData,
    MountedByData,
    NoteUseData,
    SessionData,
    StagedBodyData,
    TranscriptData,
)
from memrepo_gateway.routes import build
from memrepo_gateway.session_store import FlushCounters, SessionCounters, SessionStore
from memrepo_gateway.sessions import (
    ExpiryWorker,
    Recaller,
    SessionExplainer,
    SessionLister,
    SessionOpener,
    SessionUpdater,
)
from memrepo_gateway.settings import GatewaySettings
from memrepo_gateway.transcripts import (
    DreamInputHandlers,
    ErasureScreen,
    EvidenceQuoter,
    TranscriptIntake,
    TranscriptStore,
)
from memrepo_gateway.usage import TallyStore, UsageCounter
from memrepo_gateway.webhooks import WebhookAssigner, WebhookStore
from memrepo_runtime.bus import Bus, BusDocument, EventLog, JobWorker, describe_service
from memrepo_runtime.fairness import FairQueue
from memrepo_runtime.service import Clock, Service
from memrepo_runtime.storage import DamageGuard, Locks
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry

_PROBE_SECONDS = 0.4
_JOB_SECONDS = 5


def page_url(settings: GatewaySettings, address: str, org: str, user: str) -> str:
    """Return a URL that signs a browser in to the user's Memory page, once."""
    tokens = Tokens({}, settings.token_secrets, settings.token_seconds, time.time)
    link = welcome_link(tokens, org, user, time.time())
    return sign_in_url((settings.public_url or address).rstrip("/"), ids.drive_of(org, user), link)


def create(settings: GatewaySettings, clock: Clock = time.time) -> Service:
    """Return the service. It connects to NATS only when its `running` context is entered."""
    telemetry = Telemetry("session-gateway")
    bus = Bus(settings, telemetry)
    api = build(telemetry, settings)

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        async with bus.running(), _connected(settings, bus, telemetry, clock) as gateway:
            api.state.gateway = gateway
            try:
                yield
            finally:
                api.state.gateway = None

    async def ready() -> bool:
        if api.state.gateway is None or not bus.connected:
            return False
        try:
            await bus.ask(CheckPolicy(actor=PLATFORM), _PROBE_SECONDS)
            return (await bus.ask(CheckDrives(actor=PLATFORM), _PROBE_SECONDS)).ready
        except Problem:
            return False

    async def broken() -> str:
        try:
            return await bus.broken()
        finally:
            # The process is about to wait for its requests, and an event stream would never end by itself.
            if api.state.gateway:
                api.state.gateway.get(EventFeed).closed.set()

    return Service(telemetry, running, ready, broken, api)


@asynccontextmanager
async def _connected(
    settings: GatewaySettings, bus: Bus, telemetry: Telemetry, clock: Clock
) -> AsyncIterator[Container]:
    """Open the stores, build the objects that use them, run the background workers, and yield the container."""
    stores, tasks = bus.stores, Tasks(telemetry.log)
    sessions = await SessionStore.open(stores)
    mounted_by = await MountedBy.open(bus, sessions)
    counters = SessionCounters(bus, sessions, tasks, clock)
    schedule = await DreamSchedule.open(stores, sessions, Periods(settings.dream_interval_seconds), clock)
    guard = DamageGuard(stores.js, telemetry.log)
    note_use = await NoteUseRecorder.open(stores, guard, schedule, tasks, clock, settings.token_secrets)
    meter, tallies = await Meter.open(bus, clock), await TallyStore.open(stores)
    feed = await EventFeed.open(bus, settings.event_seconds)
    webhooks = await WebhookStore.open(bus, feed, settings.webhook_config)
    locks = await Locks.open(stores)
    transcripts = await TranscriptStore.open(
        stores, locks, meter, settings.max_transcript_bytes, settings.transcript_seconds, clock
    )
    digests = await stores.stream(*activity.DIGESTS, newest_only=True)
    users = await JobQueue.open(stores, delete_job.USERS, DeleteUser)
    orgs = await JobQueue.open(stores, delete_job.ORGS, DeleteOrg)
    erasures = await JobQueue.open(stores, erase_job.QUEUE, Erasure)
    session_deletions = await JobQueue.open(stores, session_delete_job.QUEUE, DeleteSession)
    orders = await ErasureOrderData.open(stores)
    host_fingerprints = HostFingerprints(note_use, mounted_by, locks, clock, telemetry)

    tokens = Tokens(settings.api_keys, settings.token_secrets, settings.token_seconds, clock)
    secret_scanner = settings.secret_scanner
    viewers, audit = await Viewers.open(bus, tokens, clock), AuditWriter(bus)
    mounter, recaller = Mounter(bus, mounted_by), Recaller(bus, sessions, note_use, meter, clock)
    opener = SessionOpener(bus, sessions, tokens, note_use, meter, mounter, recaller, secret_scanner, clock)
    session_lister = SessionLister(sessions, counters)
    drives = DriveClient(bus, sessions, counters, note_use, meter, audit)

    # Every store that holds something of a drive. A deletion goes down this list, so a store comes after those
    # that could still write to it: dreams write to the drive, and work on the drive records note use, schedules a
    # dream and stages bodies. An export goes down it too, and needs the drive before the note use and the sessions
    # before the transcripts. An erasure goes up it, rewrites the drive, and goes down it. The hosts' transcripts need
    # the drive's mounts and its history.
    drive_data: list[DriveDataStore] = [
        MembershipData(bus),
        HostTranscriptData(bus, transcripts, mounted_by, host_fingerprints),
        MountedByData(mounted_by, counters),
        orders,
        DreamData(bus),
        DriveHistoryData(bus),
        SessionData(sessions, session_lister),
        TranscriptData(bus, transcripts, mounted_by),
        NoteUseData(note_use, host_fingerprints),
        DreamScheduleData(schedule, digests),
        StagedBodyData(bus),
    ]
    screen = ErasureScreen(note_use)
    eraser = Eraser(bus, erasures, orders, locks, drive_data)
    deleter = Deleter(bus, users, orgs, sessions, drive_data, host_fingerprints)
    session_deleter = SessionDeleter(bus, session_deletions, sessions, transcripts, meter)

    gateway = Container(
        HttpSettings(
            settings.public_url,
            settings.max_request_bytes,
            settings.max_push_bytes,
            settings.max_import_bytes,
            settings.max_changes,
        ),
        clock,
        bus,
        BusDocument(bus),
        secret_scanner,
        tokens,
        viewers,
        Authenticator(tokens, viewers, sessions, feed.names.enterprise_of),
        audit,
        drives,
        counters,
        DriveLimiter(settings.max_queued_requests),
        HeavyWork(),
        note_use,
        schedule,
        sessions,
        opener,
        SessionUpdater(sessions, opener, mounter, note_use, secret_scanner, clock),
        recaller,
        session_lister,
        SessionExplainer(bus, drives, sessions, counters, transcripts),
        EvidenceQuoter(sessions, transcripts, audit),
        mounter,
        Guests(bus, sessions, mounter, mounted_by, audit, clock),
        TranscriptIntake(
            bus, sessions, transcripts, note_use, screen, meter, schedule, counters, secret_scanner, clock
        ),
        Exporter(bus, drive_data, clock),
        eraser,
        deleter,
        session_deleter,
        feed,
        webhooks,
        meter,
        tallies,
    )

    for worker in _job_workers(bus, eraser, deleter, session_deleter):
        bus.depend_on(tasks.start(worker.run()), "The gateway cannot erase or delete.")
    expiry = ExpiryWorker(
        bus, sessions, transcripts, settings.session_seconds, settings.token_seconds, clock, telemetry
    )
    bus.depend_on(tasks.start(expiry.run()), "The gateway cannot expire sessions.")
    bus.depend_on(tasks.start(host_fingerprints.run()), "The gateway cannot remove fingerprints.")
    digest_worker = DigestWorker(schedule, digests, clock, telemetry)
    bus.depend_on(tasks.start(digest_worker.run()), "The gateway cannot publish digests.")
    assigner = WebhookAssigner(bus, webhooks, feed, settings.webhook_config, telemetry)
    bus.depend_on(tasks.start(assigner.run()), "The gateway cannot deliver to webhooks.")

    counter = UsageCounter(tallies, (await EventLog.open(bus)).stream, meter, telemetry)
    bus.depend_on(tasks.start(counter.run()), "The gateway cannot count usage.")
    bus.depend_on(tasks.start(meter.run()), "The gateway cannot record searches.")

    await bus.listen(PolicyChanged, lambda change: schedule.forget(change.key))
    await bus.listen(FlushCounters, counters.on_flush)
    handlers = DreamInputHandlers(bus, sessions, transcripts, note_use, schedule)
    stop = await bus.answer("memrepo.gateway.*", activity.REQUESTS, handlers.answer, queue="gateway")
    await describe_service(bus)
    try:
        yield gateway
    finally:
        await stop()
        await asyncio.gather(note_use.close(), counters.close())
        await tasks.close()
        await meter.close()


def _job_workers(bus: Bus, eraser: Eraser, deleter: Deleter, sessions: SessionDeleter) -> list[JobWorker[Any]]:
    """Return a worker for each queue of jobs, with the number of jobs that it runs at once."""
    return [
        JobWorker(bus, erase_job.QUEUE, Erasure, eraser.work, FairQueue("erasures", 4), _JOB_SECONDS),
        JobWorker(
            bus, delete_job.USERS, DeleteUser, deleter.work_on_user, FairQueue("user deletions", 64), _JOB_SECONDS
        ),
        JobWorker(bus, delete_job.ORGS, DeleteOrg, deleter.work_on_org, FairQueue("org deletions", 4), _JOB_SECONDS),
        JobWorker(
            bus,
            session_delete_job.QUEUE,
            DeleteSession,
            sessions.work,
            FairQueue("session deletions", 32),
            _JOB_SECONDS,
        ),
    ]
