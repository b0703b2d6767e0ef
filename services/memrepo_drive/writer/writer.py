"""Runs all requests for one drive, in one task. No other task touches an open drive.

The writer takes a group of queued requests, gives each write its own commit in memory, and appends them to the log as
one record. No answer leaves, and no reader sees a commit, before that append is acknowledged. If an append fails in any
way, the drive in memory is dropped and loaded again, and the writes are retried on what the log really holds. A write
that did get through is then answered from its receipt.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable
from itertools import takewhile
from typing import Any

from opentelemetry import trace
from opentelemetry.context import Context

from memrepo_contracts.drive import WriteRequest
from memrepo_contracts.problems import Problem, drive_is_busy
from memrepo_drive.erasure import new_epoch
from memrepo_drive.git import CacheLost
from memrepo_drive.log import Snapshot, TipCache
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.snapshots import snapshot as snapshots
from memrepo_drive.snapshots import tip_cache
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.snapshot_schedule import SnapshotSchedule
from memrepo_drive.writes import apply_write, is_quick
from memrepo_notes.errors import Refused
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.errors import OUTAGE

_GROUP = 64
# Added to the time for which a policy approval is cached, this stays under a second.
_GROUP_SECONDS = 0.2
# Most reads take less time than giving way to other drives does, so they run back to back for this long.
_READ_SLICE_SECONDS = 0.001
_ATTEMPTS = 3


def _in_running_order(jobs: list[Job]) -> list[Job]:
    """Choose and order the jobs that can run in this group. The oldest job always runs.

    Reads go before writes, because they must not see a commit that is not in the log yet. If the oldest job is a write,
    the reads wait for the next group. Nothing behind an erasure runs before the erasure.
    """
    jobs = list(takewhile(lambda job: not job.replaces, jobs))
    saves = [job for job in jobs if not job.read]
    return [job for job in jobs if job.read] + saves if jobs and jobs[0].read else saves


class Writer:
    """The queue and the task of one drive. The task exists only while there is work."""

    def __init__(self, drive_id: str, dependencies: WriterDependencies, on_idle: Callable[["Writer"], None]) -> None:
        self.id = drive_id
        self.drive: OpenDrive | None = None
        self._dependencies = dependencies
        self._on_idle = on_idle
        self._log = dependencies.telemetry.log.bind(drive=drive_id)
        self._queue: deque[Job] = deque()
        self._task: asyncio.Task[None] | None = None
        self._closed = False
        self._snapshots = SnapshotSchedule(dependencies, self._idle_drive, self._wake)

    @property
    def idle(self) -> bool:
        return self._task is None and self._snapshots.uploading is None

    def submit(self, job: Job) -> asyncio.Future[Any]:
        """Queue a job and return its future answer. Refuse it if the queue is full."""
        if len(self._queue) >= self._dependencies.settings.max_queued_requests:
            raise drive_is_busy()
        self._queue.append(job)
        self._wake()
        return job.answer

    def close(self) -> None:
        """Stop taking work. The group under way finishes, and queued jobs are sent back for the drive's next owner."""
        self._closed = True
        self._snapshots.close()
        while self._queue:
            self._queue.popleft().finish(AskAgain())
        if self._task is None:
            self._drop()

    def _wake(self) -> None:
        self._task = self._task or self._dependencies.tasks.start(self._run())

    def _idle_drive(self) -> OpenDrive | None:
        """Return the open drive if no task is running, which means that it is level with its log."""
        return None if self._task else self.drive

    def _drop(self) -> None:
        if self.drive:
            self.drive.close()
        self.drive = None

    async def _run(self) -> None:
        self._dependencies.busy_writers += 1
        try:
            while self._queue or self._snapshots.uploaded:
                jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _GROUP))]
                try:
                    await self._name_snapshot()
                    await self._serve(jobs)
                except Exception as error:
                    self._recover(jobs, error)
                # The answers leave before the housekeeping.
                await asyncio.sleep(0)
                # Requeue the jobs that the group had no room for, or that are to be retried.
                self._queue.extendleft(job for job in reversed(jobs) if not job.answer.done())
                if self._closed:
                    self.close()
                self._snapshots.consider(self.drive)
        finally:
            self._dependencies.busy_writers -= 1
            self._task = None
            if self._closed:
                self._drop()
            self._on_idle(self)

    def _recover(self, jobs: list[Job], error: Exception) -> None:
        """Drop the drive after a group has failed, and answer those of its jobs that are not to be retried here."""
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
        """Run a group of jobs and append their commits. Jobs left unanswered go back into the queue."""
        if not jobs:
            return

        def is_enough(cache: TipCache) -> bool:
            return all(tip_cache.can_answer(cache, job.request) for job in jobs)

        if self.drive and self.drive.tip_cache and not is_enough(self.drive.tip_cache):
            self._drop()
        drive = self.drive = self.drive or await self._load(jobs[0].trace, is_enough)
        if drive.has_unlogged:
            await self._append(drive, jobs[:1])
        # A job may have waited for longer than its approval is valid.
        if unapproved := [job for job in jobs if not self._dependencies.policy.is_approved(job.request)]:
            await asyncio.gather(*map(self._check_policy, unapproved))
        if jobs[0].replaces and not jobs[0].answer.done():
            await self._replace(jobs[0], drive)
            return
        deadline = time.monotonic() + _GROUP_SECONDS
        outcomes, next_pause = [], time.monotonic() + _READ_SLICE_SECONDS
        for number, job in enumerate(_in_running_order([job for job in jobs if not job.answer.done()])):
            if number and (not job.read or time.monotonic() > next_pause):
                await self._dependencies.give_way()
                next_pause = time.monotonic() + _READ_SLICE_SECONDS
            if job.read:
                job.finish(await self._attempt(job, drive, job.read, job.quick(drive)))
            else:
                outcomes.append((job, await self._write(job, drive)))
            if time.monotonic() > deadline:
                break
        if drive.has_unlogged:
            await self._append(drive, [job for job, outcome in outcomes if not isinstance(outcome, Problem)])
        for number, (job, outcome) in enumerate(outcomes):
            if number:
                await self._dependencies.give_way()
            job.finish(outcome)

    async def _replace(self, job: Job, drive: OpenDrive) -> None:
        """Erase from the drive or delete it, and answer once the old history is gone from storage."""
        request, dependencies = job.request, self._dependencies
        assert isinstance(request, new_epoch.Replacement)
        # A snapshot that is on its way holds the old history.
        await self._snapshots.discard()
        with dependencies.telemetry.span("erase", parent=job.trace):
            if request.operation not in drive.receipts:
                await new_epoch.replace(
                    drive,
                    request,
                    dependencies.log,
                    dependencies.relay,
                    dependencies.settings.limits,
                    dependencies.clock(),
                )
            self._drop()
            self.drive = await self._load(job.trace)
            job.finish(await new_epoch.clean_up(self.drive, dependencies.log, dependencies.relay))

    async def _check_policy(self, job: Job) -> None:
        """Ask the policy service about a job, and answer the job if it is refused."""
        try:
            await self._dependencies.policy.require(job.request)
        except Problem as problem:
            job.finish(problem)

    async def _write(self, job: Job, drive: OpenDrive) -> object:
        """Apply a write in memory, and return the reply or the refusal to send after the append."""
        request, dependencies = job.request, self._dependencies
        assert isinstance(request, WriteRequest)
        waited = time.monotonic() - job.queued
        dependencies.queue_seconds.observe(waited)
        dependencies.telemetry.waited("queue", job.trace, waited)
        with dependencies.telemetry.span("merge", parent=job.trace) as span:
            now, quick = round(dependencies.clock(), 3), is_quick(drive, request)
            rules = dependencies.write_rules
            outcome = await self._attempt(job, drive, lambda _: apply_write(drive, request, rules, now), quick)
            if span.is_recording() and not isinstance(outcome, Problem):
                span.set_attributes({"memrepo.drive": self.id, "memrepo.revision": drive.repository.tip.id})
        return outcome

    async def _attempt(self, job: Job, drive: OpenDrive, work: Callable[[OpenDrive], object], quick: bool) -> object:
        """Run `work`, in a thread unless it is `quick`, and return its result or its refusal.

        Any other error is raised, and ends the group, because it may have left the drive half changed.
        """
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

    async def _load(self, parent: Context, is_enough: Callable[[TipCache], bool] = lambda _: False) -> OpenDrive:
        dependencies = self._dependencies
        with dependencies.telemetry.span("load", parent=parent):
            async with dependencies.loads:
                with dependencies.load_seconds.time(), dependencies.load_failures.count_exceptions():
                    now = round(dependencies.clock(), 3)
                    return await snapshots.load(dependencies.log, dependencies.cache, self.id, now, is_enough)

    async def _append(self, drive: OpenDrive, jobs: list[Job], snapshot: Snapshot | None = None) -> None:
        """Append all that the drive has not logged yet as one record."""
        dependencies = self._dependencies
        record, deltas = drive.next_record(snapshot)
        # The append is a child of the group's first save, and linked from there to the others.
        links = (trace.Link(trace.get_current_span(job.trace).get_span_context()) for job in jobs[1:])
        with (
            dependencies.telemetry.span("append", parent=jobs[0].trace if jobs else None, links=links),
            dependencies.append_seconds.time(),
        ):
            sequence = await dependencies.log.append(self.id, record, deltas)
        dependencies.relay.appended(self.id, sequence, record.events)
        drive.appended(record, sequence)
        dependencies.saves.inc(len(record.receipts))

    async def _name_snapshot(self) -> None:
        """Put an uploaded snapshot into effect, by appending the record that names it."""
        attempt = self._snapshots.take()
        if attempt is None:
            return
        dependencies = self._dependencies
        if attempt.drive is not self.drive or self._closed:
            attempt.drive.pack_cache.remove()
        elif not attempt.after:
            self._drop()
        else:
            await self._append(attempt.drive, [], attempt.snapshot)
            dependencies.tasks.start(attempt.clean_up(dependencies.log, dependencies.relay))
            attempt.take_effect(dependencies.clock())
