"""The one task that touches a drive.

It takes what has queued up, gives each save its own commit, and appends them as one record. No
answer leaves, and no reader sees a commit, before that append is acknowledged. If an append fails in any way, the
drive in memory is dropped; the saves are tried again on what the log really holds, where their receipts may be.
"""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import Any

from opentelemetry import context, trace
from opentelemetry.context import Context

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import DriveRequest, Learning
from memrepo_contracts.problems import Problem, drive_is_busy
from memrepo_drive import epochs, fronts, snapshots
from memrepo_drive.drive import Drive
from memrepo_drive.learning import Learner, is_quick
from memrepo_drive.log import Log
from memrepo_drive.objects import CacheLost
from memrepo_drive.permits import Permits
from memrepo_drive.records import Front, Snapshot
from memrepo_drive.relay import Relay
from memrepo_drive.settings import Settings
from memrepo_notes.errors import Refused
from memrepo_runtime.answering import AskAgain
from memrepo_runtime.service import Clock
from memrepo_runtime.stores import OUTAGE
from memrepo_runtime.tasks import Tasks
from memrepo_runtime.telemetry import Telemetry

_GROUP = 64
# With the life of a yes from the policy service, this stays under a second.
_GROUP_SECONDS = 0.2
_WAY_SECONDS = 0.002
_ATTEMPTS = 3
_SNAPSHOT_RETRY_SECONDS = 5
# A drive that comes to rest gets a snapshot sooner, since its next load reads the records after that one by one.
_REST_SECONDS = 20
_RECORDS_AT_REST = 16


class Shared:
    """What all writers of a process use."""

    def __init__(
        self,
        settings: Settings,
        log: Log,
        relay: Relay,
        cache: Path,
        permits: Permits,
        clock: Clock,
        telemetry: Telemetry,
    ) -> None:
        self.settings = settings
        self.log = log
        self.relay = relay
        self.cache = cache
        self.permits = permits
        self.clock = clock
        self.telemetry = telemetry
        self.at_work = 0  # writers
        self.learner = Learner(settings)
        self.tasks = Tasks(telemetry.log)
        self.loads = asyncio.Semaphore(settings.max_cold_loads)
        self.snapshots = asyncio.Semaphore(2)
        self.append_seconds = telemetry.seconds("append", "Appends to the log, each of a group of saves.")
        self.load_seconds = telemetry.seconds("load", "Loads of a drive from its snapshot and log.")
        self.queue_seconds = telemetry.seconds("queue_wait", "Waits of saves for their drive's writer.")
        self.load_failures = telemetry.counter("load_failures", "Loads of a drive that failed.")
        self.snapshot_failures = telemetry.counter("snapshot_failures", "Snapshots that could not be stored.")
        self.saves = telemetry.counter("saves", "Saves and reverts that were acknowledged.")

    async def give_way(self) -> None:
        """Between the jobs of a group, so that a busy drive's neighbour waits for one of them and not for all."""
        await asyncio.sleep(_WAY_SECONDS if self.at_work > 1 else 0)


@dataclass
class Job:
    request: DriveRequest[Any]
    read: Callable[[Drive], Any] | None  # None for a save or an erasure
    quick: Callable[[Drive], bool] = lambda _: False
    trace: Context = field(default_factory=context.get_current)
    answer: asyncio.Future[Any] = field(default_factory=lambda: asyncio.get_running_loop().create_future())
    attempts: int = 0
    queued: float = field(default_factory=time.monotonic)

    @property
    def replaces(self) -> bool:
        return isinstance(self.request, epochs.Replacement)

    def finish(self, result: object) -> None:
        if self.answer.done():
            return
        if isinstance(result, Exception):
            self.answer.set_exception(result)
        else:
            self.answer.set_result(result)


def _in_turn(jobs: list[Job]) -> list[Job]:
    """No read may follow a save, whose commit is not in the log yet. The oldest job is never passed over."""
    jobs = list(takewhile(lambda job: not job.replaces, jobs))
    saves = [job for job in jobs if not job.read]
    return [job for job in jobs if job.read] + saves if jobs and jobs[0].read else saves


