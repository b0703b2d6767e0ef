"""Delivers to one webhook.

The stored position passes an event only once it has been delivered or is among the failures, and a failure leaves its
step only once it has been delivered or is on the next. So a courier may be stopped at any point: the next one repeats
a few deliveries, and loses none. What has not been tried waits in the stream of events, and costs nothing here.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from datetime import UTC, datetime

from memrepo_contracts.events import CloudEvent, StoredEvent
from memrepo_contracts.problems import Problem
from memrepo_gateway.events.feed import Expired, Feed, Position
from memrepo_gateway.events.stream import narrowed
from memrepo_gateway.webhooks.circuit_breaker import Breaker
from memrepo_gateway.webhooks.failures import FailedAttempt
from memrepo_gateway.webhooks.sender import Post, Receiver
from memrepo_gateway.webhooks.store import Registry, StoredWebhook
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import raise_if_cancelled, wait_for

_AT_ONCE = 8
_SAVE_SECONDS = 1
# Between two looks for a request to resend whose hint was lost.
_LOOK_SECONDS = 60


class Courier:
    def __init__(
        self,
        webhook: StoredWebhook,
        registry: Registry,
        feed: Feed,
        post: Post,
        holds: Callable[[], bool],
        changed: asyncio.Event,
    ) -> None:
        self._stored = webhook
        self._id = webhook.id
        self._registry = registry
        self._failures = registry.failures
        self._feed = feed
        self._post = post
        self._holds = holds
        self._changed = changed
        self._log = post.telemetry.log.bind(webhook=webhook.id)
        self._receiver = Receiver(post, webhook.url, registry.secrets(webhook.id))
        self._breaker = Breaker()
        self._group = asyncio.TaskGroup()
        self._next = webhook.position
        self._flying: dict[str | None, Position] = {}  # by drive, so that its events are first tried in order
        self._landed = asyncio.Event()
        self._steps: dict[int, asyncio.Event] = {}
        self._missed_at = webhook.missed_at

    async def run(self) -> None:
        try:
            async with self._group:
                self._group.create_task(self._send_new())
                for step in await self._failures.steps(self._id):
                    self._wake(step)
                await self._keep_saving()
        finally:
            if self._holds():
                with suppress(Problem, *OUTAGE):
                    async with asyncio.timeout(1):
                        await self._save()
            await self._receiver.close()

    async def _keep_saving(self) -> None:
        while True:
            await wait_for(self._changed, _LOOK_SECONDS)
            self._changed.clear()
            resend = self._stored.resend
            await self._save()
            if self._stored.resend > resend:
                self._breaker.reset()
                for wake in self._steps.values():
                    wake.set()
            await asyncio.sleep(_SAVE_SECONDS)

    async def _save(self) -> None:
        position = min([self._next, *self._flying.values()])
        self._stored = await self._registry.update(
            self._id, position=position, paused=self._breaker.paused, missed_at=self._missed_at
        )

    async def _send_new(self) -> None:
        types = self._stored.types
        while True:
            try:
                found, end = await self._feed.read(self._next)
            except Expired as expired:
                self._log.warning("events expired before a webhook could be sent them")
                self._post.lost.labels("expired").inc()
                found, end, self._missed_at = [], expired.oldest, datetime.now(UTC)
            # The names of a batch are looked up together, and are then at hand for each event.
            wanted = [(happening, after) for happening, after in found if not types or happening.type in types]
            wanted = await narrowed(wanted, self._stored.scope, self._feed)
            await self._feed.names.events([happening for happening, _ in wanted])
            for happening, after in wanted:
                while len(self._flying) >= _AT_ONCE or happening.drive in self._flying:
                    self._landed.clear()
                    await wait_for(self._landed, None)
                await self._breaker.turn(is_retry=False)
                raise_if_cancelled()
                self._flying[happening.drive], self._next = self._next, after
                self._group.create_task(self._send_first(happening))
            if end != self._next:
                self._next = end
                self._changed.set()

    async def _send_first(self, happening: StoredEvent) -> None:
        if not await self._attempt(happening, attempts=1, step=0):
            self._breaker.failed()
        del self._flying[happening.drive]
        self._landed.set()
        self._changed.set()

    def _wake(self, step: int) -> None:
        raise_if_cancelled()
        if step not in self._steps:
            self._steps[step] = asyncio.Event()
            self._group.create_task(self._send_again(step))
        self._steps[step].set()

    async def _send_again(self, step: int) -> None:
        while True:
            self._steps[step].clear()
            due, seconds = await self._due(step)
            if not due:
                await wait_for(self._steps[step], seconds)
                continue
            # The first retry is promised, whatever the state of the receiver.
            if step:
                await self._breaker.turn(is_retry=True)
                due = due[:1] if self._breaker.paused else due
            async with asyncio.TaskGroup() as group:
                for sequence, failure in due:
                    then = 0 if sequence <= self._stored.resend else step + 1
                    group.create_task(self._attempt(failure.happening, failure.attempts + 1, then))
            await self._failures.drop(self._id, step, through=due[-1][0])

    async def _due(self, step: int) -> tuple[list[tuple[int, FailedAttempt]], float | None]:
        """The first failures of a step that are due, and how long it is until another will be."""
        due: list[tuple[int, FailedAttempt]] = []
        async with aclosing(self._failures.of(self._id, step)) as failures:
            async for sequence, failure in failures:
                if sequence > self._stored.resend and (failure.due is None or failure.due > time.time()):
                    return due, failure.due and failure.due - time.time()
                due.append((sequence, failure))
                if len(due) == _AT_ONCE:
                    break
        return due, None

    async def _attempt(self, happening: StoredEvent, attempts: int, step: int) -> bool:
        """If it fails, it goes on to `step`."""
        # Its organization may have left the webhook's enterprise while it waited.
        if not await narrowed([(happening, self._next)], self._stored.scope, self._feed):
            return True
        refusal = await self._receiver.send(await self._event(happening))
        if refusal is None:
            if self._breaker.paused:
                self._changed.set()
            self._breaker.reset()
            return True
        failure = FailedAttempt(
            happening=happening, attempts=attempts, step=step, at=round(time.time(), 3), **refusal._asdict()
        )
        await self._failures.add(self._id, failure)
        self._wake(step)
        if failure.due is None:
            self._post.lost.labels("given_up").inc()
        say = self._log.info if failure.due else self._log.warning
        say("delivery failed" if failure.due else "delivery given up", id=happening.id, **refusal._asdict())
        return False

    async def _event(self, happening: StoredEvent) -> CloudEvent:
        (event,) = await self._feed.names.events([happening])
        raise_if_cancelled()
        if not self._holds():
            # Another gateway may have taken the webhook, or it may have been deleted unheard.
            raise TimeoutError
        return event
