"""Delivers the events of one webhook, and retries those that fail.

The stored position moves past an event only once the event has been delivered or stored as a failure. A failure leaves
its back-off step only once it has been delivered or stored on the next step. So a worker can stop at any point: the
next one repeats a few deliveries and loses none. Events that were not tried yet just wait in the stream.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

from memrepo_contracts.events import CloudEvent, StoredEvent
from memrepo_contracts.problems import Problem
from memrepo_gateway.events import EventFeed, Position, PositionExpired, within_scope
from memrepo_gateway.webhooks.circuit_breaker import CircuitBreaker
from memrepo_gateway.webhooks.failures import PAUSES, FailedAttempt
from memrepo_gateway.webhooks.sender import DeliveryContext, SendFailure, WebhookSender
from memrepo_gateway.webhooks.store import StoredWebhook, WebhookStore
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import raise_if_cancelled, wait_for

_CONCURRENCY = 8
_SAVE_SECONDS = 1
# How often to poll for a request to resend, in case its notification was lost.
_POLL_SECONDS = 60


class DeliveryWorker:
    """Runs one task for a webhook's new events, and one for each back-off step that has failures."""

    def __init__(
        self,
        webhook: StoredWebhook,
        store: WebhookStore,
        feed: EventFeed,
        context: DeliveryContext,
        holds_lease: Callable[[], bool],
        changed: asyncio.Event,
    ) -> None:
        self._stored = webhook
        self._id = webhook.id
        self._store = store
        self._failures = store.failures
        self._feed = feed
        self._context = context
        self._holds_lease = holds_lease
        self._changed = changed
        self._log = context.telemetry.log.bind(webhook=webhook.id)
        self._sender = WebhookSender(context, webhook.url, store.secrets(webhook.id))
        self._breaker = CircuitBreaker()
        self._group = asyncio.TaskGroup()
        self._next = webhook.position
        self._in_flight: dict[str | None, Position] = {}  # by drive, to keep each drive's first attempts in order
        self._attempt_finished = asyncio.Event()
        self._steps: dict[int, asyncio.Event] = {}
        self._missed_at = webhook.missed_at
        self._storing = asyncio.Lock()
        self._reloaded = asyncio.Event()

    async def run(self) -> None:
        try:
            async with self._group:
                self._group.create_task(self._send_new())
                for step in await self._failures.steps(self._id):
                    self._wake(step)
                await self._save_on_change()
        finally:
            if self._holds_lease():
                with suppress(Problem, *OUTAGE):
                    async with asyncio.timeout(1):
                        await self._save()
            await self._sender.close()

    async def _save_on_change(self) -> None:
        """Store the position when it changes, at most once a second. That also shows requests to resend."""
        while True:
            await wait_for(self._changed, _POLL_SECONDS)
            self._changed.clear()
            await self._save()
            await asyncio.sleep(_SAVE_SECONDS)

    async def _save(self) -> None:
        position = min([self._next, *self._in_flight.values()])
        await self._update(position=position, paused=self._breaker.paused, missed_at=self._missed_at)

    async def _update(self, **fields: object) -> None:
        """Store the fields, and act on what has been stored by others."""
        async with self._storing:
            resend, self._stored = self._stored.resend, await self._store.update(self._id, **fields)
        self._reloaded.set()
        if self._stored.resend > resend:
            self._breaker.reset()
            for wake in self._steps.values():
                wake.set()

    async def _heed(self, failure: SendFailure) -> None:
        """Store that the receiver wants nothing more, or nothing for a while, so that it outlasts this worker."""
        now = datetime.now(UTC)
        if failure.status == HTTPStatus.GONE:
            await self._update(disabled_at=now)
        elif failure.wait:
            until = now + timedelta(seconds=failure.wait)
            await self._update(throttled_until=max(until, self._stored.throttled_until or until))

    async def _wait_for_receiver(self) -> None:
        """Wait while the webhook is disabled or throttled."""
        while True:
            async with self._storing:
                disabled, until = self._stored.disabled_at, self._stored.throttled_until
                self._reloaded.clear()
            seconds = until.timestamp() - time.time() if until else 0
            if not disabled and seconds <= 0:
                return
            await wait_for(self._reloaded, None if disabled else seconds)

    async def _send_new(self) -> None:
        types = self._stored.types
        while True:
            try:
                found, end = await self._feed.read(self._next)
            except PositionExpired as expired:
                self._log.warning("events expired before a webhook could be sent them")
                self._context.lost.labels("expired").inc()
                found, end, self._missed_at = [], expired.oldest, datetime.now(UTC)
            # Look up the whole batch's names in one request, so that each event then finds them cached.
            wanted = [(event, after) for event, after in found if not types or event.type in types]
            wanted = await within_scope(wanted, self._stored.scope, self._feed)
            await self._feed.names.build([event for event, _ in wanted])
            for event, after in wanted:
                while len(self._in_flight) >= _CONCURRENCY or event.drive in self._in_flight:
                    self._attempt_finished.clear()
                    await wait_for(self._attempt_finished, None)
                await self._breaker.wait_until_allowed(is_retry=False)
                raise_if_cancelled()
                self._in_flight[event.drive], self._next = self._next, after
                self._group.create_task(self._send_first(event))
            if end != self._next:
                self._next = end
                self._changed.set()

    async def _send_first(self, event: StoredEvent) -> None:
        if not await self._attempt(event, attempts=1, step=0):
            self._breaker.failed()
        del self._in_flight[event.drive]
        self._attempt_finished.set()
        self._changed.set()

    def _wake(self, step: int) -> None:
        """Wake the task that retries this step's failures, starting it if needed."""
        raise_if_cancelled()
        if step not in self._steps:
            self._steps[step] = asyncio.Event()
            self._group.create_task(self._retry_step(step))
        self._steps[step].set()

    async def _retry_step(self, step: int) -> None:
        while True:
            self._steps[step].clear()
            due, seconds = await self._due(step)
            if not due:
                await wait_for(self._steps[step], seconds)
                continue
            # The first retry always goes out, even while the circuit breaker is paused.
            if step:
                await self._breaker.wait_until_allowed(is_retry=True)
                due = due[:1] if self._breaker.paused else due
            async with asyncio.TaskGroup() as group:
                for sequence, failure in due:
                    next_step = 0 if sequence <= self._stored.resend else step + 1
                    group.create_task(self._attempt(failure.happening, failure.attempts + 1, next_step))
            await self._failures.drop(self._id, step, through=due[-1][0])

    async def _due(self, step: int) -> tuple[list[tuple[int, FailedAttempt]], float | None]:
        """Return the first few failures of a step that are due, and the seconds until the next one is, if known."""
        due: list[tuple[int, FailedAttempt]] = []
        async with aclosing(self._failures.of(self._id, step)) as failures:
            async for sequence, failure in failures:
                if sequence > self._stored.resend and (failure.due is None or failure.due > time.time()):
                    return due, failure.due and failure.due - time.time()
                due.append((sequence, failure))
                if len(due) == _CONCURRENCY:
                    break
        return due, None

    async def _attempt(self, event: StoredEvent, attempts: int, step: int) -> bool:
        """Try one delivery, and return True if nothing more is needed. A failure is stored on back-off step `step`."""
        await self._wait_for_receiver()
        # The event's organization may have left the webhook's enterprise while the event waited.
        if not await within_scope([(event, self._next)], self._stored.scope, self._feed):
            return True
        error = await self._sender.send(await self._cloud_event(event))
        if error is None:
            if self._breaker.paused:
                self._changed.set()
            self._breaker.reset()
            return True
        await self._heed(error)
        step = len(PAUSES) if error.status == HTTPStatus.GONE else step
        failure = FailedAttempt(
            happening=event, attempts=attempts, step=step, at=round(time.time(), 3), **error._asdict()
        )
        await self._failures.add(self._id, failure)
        self._wake(step)
        if failure.due is None:
            self._context.lost.labels("given_up").inc()
        log = self._log.info if failure.due else self._log.warning
        log("delivery failed" if failure.due else "delivery given up", id=event.id, **error._asdict())
        return False

    async def _cloud_event(self, event: StoredEvent) -> CloudEvent:
        """Return the event as it is sent. Raise `TimeoutError` if this gateway has lost the webhook's lease."""
        (cloud_event,) = await self._feed.names.build([event])
        raise_if_cancelled()
        if not self._holds_lease():
            # Another gateway may have taken over, or the webhook may have been deleted without our hearing of it.
            raise TimeoutError
        return cloud_event
