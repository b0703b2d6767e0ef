"""Runs the jobs in a stream, as a FastStream subscriber on a durable pull consumer that all copies of a service share.

Invariants:
- A job is acknowledged only when it is done or given up. If its worker dies, NATS hands the job to another copy, so
  every handler must be safe to run twice.
- A job that fails comes back after a pause that doubles, and is given up after about a day.
- A copy holds at most one job that it has no slot for, so an idle copy gets the rest.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from faststream import AckPolicy, BaseMiddleware
from faststream.message import StreamMessage
from faststream.nats import JStream, NatsRouter, PullSub
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api, errors
from opentelemetry import trace

from memrepo_contracts.messages import Message
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.bus.job_metrics import JobMetrics
from memrepo_runtime.bus.subscribers import subscriber_options
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage import with_retries
from memrepo_runtime.tasks import Tasks, raise_if_cancelled
from memrepo_runtime.telemetry import trace_in

_POLL_SECONDS = 5
_OUTAGE_PAUSE_SECONDS = 1
_LATER_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 300
# With the pauses between them, these take about a day.
_MAX_DELIVERIES = 300

Job = TypeVar("Job", bound=Message)
_Delivery = StreamMessage[Msg]
_Call = Callable[[_Delivery], Awaitable[Any]]


class RetryLater(Exception):
    """Raised by a handler whose job cannot start yet. The job comes back shortly, and does not count as failed."""


def pause_after_failure(deliveries: int) -> float | None:
    """Return the seconds until a job that has just failed is tried again, or None to give it up."""
    return min(2.0 ** min(deliveries, 10), _LONGEST_PAUSE_SECONDS) if deliveries < _MAX_DELIVERIES else None


class JobWorker(Generic[Job]):
    """Subscribes a handler to a stream of jobs. The handler's parameter must be annotated with the job's type."""

    def __init__(
        self,
        bus: Bus,
        stream: str,
        job: type[Job],
        handler: Callable[[Job], Awaitable[None]],
        slots: asyncio.Semaphore,
        ack_wait: float,
    ) -> None:
        """Each running job takes one of the `slots`. A worker that is silent for `ack_wait` seconds counts as dead."""
        self._js = bus.stores.js
        self._telemetry = bus.telemetry
        self._stream = stream
        self._name = job.__name__
        self._slots = slots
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
        """Start the job in a task of its own, and return once it has a slot. FastStream then fetches the next."""
        admitted = asyncio.Event()
        self._tasks.start(self._attempt(call, delivery, admitted))
        await admitted.wait()

    async def _attempt(self, call: _Call, delivery: _Delivery, admitted: asyncio.Event) -> None:
        message = delivery.raw_message
        heartbeats = asyncio.create_task(_send_heartbeats(message, self._ack_wait / 4))
        pause: float | None = 0  # Until the next attempt. None means that there is to be none.
        try:
            async with self._slots:
                admitted.set()
                link = trace.Link(trace.get_current_span(trace_in(delivery.headers)).get_span_context())
                with self._telemetry.span(f"process {self._name}", trace.SpanKind.CONSUMER, links=[link]):
                    await call(delivery)
            pause = None
            self._metrics.done.inc()
        except RetryLater:
            pause = _LATER_SECONDS
        except Exception as error:
            pause = pause_after_failure(message.metadata.num_delivered)
            self._report(error, is_final=pause is None)
        finally:
            heartbeats.cancel()
            with suppress(*OUTAGE):
                await (message.ack() if pause is None else message.nak(pause))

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
