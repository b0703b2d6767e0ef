"""Runs the jobs in a stream, as a FastStream subscriber on a durable pull consumer that a service's instances share.

Invariants:
- A job is acknowledged only when it is done or given up. If its worker dies, NATS hands the job to another instance, so
  every handler must be safe to run twice.
- A job that fails comes back after a pause that doubles, and is given up once it has failed in one instance for a day.
- Slots are shared out by organization. A stream is in order of arrival, so an instance reads ahead to find other
  organizations' jobs. It holds a few of each, for a short while, and puts the rest back for any instance to take later.
- Putting a job back is no failure, so no job is ever given up for having waited.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from functools import partial
from typing import Any, Generic, TypeVar

from faststream import AckPolicy, BaseMiddleware
from faststream.message import StreamMessage
from faststream.nats import JStream, NatsRouter, PullSub
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api, errors
from opentelemetry import trace
from pydantic import ValidationError

from memrepo_contracts.messages import Message
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.job_metrics import JobMetrics
from memrepo_runtime.bus.subscribers import subscriber_options
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.fairness import FairQueue, current_tenant, work_for
from memrepo_runtime.storage import with_retries
from memrepo_runtime.tasks import Tasks, raise_if_cancelled
from memrepo_runtime.telemetry import trace_in

_POLL_SECONDS = 5
_OUTAGE_PAUSE_SECONDS = 1
_LATER_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 300
# With the pauses between them, these take about a day.
_MAX_FAILURES = 300
_MAX_REMEMBERED = 10_000
# An instance holds this many jobs that have no slot yet: of one organization, in all, and for at most this long.
_HELD_PER_ORG, _HELD, _HELD_SECONDS = 4, 128, 30
# The jobs of one organization that were put back return this far apart, so a long backlog costs little while it waits.
_RETURN_SECONDS = 0.05

Job = TypeVar("Job", bound=Message)
_Delivery = StreamMessage[Msg]
_Call = Callable[[_Delivery], Awaitable[Any]]


class RetryLater(Exception):
    """Raised by a handler whose job cannot start yet. The job comes back shortly, and does not count as failed."""


class _NoSlot(Exception):
    """Raised for a job that this instance will not hold while it waits for a slot."""


def pause_after_failure(failures: int) -> float | None:
    """Return the seconds until a job that has just failed is tried again, or None to give it up."""
    return min(2.0 ** min(failures, 10), _LONGEST_PAUSE_SECONDS) if failures < _MAX_FAILURES else None


class JobWorker(Generic[Job]):
    """Subscribes a handler to a stream of jobs. The handler's parameter must be annotated with the job's type."""

    def __init__(
        self,
        bus: Bus,
        stream: str,
        job: type[Job],
        handler: Callable[[Job], Awaitable[None]],
        slots: FairQueue,
        ack_wait: float,
    ) -> None:
        """Each running job takes one of the `slots`. A worker that is silent for `ack_wait` seconds counts as dead."""
        self._js = bus.stores.js
        self._telemetry = bus.telemetry
        self._stream = stream
        self._name = job.__name__
        self._job = job
        self._slots = slots
        self._held = Counter[str]()
        self._room = asyncio.Semaphore(_HELD)
        self._last_returns: dict[str, float] = {}
        # By the job's sequence. NATS counts only deliveries, which include those of a job that was put back.
        self._failures = Counter[int]()
        self._ack_wait = ack_wait
        self._metrics = JobMetrics(self._js, stream, self._name, bus.telemetry)
        self._tasks = Tasks(bus.telemetry.log)
        router = NatsRouter(middlewares=[partial(_JobMiddleware, admit=self._admit)])
        self._subscriber = router.subscriber(
            **subscriber_options(job),
            stream=JStream(stream, declare=False),
            durable=bus.telemetry.service,
            pull_sub=PullSub(batch_size=1, timeout=_POLL_SECONDS),
            # FastStream's own policies drop a job that fails, or bring it back at once.
            ack_policy=AckPolicy.MANUAL,
        )
        self._subscriber(handler)
        bus.broker.include_router(router)

    async def run(self) -> None:
        """Work until cancelled. The jobs that are running then are interrupted and handed back."""
        try:
            await with_retries(self._subscribe, float("inf"), pause=_OUTAGE_PAUSE_SECONDS)
            await self._metrics.run()
        finally:
            await self._subscriber.stop()
            await self._tasks.close()

    async def _subscribe(self) -> None:
        raise_if_cancelled()
        name = self._telemetry.service
        try:
            await self._js.consumer_info(self._stream, name)
        except errors.NotFoundError:
            # Made here and not by FastStream, which would add a subject filter that existing consumers do not have.
            config = api.ConsumerConfig(
                name, name, ack_wait=self._ack_wait, max_ack_pending=-1, ack_policy=api.AckPolicy.EXPLICIT
            )
            await self._js.add_consumer(self._stream, config)
        await self._subscriber.start()
        self._subscriber.subscription = _PausingSubscription(self._subscriber.subscription)

    async def _admit(self, call: _Call, delivery: _Delivery) -> None:
        """Start the job in a task of its own, and return once there is room for FastStream to fetch the next."""
        self._tasks.start(self._attempt(call, delivery))
        await self._room.acquire()

    async def _attempt(self, call: _Call, delivery: _Delivery) -> None:
        message = delivery.raw_message
        # A job that cannot be read fails in its handler's decoder.
        with suppress(ValidationError):
            work_for(self._job.model_validate_json(delivery.body), is_bulk=True)
        heartbeats = asyncio.create_task(_send_heartbeats(message, self._ack_wait / 4))
        pause: float | None = 0  # Until the next attempt. None means that there is to be none.
        try:
            async with AsyncExitStack() as running:
                await self._take_slot(running)
                link = trace.Link(trace.get_current_span(trace_in(delivery.headers)).get_span_context())
                with self._telemetry.span(f"process {self._name}", trace.SpanKind.CONSUMER, links=[link]):
                    await call(delivery)
            pause = None
            self._metrics.done.inc()
        except _NoSlot:
            pause = self._pause_until_return()
        except RetryLater:
            pause = _LATER_SECONDS
        except Exception as error:
            pause = pause_after_failure(self._count_failure(message.metadata.sequence.stream))
            self._report(error, is_final=pause is None)
        finally:
            heartbeats.cancel()
            with suppress(*OUTAGE):
                await (message.ack() if pause is None else message.nak(pause))

    async def _take_slot(self, running: AsyncExitStack) -> None:
        """Wait for a slot, which is held until `running` is closed, or raise `_NoSlot`."""
        org = current_tenant().org
        self._held[org] += 1
        try:
            if self._held[org] > _HELD_PER_ORG:
                raise _NoSlot
            async with asyncio.timeout(_HELD_SECONDS):
                await running.enter_async_context(self._slots.turn())
        except TimeoutError as error:
            raise _NoSlot from error
        finally:
            self._held -= Counter([org])
            self._room.release()

    def _pause_until_return(self) -> float:
        """Return the seconds for which to put back a job of the current organization."""
        now, org = time.monotonic(), current_tenant().org
        self._last_returns = {other: at for other, at in self._last_returns.items() if at > now}
        self._last_returns[org] = max(self._last_returns.get(org, now) + _RETURN_SECONDS, now + _LATER_SECONDS)
        return self._last_returns[org] - now

    def _count_failure(self, sequence: int) -> int:
        """Return how often the job has now failed in this instance."""
        self._failures[sequence] += 1
        if len(self._failures) > _MAX_REMEMBERED:
            del self._failures[next(iter(self._failures))]
        return self._failures[sequence]

    def _report(self, error: Exception, *, is_final: bool) -> None:
        (self._metrics.given_up if is_final else self._metrics.failed).inc()
        is_expected = isinstance(error, (Problem, *OUTAGE))
        if not is_expected:
            self._telemetry.internal_errors.inc()
        log = self._telemetry.log.warning if is_expected and not is_final else self._telemetry.log.error
        log("job given up" if is_final else "job failed", job=self._name, exc_info=error)


class _JobMiddleware(BaseMiddleware):
    """Lets the worker decide when a job runs.

    FastStream's own `max_workers` sends no heartbeat for a job that waits, and cannot be shared by two subscribers.
    """

    def __init__(self, message: Any, *, context: Any, admit: Callable[[_Call, _Delivery], Awaitable[None]]) -> None:
        super().__init__(message, context=context)
        self._admit = admit

    async def consume_scope(self, call_next: _Call, msg: _Delivery) -> None:
        await self._admit(call_next, msg)


class _PausingSubscription:
    """Pauses after a fetch that fails. FastStream fetches again at once, and would spin on a closed connection."""

    def __init__(self, subscription: JetStreamContext.PullSubscription) -> None:
        self._subscription = subscription

    async def fetch(self, batch: int, timeout: float) -> list[Msg]:
        try:
            return await self._subscription.fetch(batch, timeout)
        except TimeoutError:
            return []
        except OUTAGE:
            await asyncio.sleep(_OUTAGE_PAUSE_SECONDS)
            return []

    async def unsubscribe(self) -> None:
        with suppress(*OUTAGE):
            await self._subscription.unsubscribe()


async def _send_heartbeats(message: Msg, seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        with suppress(*OUTAGE):
            await message.in_progress()
