"""Stores the webhooks and the position that each has reached in the event stream.

A webhook's signing secret is not stored. It is derived from the token secret and the webhook's id.
"""

import asyncio
import hmac
import re
import time
from base64 import b64encode
from datetime import UTC, datetime
from secrets import token_hex
from typing import Any, Literal

from nats.js.kv import KeyValue
from pydantic import BaseModel

from memrepo_contracts.events import EventType, Webhook, WebhookChanged, Webhooks, WebhookWithSecret
from memrepo_contracts.messages import PLATFORM
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_gateway.auth import EVERYTHING, KeyScope
from memrepo_gateway.events import EventFeed, Position
from memrepo_gateway.webhooks.allowed_hosts import AllowedHosts
from memrepo_gateway.webhooks.config import WebhookConfig
from memrepo_gateway.webhooks.failures import FailureStore
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import Stream, Table

BUCKET = "memrepo-webhooks"

_CONCURRENCY = 128
_ID = re.compile(r"wh_[0-9a-f]{24}")


class StoredWebhook(BaseModel, frozen=True):
    format: Literal[1] = 1
    id: str
    url: str
    types: list[EventType] | None
    scope: KeyScope = EVERYTHING  # the creating key's scope, so that a rotated key still sees it
    created_at: datetime
    position: Position  # every event before it has been delivered, or is among the failures
    resend: int = 0  # the failures up to this sequence are due at once
    paused: bool = False
    missed_at: datetime | None = None
    disabled_at: datetime | None = None
    throttled_until: datetime | None = None

    @property
    def public(self) -> Webhook:
        return Webhook.model_validate(self, from_attributes=True)

    def belongs_to(self, scope: KeyScope) -> bool:
        return scope in (EVERYTHING, self.scope)


class WebhookStore:
    def __init__(
        self, bus: Bus, bucket: KeyValue, failures: FailureStore, feed: EventFeed, settings: WebhookConfig
    ) -> None:
        self._bus = bus
        self.bucket = bucket
        self._table = Table(bucket, StoredWebhook)
        self._keys = Stream(bus.stores.js, f"KV_{BUCKET}")
        self.failures = failures
        self._feed = feed
        self._settings = settings
        self.allowed_hosts = AllowedHosts(settings.allowed_hosts)

    @classmethod
    async def open(cls, bus: Bus, feed: EventFeed, settings: WebhookConfig) -> "WebhookStore":
        failures = await FailureStore.open(bus.stores, settings.event_seconds)
        return cls(bus, await bus.stores.bucket(BUCKET), failures, feed, settings)

    def secrets(self, webhook: str) -> list[str]:
        """Return the webhook's signing secret for each token secret, the current one first.

        Deliveries are signed with all of them, since the receiver may have been given any.
        """
        data = b"memrepo webhooks\0" + webhook.encode()
        macs = (hmac.digest(key.encode(), data, "sha256") for key in self._settings.token_secrets)
        return [f"whsec_{b64encode(mac).decode()}" for mac in macs]

    async def create(self, url: str, types: list[EventType] | None, scope: KeyScope) -> WebhookWithSecret:
        self.allowed_hosts.check(url)
        if len(await self.ids()) >= (limit := self._settings.max_webhooks):
            raise Problem("too_large", f"There are {limit:,} webhooks. Delete one, or raise MEMREPO_MAX_WEBHOOKS.")
        # Give a limited key only a share, so that one tenant cannot use up everyone's quota.
        if scope != EVERYTHING and len((await self.page(limit, None, scope)).webhooks) >= (share := -(-limit // 50)):
            raise Problem("too_large", f"This key's limit has {share:,} webhooks, its whole share. Delete one.")
        webhook = StoredWebhook(
            # The id starts with the time, so that sorting by id gives the order of creation.
            id=f"wh_{int(time.time() * 1000):012x}{token_hex(6)}",
            url=url,
            types=list(dict.fromkeys(types)) if types else None,
            scope=scope,
            created_at=datetime.now(UTC),
            position=await self._feed.now(),
        )
        await self._table.change(_key(webhook.id), lambda _: webhook)
        await self._announce_change(webhook.id)
        return WebhookWithSecret(**dict(webhook.public), secret=self.secrets(webhook.id)[0])

    async def ids(self) -> list[str]:
        return [subject.rpartition(".")[2] for subject in await self._keys.subjects(f"$KV.{BUCKET}.hook.*")]

    async def require(self, webhook: str, scope: KeyScope = EVERYTHING) -> StoredWebhook:
        """Return the webhook. Raise `not_found` if it does not exist, or the scope may not see it."""
        if (found := await self._table.get(_key(webhook))) and found.belongs_to(scope):
            return found
        raise _no_such_webhook()

    async def page(self, limit: int, cursor: str | None, scope: KeyScope) -> Webhooks:
        if cursor and not _ID.fullmatch(cursor):
            raise bad_cursor()
        rest = [webhook for webhook in await self.ids() if webhook > (cursor or "")]
        visible: list[Webhook] = []
        while rest and len(visible) <= limit:
            found = await asyncio.gather(*(self._table.get(_key(webhook)) for webhook in rest[:_CONCURRENCY]))
            visible += [webhook.public for webhook in found if webhook and webhook.belongs_to(scope)]
            del rest[:_CONCURRENCY]
        return Webhooks(webhooks=visible[:limit], next=visible[limit - 1].id if visible[limit:] else None)

    async def update(self, webhook: str, **fields: Any) -> StoredWebhook:
        def change(old: StoredWebhook | None) -> StoredWebhook:
            if old is None:
                raise _no_such_webhook()
            return old.model_copy(update=fields)

        return await self._table.change(_key(webhook), change)

    async def resend(self, webhook: str) -> Webhook:
        """Make all of the webhook's failures so far due at once, even if it was disabled or throttled."""
        stored = await self.update(webhook, resend=await self.failures.newest(), disabled_at=None, throttled_until=None)
        await self._announce_change(webhook)
        return stored.public

    async def delete(self, webhook: str) -> None:
        await self.require(webhook)
        # The bucket's own delete would leave a marker, which `ids` could not tell from a webhook.
        await self._keys.purge(f"$KV.{BUCKET}.{_key(webhook)}")
        await self._announce_change(webhook, deleted=True)
        await self.failures.drop_all(webhook)

    async def _announce_change(self, webhook: str, *, deleted: bool = False) -> None:
        await self._bus.announce(WebhookChanged(actor=PLATFORM, webhook=webhook, deleted=deleted))


def _key(webhook: str) -> str:
    if not _ID.fullmatch(webhook):
        raise _no_such_webhook()
    return f"hook.{webhook}"


def _no_such_webhook() -> Problem:
    return Problem("not_found", "There is no such webhook. GET /v1/webhooks lists them.")
