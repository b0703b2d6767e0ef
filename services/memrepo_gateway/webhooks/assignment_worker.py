"""Assigns each webhook to one gateway, which runs a delivery worker for it.

One stored value names each webhook's owner, and says when each owner's lease ends. The leases only avoid duplicate
deliveries: clocks that disagree, or a gateway that was paused, can cause repeats but never a loss.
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
from memrepo_gateway.events import EventFeed
from memrepo_gateway.webhooks.config import WebhookConfig
from memrepo_gateway.webhooks.delivery_worker import DeliveryWorker
from memrepo_gateway.webhooks.sender import DeliveryContext
from memrepo_gateway.webhooks.store import WebhookStore
from memrepo_runtime.bus import Bus
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import Fenced, Table
from memrepo_runtime.tasks import Tasks, wait_for
from memrepo_runtime.telemetry import Telemetry

_KEY = "owners"
_RENEW_SECONDS = 1
_LEASE_SECONDS = 4
# While there are no webhooks, polling only guards against a lost notification.
_IDLE_SECONDS = 5


class WebhookOwners(BaseModel, frozen=True):
    """The stored assignment of webhooks to gateways."""

    format: Literal[1] = 1
    of: dict[str, str] = {}  # each webhook's gateway
    until: dict[str, float] = {}  # when each gateway's lease ends

    def renewed(self, gateway: str, webhooks: Collection[str], now: float) -> "WebhookOwners":
        """Return a copy in which the gateway's lease is extended, and it owns every webhook that has no live owner."""
        until = {name: end for name, end in self.until.items() if end > now} | {gateway: now + _LEASE_SECONDS}
        of = dict.fromkeys(webhooks, gateway) | {
            # Keep other gateways' webhooks even if they are not listed, since they may be newer than the list.
            webhook: owner
            for webhook, owner in self.of.items()
            if owner != gateway and owner in until
        }
        return WebhookOwners(of=of, until={name: end for name, end in until.items() if name in of.values()})

    def without(self, gateway: str) -> "WebhookOwners":
        """Return a copy in which the gateway's lease has ended, so that others can take its webhooks at once."""
        return WebhookOwners(of=self.of, until={name: end for name, end in self.until.items() if name != gateway})


class WebhookAssigner:
    """Keeps this gateway's leases, and runs a delivery worker for each webhook that it owns."""

    def __init__(
        self, bus: Bus, store: WebhookStore, feed: EventFeed, settings: WebhookConfig, telemetry: Telemetry
    ) -> None:
        self._bus = bus
        self._store = store
        self._feed = feed
        self._context = DeliveryContext(store.allowed_hosts, settings.timeout_seconds, telemetry)
        self._owners = Table(store.bucket, WebhookOwners)
        self._name = settings.instance or uuid4().hex[:12]
        self._log = telemetry.log
        self._tasks = Tasks(telemetry.log)
        self._workers: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}
        self._held: set[str] = set()
        self._deadline = 0.0
        self._wake = asyncio.Event()
        telemetry.gauge("webhooks", "Webhooks that this gateway delivers to.").set_function(lambda: len(self._held))

    async def run(self) -> None:
        """Renew the leases until cancelled, and then release them."""
        await self._bus.listen(WebhookChanged, self._on_change)
        try:
            while True:
                self._wake.clear()
                webhooks = None
                try:
                    webhooks = await self._renew()
                except OUTAGE as error:
                    self._log.warning("cannot renew the webhooks' leases", error=type(error).__name__)
                await wait_for(self._wake, _IDLE_SECONDS if webhooks == [] else _RENEW_SECONDS)
        finally:
            await self._tasks.close()
            if self._held:
                with suppress(*OUTAGE):
                    async with asyncio.timeout(1):
                        await self._owners.change(_KEY, lambda old: (old or WebhookOwners()).without(self._name))

    async def _renew(self) -> list[str]:
        """Renew the leases, start and stop workers to match them, and return the ids of all webhooks."""
        started = time.monotonic()
        webhooks = await self._store.ids()
        if webhooks or self._held:
            owners = await self._owners.change(
                _KEY, lambda old: (old or WebhookOwners()).renewed(self._name, webhooks, time.time())
            )
            self._held = {webhook for webhook, owner in owners.of.items() if owner == self._name}
            self._deadline = started + _LEASE_SECONDS
        for webhook in self._workers.keys() - self._held:
            self._workers[webhook][0].cancel()
        for webhook in self._held - self._workers.keys():
            self._start(webhook)
        return webhooks

    def _on_change(self, change: WebhookChanged) -> None:
        if change.deleted:
            self._held.discard(change.webhook)
        if change.webhook in self._workers:
            self._workers[change.webhook][1].set()
        self._wake.set()

    def _start(self, webhook: str) -> None:
        changed = asyncio.Event()
        task = self._tasks.start(self._deliver(webhook, changed))
        self._workers[webhook] = task, changed
        task.add_done_callback(lambda _: self._workers.pop(webhook))

    async def _deliver(self, webhook: str, changed: asyncio.Event) -> None:
        """Run one webhook's delivery worker. If it fails, the next renewal restarts it from the stored position."""

        def holds_lease() -> bool:
            return webhook in self._held and time.monotonic() < self._deadline

        try:
            stored = await self._store.require(webhook)
            await DeliveryWorker(stored, self._store, self._feed, self._context, holds_lease, changed).run()
        except* (Problem, Fenced, *OUTAGE):
            if webhook in self._held:
                self._log.warning("deliveries were interrupted, and start again", webhook=webhook)
