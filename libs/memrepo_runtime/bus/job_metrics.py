"""The metrics of a stream of jobs. Every instance of a service reports the backlog that they all share."""

import asyncio
import time
from contextlib import suppress
from functools import cache

from nats.js import JetStreamContext
from prometheus_client import Counter, Gauge

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import Telemetry

_POLL_SECONDS = 10


class JobMetrics:
    def __init__(self, js: JetStreamContext, stream: str, kind: str, telemetry: Telemetry) -> None:
        self._js = js
        self._stream = stream
        self._consumer = telemetry.service
        attempts, pending, oldest = _metrics(telemetry)
        self.done, self.failed, self.given_up = (attempts.labels(kind, end) for end in ("done", "failed", "given_up"))
        self._pending, self._oldest = pending.labels(kind), oldest.labels(kind)

    async def run(self) -> None:
        """Measure the backlog at intervals, until cancelled."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(*OUTAGE):
                await self._measure()
            raise_if_cancelled()

    async def _measure(self) -> None:
        info = await self._js.consumer_info(self._stream, self._consumer)
        pending, age = (info.num_pending or 0) + (info.num_ack_pending or 0), 0.0
        if pending:
            finished = info.ack_floor.stream_seq if info.ack_floor else 0
            first = await self._js.get_msg(self._stream, finished + 1, ">", next=True)
            age = time.time() - first.time.timestamp() if first.time else 0
        self._pending.set(pending)
        self._oldest.set(age)


@cache
def _metrics(telemetry: Telemetry) -> tuple[Counter, Gauge, Gauge]:
    return (
        telemetry.counter("jobs", "Attempts at a job, by how they ended.", "kind", "outcome"),
        telemetry.gauge("pending_jobs", "Jobs that wait or run, in all instances.", "kind"),
        telemetry.gauge("oldest_job_seconds", "The age of the oldest of them.", "kind"),
    )
