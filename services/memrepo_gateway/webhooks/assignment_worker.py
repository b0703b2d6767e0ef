"""Gives each webhook to one gateway, which runs a courier for it.

One value says whose each is, and until when each owner counts as alive. It only keeps deliveries from being made twice:
clocks that disagree, or a gateway that was paused, cost repeats and lose nothing.
"""

import asyncio
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts.events import WebhookChanged
from memrepo_contracts.problems import Problem
from memrepo_gateway.events.feed import Feed
from memrepo_gateway.webhooks.config import WebhookConfig
from memrepo_gateway.webhooks.delivery_worker import Courier
from memrepo_gateway.webhooks.sender import Post
from memrepo_gateway.webhooks.store import Registry
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stores import Table
from memrepo_runtime.storage.stream import Fenced
from memrepo_runtime.tasks import Tasks, wait_for
from memrepo_runtime.telemetry.telemetry import Telemetry

_KEY = "owners"
_BEAT_SECONDS = 1
_LEASE_SECONDS = 4
# While there is no webhook, only a lost hint is left to look for.
_IDLE_SECONDS = 5


class Owners(BaseModel, frozen=True):
    format: Literal[1] = 1
    of: dict[str, str] = {}  # by webhook
    until: dict[str, float] = {}  # by gateway

    def renewed(self, gateway: str, webhooks: Collection[str], now: float) -> "Owners":
        """The gateway keeps what it has, and takes what has no live owner."""
        until = {name: end for name, end in self.until.items() if end > now} | {gateway: now + _LEASE_SECONDS}
        of = dict.fromkeys(webhooks, gateway) | {
            # Another gateway's webhook that is not listed may be newer than the list.
            webhook: owner
            for webhook, owner in self.of.items()
            if owner != gateway and owner in until
        }
        return Owners(of=of, until={name: end for name, end in until.items() if name in of.values()})

    def without(self, gateway: str) -> "Owners":
        return Owners(of=self.of, until={name: end for name, end in self.until.items() if name != gateway})


class Dispatch:
    def __init__(self, bus: Bus, registry: Registry, feed: Feed, settings: WebhookConfig, telemetry: Telemetry) -> None:
        self._bus = bus
        self._registry = registry
        self._feed = feed
        self._post = Post(registry.destinations, settings.timeout_seconds, telemetry)
        self._owners = Table(registry.bucket, Owners)
        self._name = settings.instance or uuid4().hex[:12]
        self._log = telemetry.log
        self._tasks = Tasks(telemetry.log)
        self._couriers: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._held: set[str] = set()
        self._deadline = 0.0
        self._wake = asyncio.Event()
        telemetry.gauge("webhooks", "Webhooks that this gateway delivers to.").set_function(lambda: len(self._held))

    async def keep(self) -> None:
        await self._bus.listen(WebhookChanged, self._on_change)
        try:
            while True:
                self._wake.clear()
                webhooks = None
                try:
                    webhooks = await self._renew()
                except OUTAGE as error:
                    self._log.warning("cannot renew the webhooks' leases", error=type(error).__name__)
                await wait_for(self._wake, _IDLE_SECONDS if webhooks == [] else _BEAT_SECONDS)
        finally:
            await self._tasks.close()
            if self._held:
                with suppress(*OUTAGE):
                    async with asyncio.timeout(1):
                        await self._owners.change(_KEY, lambda old: (old or Owners()).without(self._name))

    async def _renew(self) -> list[str]:
        asked = time.monotonic()
        webhooks = await self._registry.ids()
        if webhooks or self._held:
            owners = await self._owners.change(
                _KEY, lambda old: (old or Owners()).renewed(self._name, webhooks, time.time())
            )
            self._held = {webhook for webhook, owner in owners.of.items() if owner == self._name}
            self._deadline = asked + _LEASE_SECONDS
        for webhook in self._couriers.keys() - self._held:
            self._couriers[webhook][0].cancel()
        for webhook in self._held - self._couriers.keys():
            self._start(webhook)
        return webhooks

    def _on_change(self, change: WebhookChanged) -> None:
        if change.deleted:
            self._held.discard(change.webhook)
        if change.webhook in self._couriers:
            self._couriers[change.webhook][1].set()
        self._wake.set()

    def _start(self, webhook: str) -> None:
        changed = asyncio.Event()
        task = self._tasks.start(self._deliver(webhook, changed))
        self._couriers[webhook] = task, changed
        task.add_done_callback(lambda _: self._couriers.pop(webhook))

    async def _deliver(self, webhook: str, changed: asyncio.Event) -> None:
        """If it ends, the next beat starts it again from what is stored."""

        def holds() -> bool:
            return webhook in self._held and time.monotonic() < self._deadline

        try:
            stored = await self._registry.require(webhook)
            await Courier(stored, self._registry, self._feed, self._post, holds, changed).run()
        except* (Problem, Fenced, *OUTAGE):
            if webhook in self._held:
                self._log.warning("deliveries were interrupted, and start again", webhook=webhook)
