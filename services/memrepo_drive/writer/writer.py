"""The one task that touches a drive.

It takes what has queued up, gives each save its own commit, and appends them as one record. No
answer leaves, and no reader sees a commit, before that append is acknowledged. If an append fails in any way, the
drive in memory is dropped; the saves are tried again on what the log really holds, where their receipts may be.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context

from memrepo_contracts.drive import LoadContext, WriteRequest
from memrepo_contracts.problems import Problem, drive_is_busy
from memrepo_drive.erasure import new_epoch
from memrepo_drive.git.objects import CacheLost
from memrepo_drive.log.records import Snapshot, TipCache
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_drive.snapshots import snapshot as snapshots
from memrepo_drive.snapshots import tip_cache
from memrepo_drive.writer.commit_change import Committed, is_quick
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.snapshot_schedule import Snapshotting
from memrepo_notes.errors import Refused
from memrepo_runtime.bus.rpc_server import AskAgain
from memrepo_runtime.errors import OUTAGE

_GROUP = 64
# With the life of a yes from the policy service, this stays under a second.
_GROUP_SECONDS = 0.2
_ATTEMPTS = 3


def _in_turn(jobs: list[Job]) -> list[Job]:
    """No read may follow a save, whose commit is not in the log yet. The oldest job is never passed over."""
    jobs = list(takewhile(lambda job: not job.replaces, jobs))
    saves = [job for job in jobs if not job.read]
    return [job for job in jobs if job.read] + saves if jobs and jobs[0].read else saves


class Writer:
    def __init__(self, drive_id: str, shared: WriterDependencies, on_idle: Callable[["Writer"], None]) -> None:
        self.id = drive_id
        self.drive: OpenDrive | None = None
        self._shared = shared
        self._on_idle = on_idle
        self._log = shared.telemetry.log.bind(drive=drive_id)
        self._queue: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        self._snapshotting = Snapshotting(shared, self._resting, self._wake)

    @property
    def idle(self) -> bool:
        return self._task is None and self._snapshotting.uploading is None

    def submit(self, job: Job) -> asyncio.Future[Any]:
        if len(self._queue) >= self._shared.settings.max_queued_requests:
            raise drive_is_busy()
        drive = self._resting()
        may_start = isinstance(job.request, LoadContext) and self._shared.permits.has_yes(job.request)
        if drive and job.read and may_start and job.quick(drive):
            # A resting drive is level with its log.
            job.finish(job.read(drive))
        else:
            self._queue.append(job)
            self._wake()
        return job.answer

    def close(self) -> None:
        """What is under way ends by itself; what waits is sent back, for whoever holds the drive next."""
        self._closed = True
        self._snapshotting.close()
        while self._queue:
            self._queue.popleft().finish(AskAgain())
        if self._task is None:
            self._drop()

    def _wake(self) -> None:
        self._task = self._task or self._shared.tasks.start(self._run())

    def _resting(self) -> OpenDrive | None:
        """A task that is at work may be ahead of the log, and considers a snapshot itself when it ends."""
        return None if self._task else self.drive

    def _drop(self) -> None:
        if self.drive:
            self.drive.close()
        self.drive = None

    async def _run(self) -> None:
        self._shared.at_work += 1
        try:
            while self._queue or self._snapshotting.uploaded:
                jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _GROUP))]
                try:
                    await self._name_snapshot()
                    await self._serve(jobs)
                except Exception as error:
                    self._recover(jobs, error)
                # The answers leave before the housekeeping.
                await asyncio.sleep(0)
                # Those that the group had no room for, or that are to be tried again.
                self._queue.extendleft(job for job in reversed(jobs) if not job.answer.done())
                if self._closed:
                    self.close()
                self._snapshotting.consider(self.drive)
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

        def front_will_do(front: TipCache) -> bool:
            return all(tip_cache.can_answer(front, job.request) for job in jobs)

        if self.drive and self.drive.front and not front_will_do(self.drive.front):
            self._drop()
        drive = self.drive = self.drive or await self._load(jobs[0].trace, front_will_do)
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
                outcomes.append((job, await self._learn(job, drive, is_alone=len(jobs) == 1)))
            if time.monotonic() > deadline:
                break
        if drive.has_unlogged:
            await self._append(drive, [job for job, outcome in outcomes if not isinstance(outcome, Problem)])
        for number, (job, outcome) in enumerate(outcomes):
            if number:
                await self._shared.give_way()
            job.finish(outcome.card if isinstance(outcome, Committed) else outcome)

    async def _replace(self, job: Job, drive: OpenDrive) -> None:
        request, shared = job.request, self._shared
        assert isinstance(request, new_epoch.Replacement)
        # A snapshot that is on its way holds the old history.
        await self._snapshotting.discard()
        with shared.telemetry.span("erase", parent=job.trace):
            if request.operation not in drive.receipts:
                await new_epoch.replace(
                    drive, request, shared.log, shared.relay, shared.settings.limits, shared.clock()
                )
            self._drop()
            self.drive = await self._load(job.trace)
            job.finish(await new_epoch.clean_up(self.drive, shared.log, shared.relay))

    async def _permit(self, job: Job) -> None:
        try:
            await self._shared.permits.require(job.request)
        except Problem as problem:
            job.finish(problem)

    async def _learn(self, job: Job, drive: OpenDrive, *, is_alone: bool) -> object:
        """A small save that is alone comes back without its card, which is made while the log syncs."""
        request, shared = job.request, self._shared
        assert isinstance(request, WriteRequest)
        waited = time.monotonic() - job.queued
        shared.queue_seconds.observe(waited)
        shared.telemetry.waited("queue", job.trace, waited)
        with shared.telemetry.span("merge", parent=job.trace) as span:
            now, quick = round(shared.clock(), 3), is_quick(drive, request)
            work = shared.learner.begin if quick and is_alone else shared.learner.learn
            outcome = await self._attempt(job, drive, lambda _: work(drive, request, now), quick)
            if span.is_recording() and not isinstance(outcome, Problem):
                span.set_attributes({"memrepo.drive": self.id, "memrepo.revision": drive.repository.tip.id})
        if isinstance(outcome, Committed):
            # In the loop's next turn the append is sent, and this runs in the one after.
            loop = asyncio.get_running_loop()
            loop.call_soon(loop.call_soon, outcome.prepare)
        return outcome

    async def _attempt(self, job: Job, drive: OpenDrive, work: Callable[[OpenDrive], object], quick: bool) -> object:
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

    async def _load(self, parent: Context, front_will_do: Callable[[TipCache], bool] = lambda _: False) -> OpenDrive:
        shared = self._shared
        with shared.telemetry.span("load", parent=parent):
            async with shared.loads:
                with shared.load_seconds.time(), shared.load_failures.count_exceptions():
                    now = round(shared.clock(), 3)
                    return await snapshots.load(shared.log, shared.cache, self.id, now, front_will_do)

    async def _append(self, drive: OpenDrive, jobs: list[Job], snapshot: Snapshot | None = None) -> None:
        shared = self._shared
        record, pieces = drive.next_record(snapshot)
        # The append is a child of the group's first save, and linked from there to the others.
        links = (trace.Link(trace.get_current_span(job.trace).get_span_context()) for job in jobs[1:])
        with (
            shared.telemetry.span("append", parent=jobs[0].trace if jobs else None, links=links),
            shared.append_seconds.time(),
        ):
            sequence = await shared.log.append(self.id, record, pieces)
        shared.relay.appended(self.id, sequence, record.happenings)
        drive.appended(record, sequence)
        shared.saves.inc(len(record.receipts))

    async def _name_snapshot(self) -> None:
        attempt = self._snapshotting.take()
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
