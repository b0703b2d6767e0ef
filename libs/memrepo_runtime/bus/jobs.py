"""Works through a stream with the other copies of a service. A job whose worker dies is given to another."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from opentelemetry import trace

from memrepo_contracts.messages import Message
from memrepo_contracts.problems import Problem
from memrepo_runtime.bus.job_metrics import JobMetrics
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry.telemetry import Telemetry, trace_in

_POLL_SECONDS = 5
_LATER_SECONDS = 0.5
_LONGEST_PAUSE = 300
# With the pauses between them, about a day.
_MAX_DELIVERIES = 300

Job = TypeVar("Job", bound=Message)


class RetryLater(Exception):
    """The job's turn has not come."""


class Jobs(Generic[Job]):
    def __init__(
        self,
        js: JetStreamContext,
        stream: str,
        job: type[Job],
        handler: Callable[[Job], Awaitable[None]],
        telemetry: Telemetry,
    ) -> None:
        self._js = js
        self._stream = stream
        self._job = job
        self._handler = handler
        self._telemetry = telemetry
        self._backlog = JobMetrics(js, stream, job.__name__, telemetry)

    async def work(self, room: asyncio.Semaphore, patience: float) -> None:
        """Runs until it is cancelled. A worker that is silent for `patience` seconds counts as dead."""
        config = api.ConsumerConfig(ack_wait=patience, max_ack_pending=-1, ack_policy=api.AckPolicy.EXPLICIT)
        tasks = Tasks(self._telemetry.log)
        tasks.start(self._backlog.keep())
        pull: JetStreamContext.PullSubscription | None = None
        try:
            while True:
                try:
                    pull = pull or await self._js.pull_subscribe("", self._telemetry.service, self._stream, config)
                    messages = await pull.fetch(1, _POLL_SECONDS)
                except TimeoutError:
                    continue
                except OUTAGE:
                    await asyncio.sleep(1)
                    continue
                for message in messages:
                    # The next is fetched only once this one has room, so that an idle copy gets it instead.
                    admitted = asyncio.Event()
                    tasks.start(self._do(message, room, admitted, patience))
                    await admitted.wait()
        finally:
            if pull:
                with suppress(*OUTAGE):
                    await pull.unsubscribe()
            await tasks.close()

    async def _do(self, message: Msg, room: asyncio.Semaphore, admitted: asyncio.Event, patience: float) -> None:
        beating = asyncio.create_task(_beat(message, patience / 4))
        deliveries = message.metadata.num_delivered
        pause: float | None = 0  # before it is tried again; None once it is done
        try:
            async with room:
                admitted.set()
                link = trace.Link(trace.get_current_span(trace_in(message.headers or {})).get_span_context())
                with self._telemetry.span(f"process {self._job.__name__}", trace.SpanKind.CONSUMER, links=[link]):
                    await self._handler(self._job.model_validate_json(message.data))
            pause = None
            self._backlog.done.inc()
        except RetryLater:
            pause = _LATER_SECONDS
        except Exception as error:
            pause = min(2.0 ** min(deliveries, 10), _LONGEST_PAUSE) if deliveries < _MAX_DELIVERIES else None
            (self._backlog.failed if pause else self._backlog.given_up).inc()
            is_expected = isinstance(error, (Problem, *OUTAGE))
            if not is_expected:
                self._telemetry.internal_errors.inc()
            log = self._telemetry.log
            say = log.warning if pause and is_expected else log.error
            say("job failed" if pause else "job given up", job=self._job.__name__, exc_info=error)
        finally:
            beating.cancel()
            with suppress(*OUTAGE):
                await (message.ack() if pause is None else message.nak(pause))


async def _beat(message: Msg, seconds: float) -> None:
    while True:
        await asyncio.sleep(seconds)
        with suppress(*OUTAGE):
            await message.in_progress()
