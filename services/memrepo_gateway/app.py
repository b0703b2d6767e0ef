import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from memrepo_contracts.drive import CheckDrives
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.policy import CheckPolicy
from memrepo_contracts.problems import Problem
from memrepo_gateway.core.credentials import Credentials
from memrepo_gateway.core.gateway import Gateway
from memrepo_gateway.core.opening import Opener
from memrepo_gateway.core.sessions import BUCKET, Session, Sessions
from memrepo_gateway.core.turns import Turns
from memrepo_gateway.http.api import build
from memrepo_gateway.settings import Settings
from memrepo_runtime.bus import Bus
from memrepo_runtime.service import Clock, Service
from memrepo_runtime.stores import Table
from memrepo_runtime.telemetry import Telemetry

_PROBE_SECONDS = 0.4


def create(settings: Settings, clock: Clock = time.time) -> Service:
    telemetry = Telemetry("session-gateway")
    bus = Bus(settings, telemetry)
    api = build(telemetry)
    credentials = Credentials(
        settings.api_keys, settings.token_secret.get_secret_value(), settings.token_seconds, clock
    )

    @asynccontextmanager
    async def running() -> AsyncIterator[None]:
        async with bus.running():
            sessions = Sessions(Table(await bus.stores.bucket(BUCKET), Session))
            opener = Opener(bus, sessions, credentials, clock)
            api.state.gateway = Gateway(
                bus, credentials, sessions, opener, clock, Turns(settings.max_queued_requests), settings
            )
            yield
            api.state.gateway = None

    async def ready() -> bool:
        if api.state.gateway is None or not bus.connected:
            return False
        try:
            await bus.ask(CheckPolicy(actor=PLATFORM), _PROBE_SECONDS)
            return (await bus.ask(CheckDrives(actor=PLATFORM), _PROBE_SECONDS)).ready
        except Problem:
            return False

    return Service(telemetry, running, ready, bus.broken, api)