class Writer:
    def __init__(self, drive_id: str, shared: Shared, on_idle: Callable[["Writer"], None]) -> None:
        self.id = drive_id
        self.drive: Drive | None = None
        self._shared = shared
        self._on_idle = on_idle
        self._log = shared.telemetry.log.bind(drive=drive_id)
        self._queue: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        self._snapshotting: asyncio.Task[None] | None = None
        self._uploaded: snapshots.Attempt | None = None
        self._next_snapshot = 0.0
        self._rest: asyncio.TimerHandle | None = None

    @property
    def idle(self) -> bool:
        return self._task is None and self._snapshotting is None

    def submit(self, job: Job) -> asyncio.Future[Any]:
        if len(self._queue) >= self._shared.settings.max_queued_requests:
            raise drive_is_busy()
        self._queue.append(job)
        self._wake()
        return job.answer

    def close(self) -> None:
        """What is under way ends by itself; what waits is sent back, for whoever holds the drive next."""
        self._closed = True
        if self._rest:
            self._rest.cancel()
        while self._queue:
            self._queue.popleft().finish(AskAgain())
        if self._task is None:
            self._drop()

    def _wake(self) -> None:
        self._task = self._task or self._shared.tasks.start(self._run())

    def _drop(self) -> None:
        if self.drive:
            self.drive.close()
        self.drive = None

    async def _run(self) -> None:
        self._shared.at_work += 1
        try:
            while self._queue or self._uploaded:
                jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _GROUP))]
                try:
                    await self._name_snapshot()
                    await self._serve(jobs)
                except Exception as error:
                    self._recover(jobs, error)
                # Those that the group had no room for, or that are to be tried again.
                self._queue.extendleft(job for job in reversed(jobs) if not job.answer.done())
                if self._closed:
                    self.close()
                self._consider_snapshot()
        finally:
            self._shared.at_work -= 1
            self._task = None
            if self._closed:
                self._drop()
            self._on_idle(self)

    def _recover(self, jobs: list[Job], error: Exception) -> None:
        self._drop()
        self._log.warning("loading the drive again", exc_info=error)
        for job in jobs:
            job.attempts += 1
            if isinstance(error, (AskAgain, *OUTAGE)):
                job.finish(AskAgain())
            elif job.attempts >= _ATTEMPTS:
                job.finish(
                    Problem(
                        "unavailable", "The drive cannot be loaded now, and nothing of it is lost. Try again shortly."
                    )
                )

    async def _serve(self, jobs: list[Job]) -> None:
        if not jobs:
            return

        def front_will_do(front: Front) -> bool:
            return all(fronts.can_answer(front, job.request) for job in jobs)

        drive = self.drive = self.drive or await self._load(jobs[0].trace, front_will_do)
        if drive.shallow and drive.shallow.front and not front_will_do(drive.shallow.front):
            async with self._loading(jobs[0].trace):
                await snapshots.deepen(self._shared.log, drive, round(self._shared.clock(), 3))
        if drive.has_unlogged:
            await self._append(drive, jobs[:1])
        # A job may have waited for longer than a yes holds.
        if doubtful := [job for job in jobs if not self._shared.permits.has_yes(job.request)]:
            await asyncio.gather(*map(self._permit, doubtful))
        if jobs[0].replaces and not jobs[0].answer.done():
            await self._replace(jobs[0], drive)
            return
        deadline = time.monotonic() + _GROUP_SECONDS
        outcomes = []
        for number, job in enumerate(_in_turn([job for job in jobs if not job.answer.done()])):
            if number:
                await self._shared.give_way()
            if job.read:
                job.finish(await self._attempt(job, drive, job.read, job.quick(drive)))
            else:
                outcomes.append((job, await self._learn(job, drive)))
            if time.monotonic() > deadline:
                break
        if drive.has_unlogged:
            await self._append(drive, [job for job, outcome in outcomes if not isinstance(outcome, Problem)])
        for number, (job, outcome) in enumerate(outcomes):
            if number:
                await self._shared.give_way()
            job.finish(outcome)

    async def _replace(self, job: Job, drive: Drive) -> None:
        request, shared = job.request, self._shared
        assert isinstance(request, epochs.Replacement)
        # A snapshot that is on its way holds the old history.
        if self._snapshotting:
            await asyncio.wait([self._snapshotting])
        if self._uploaded:
            self._uploaded.drive.folder.remove()
            self._uploaded = None
        with shared.telemetry.span("erase", parent=job.trace):
            if request.operation not in drive.receipts:
                await epochs.replace(drive, request, shared.log, shared.relay, shared.settings.limits, shared.clock())
            self._drop()
            self.drive = await self._load(job.trace)
            job.finish(await epochs.clean_up(self.drive, shared.log, shared.relay))

    async def _permit(self, job: Job) -> None:
        try:
            await self._shared.permits.require(job.request)
        except Problem as problem:
            job.finish(problem)

    async def _learn(self, job: Job, drive: Drive) -> object:
        request, shared = job.request, self._shared
        assert isinstance(request, Learning)
        waited = time.monotonic() - job.queued
        shared.queue_seconds.observe(waited)
        shared.telemetry.waited("queue", job.trace, waited)
        with shared.telemetry.span("merge", parent=job.trace) as span:
            now = round(shared.clock(), 3)
            outcome = await self._attempt(
                job, drive, lambda _: shared.learner.learn(drive, request, now), is_quick(drive, request)
            )
            if isinstance(outcome, Card):
                span.set_attributes({"memrepo.drive": self.id, "memrepo.revision": outcome.revision})
            return outcome

    async def _attempt(self, job: Job, drive: Drive, work: Callable[[Drive], object], quick: bool) -> object:
        """The result or the refusal. Any other error may have left the drive half changed, and ends the group."""
        try:
            return work(drive) if quick else await asyncio.to_thread(work, drive)
        except Refused as refusal:
            return Problem(refusal.code, refusal.detail)
        except Problem as problem:
            return problem
        except CacheLost:
            raise
        except Exception as error:
            job.finish(error)
            raise

    async def _load(self, parent: Context, front_will_do: Callable[[Front], bool] = lambda _: False) -> Drive:
        shared = self._shared
        async with self._loading(parent):
            return await snapshots.load(shared.log, shared.cache, self.id, round(shared.clock(), 3), front_will_do)

    @asynccontextmanager
    async def _loading(self, parent: Context) -> AsyncIterator[None]:
        shared = self._shared
        with shared.telemetry.span("load", parent=parent):
            async with shared.loads:
                with shared.load_seconds.time(), shared.load_failures.count_exceptions():
                    yield

    async def _append(self, drive: Drive, jobs: list[Job], snapshot: Snapshot | None = None) -> None:
        shared = self._shared
        record, pieces = drive.next_record()
        record.snapshot = snapshot
        # The append is a child of the group's first save, and linked from there to the others.
        links = [trace.Link(trace.get_current_span(job.trace).get_span_context()) for job in jobs[1:]]
        with (
            shared.telemetry.span("append", parent=jobs[0].trace if jobs else None, links=links),
            shared.append_seconds.time(),
        ):
            sequence = await shared.log.append(self.id, record, pieces)
        shared.relay.appended(self.id, sequence, record.happenings)
        drive.appended(record, sequence)
        shared.saves.inc(len(record.receipts))

    def _consider_snapshot(self, *, is_at_rest: bool = False) -> None:
        drive, records = self.drive, self._shared.settings.snapshot_records
        busy = self._closed or self._snapshotting or self._uploaded or time.monotonic() < self._next_snapshot
        if not drive or drive.shallow or busy:
            return
        if snapshots.is_due(drive, _RECORDS_AT_REST if is_at_rest else records):
            self._snapshotting = self._shared.tasks.start(self._upload(snapshots.Attempt.of(drive)))
        elif not self._rest and len(drive.recent) > _RECORDS_AT_REST:
            self._rest = asyncio.get_running_loop().call_later(_REST_SECONDS, self._on_rest, drive.sequence)

    def _on_rest(self, sequence: int) -> None:
        self._rest = None
        # A task that is at work may be ahead of the log, and looks again when it ends.
        if self.drive and self._task is None:
            self._consider_snapshot(is_at_rest=self.drive.sequence == sequence)

    async def _upload(self, attempt: snapshots.Attempt) -> None:
        shared = self._shared
        try:
            async with shared.snapshots:
                await attempt.upload(shared.log, shared.clock())
            self._uploaded = attempt
        except Exception as error:
            self._log.warning("snapshot failed", exc_info=error)
            shared.snapshot_failures.inc()
            self._next_snapshot = time.monotonic() + _SNAPSHOT_RETRY_SECONDS
            if isinstance(error, CacheLost):
                attempt.after = []
                self._uploaded = attempt
        finally:
            self._snapshotting = None
            self._wake()

    async def _name_snapshot(self) -> None:
        attempt, self._uploaded = self._uploaded, None
        if attempt is None:
            return
        shared = self._shared
        if attempt.drive is not self.drive or self._closed:
            attempt.drive.folder.remove()
        elif not attempt.after:
            self._drop()
        else:
            await self._append(attempt.drive, [], attempt.snapshot)
            shared.tasks.start(attempt.clean_up(shared.log, shared.relay))
            attempt.take_effect(shared.clock())
