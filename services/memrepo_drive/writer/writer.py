"""Runs all requests for one drive, in one task. No other task touches an open drive.

The writer takes a group of queued requests, gives each write its own commit in memory, and appends them to the log as
one record. No answer leaves, and no reader sees a commit, before that append is acknowledged. If an append fails in any
way, the drive in memory is dropped and loaded again, and the writes are retried on what the log really holds. A write
that did get through is then answered from its receipt.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Coroutine
from itertools import takewhile
from typing import Any, TypeVar

from opentelemetry import trace
from opentelemetry.context import Context

from memrepo_contracts.drive import DeleteDrive, FindRelevant, Search, WriteRequest
from memrepo_contracts.problems import Problem, drive_is_busy
from memrepo_drive.erasure import frozen, memory_to_erase, new_epoch
from memrepo_drive.git import CacheLost, HistoryNeeded
from memrepo_drive.log import Snapshot, TipCache, stream_of, subject_of
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import SMALL, UNLIMITED, NeedsRoom, Room
from memrepo_drive.snapshots import snapshot as snapshots
from memrepo_drive.snapshots import tip_cache
from memrepo_drive.writer.dependencies import WriterDependencies
from memrepo_drive.writer.job import Job
from memrepo_drive.writer.snapshot_schedule import SnapshotSchedule
from memrepo_drive.writes import apply_write, is_quick
from memrepo_notes.errors import Refused
from memrepo_runtime.bus import AskAgain
from memrepo_runtime.errors import OUTAGE, StoreFull
from memrepo_runtime.fairness import work_for
from memrepo_runtime.storage import DataDamaged, Missing

_GROUP = 64
# Added to the time for which a policy approval is cached, this stays under a second.
_GROUP_SECONDS = 0.2
# Most reads take less time than giving way to other drives does, so they run back to back for this long.
_READ_SLICE_SECONDS = 0.001
_ATTEMPTS = 3
_MOST_BESIDE_LARGE_WORK = 1 / 3  # of the memory for open drives

T = TypeVar("T")


def _in_running_order(jobs: list[Job]) -> list[Job]:
    """Choose and order the jobs that can run in this group. The oldest job always runs.

    Reads go before writes, because they must not see a commit that is not in the log yet. If the oldest job is a write,
    the reads wait for the next group. No write behind an erasure runs before the erasure.
    """
    jobs = list(takewhile(lambda job: not job.replaces, jobs))
    saves = [job for job in jobs if not job.read]
    return [job for job in jobs if job.read] + saves if jobs and jobs[0].read else saves


def _room_of(jobs: list[Job]) -> Room:
    return max(job.room or SMALL for job in jobs)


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
        self._arrived = asyncio.Event()
        self._snapshots = SnapshotSchedule(dependencies, self._idle_drive, self._wake)

    @property
    def idle(self) -> bool:
        return self._task is None and self._snapshots.uploading is None

    @property
    def uploading(self) -> asyncio.Task[None] | None:
        """The upload of a snapshot, while one is under way."""
        return self._snapshots.uploading

    def submit(self, job: Job) -> asyncio.Future[Any]:
        """Queue a job and return its future answer. Refuse it if the queue is full."""
        if len(self._queue) >= self._dependencies.settings.max_queued_requests:
            raise drive_is_busy()
        self._queue.append(job)
        self._arrived.set()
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
        work_for(self.id)
        self._dependencies.busy_writers += 1
        try:
            while self._queue or self._snapshots.uploaded or self._snapshots.awaits_history:
                jobs = [self._queue.popleft() for _ in range(min(len(self._queue), _GROUP))]
                try:
                    await self._take_turn(jobs)
                except NeedsRoom as refusal:
                    # A load or an erasure needs it. Commits that the group has made are in no log.
                    if self.drive and self.drive.has_unlogged:
                        self._drop()
                    for job in jobs[:1] if jobs[0].replaces else jobs:
                        job.finish(NeedsRoom(refusal.size))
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

    async def _take_turn(self, jobs: list[Job]) -> None:
        """Do what the snapshots need, and run a group of jobs. Load the drive's history if either needs it."""
        if self._snapshots.take_request_for_history() and self.drive and self.drive.tip_cache:
            await self._load_again(Context(), UNLIMITED)
        await self._name_snapshot()
        try:
            await self._serve(jobs)
        except HistoryNeeded:
            # The group's commits are in no log, so they go with this copy of the drive, and its jobs run again.
            await self._load_again(jobs[0].trace, _room_of(jobs))

    def _recover(self, jobs: list[Job], error: Exception) -> None:
        """Drop the drive after a group has failed, and answer those of its jobs that are not to be retried here."""
        self._drop()
        self._log.warning("loading the drive again", exc_info=error)
        for job in jobs:
            job.attempts += 1
            if isinstance(error, DataDamaged | StoreFull):
                job.finish(error)
            elif isinstance(error, (AskAgain, *OUTAGE)):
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
            await self._load_again(jobs[0].trace, _room_of(jobs), is_enough)
        drive = self.drive = self.drive or await self._load(jobs[0].trace, _room_of(jobs), is_enough)
        if drive.has_unlogged:
            await self._append(drive, jobs[:1])
        # A job may have waited for longer than its approval is valid.
        for job in jobs:
            job.approval = self._dependencies.policy.cached(job.request)
        if unapproved := [job for job in jobs if job.approval is None]:
            await asyncio.gather(*map(self._check_policy, unapproved))
        if jobs[0].replaces and not jobs[0].answer.done():
            await self._replace(jobs[0], drive, jobs[1:])
            return
        if any(job.room is UNLIMITED and not isinstance(job.request, Search | FindRelevant) for job in jobs):
            await self._give_up_index(drive)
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

    async def _give_up_index(self, drive: OpenDrive) -> None:
        """Make room for large work on a large drive. The next search builds the index again, from stored vectors."""
        if drive.memory_bytes > self._dependencies.settings.max_memory_bytes * _MOST_BESIDE_LARGE_WORK:
            await self._dependencies.vectors.stop(self.id, drive.index)
            del drive.index

    async def _replace(self, job: Job, drive: OpenDrive, behind: list[Job]) -> None:
        """Erase from the drive or delete it, and answer once the old history is gone from storage.

        That takes time in proportion to the history. Writes wait for it, and reads are answered meanwhile.
        """
        request, dependencies = job.request, self._dependencies
        assert isinstance(request, new_epoch.Replacement)
        (job.room or SMALL).require(0 if isinstance(request, DeleteDrive) else memory_to_erase(drive))

        async def replace() -> OpenDrive:
            # A snapshot or search vectors that are on their way hold the old history.
            await self._snapshots.discard()
            await dependencies.vectors.stop(self.id, drive.index)
            if request.operation not in drive.receipts:
                limits, now = dependencies.settings.limits, dependencies.clock()
                view = await asyncio.to_thread(frozen, drive)
                await new_epoch.replace(view, request, dependencies.log, dependencies.relay, limits, now)
            return await self._load(job.trace, UNLIMITED)

        with dependencies.telemetry.span("erase", parent=job.trace):
            new = await self._reading_meanwhile(replace(), drive, behind)
            self._drop()
            self.drive = new
            clean_up = new_epoch.clean_up(new, dependencies.log, dependencies.relay)
            job.finish(await self._reading_meanwhile(clean_up, new, behind))

    async def _reading_meanwhile(self, work: Coroutine[Any, Any, T], drive: OpenDrive, behind: list[Job]) -> T:
        """Await work that does not change the open drive, and answer the reads that wait or arrive until it is done."""
        working = asyncio.create_task(work)
        working.add_done_callback(lambda _: self._arrived.set())
        try:
            while not working.done():
                self._arrived.clear()
                for job in [job for job in (*behind, *self._queue) if job.read and not job.answer.done()]:
                    await self._check_policy(job)
                    if job.read and not job.answer.done():
                        job.finish(await self._attempt(job, drive, job.read, job.quick(drive)))
                self._queue = deque(job for job in self._queue if not job.answer.done())
                await self._arrived.wait()
        finally:
            # It must not go on behind the next attempt.
            working.cancel()
            await asyncio.wait([working])
        return working.result()

    async def _check_policy(self, job: Job) -> None:
        """Ask the policy service about a job, and answer the job if it is refused."""
        try:
            job.approval = await self._dependencies.policy.require(job.request)
        except Problem as problem:
            job.finish(problem)

    async def _write(self, job: Job, drive: OpenDrive) -> object:
        """Apply a write in memory, and return the reply or the refusal to send after the append."""
        request, dependencies = job.request, self._dependencies
        assert isinstance(request, WriteRequest)
        assert job.approval
        waited = time.monotonic() - job.queued
        dependencies.queue_seconds.observe(waited)
        dependencies.telemetry.waited("queue", job.trace, waited)
        with dependencies.telemetry.span("merge", parent=job.trace) as span:
            now, quick = round(dependencies.clock(), 3), is_quick(drive, request)
            rules = dependencies.write_rules.within(job.approval.max_drive_bytes)
            outcome = await self._attempt(job, drive, lambda _: apply_write(drive, request, rules, now), quick)
            if span.is_recording() and not isinstance(outcome, Problem):
                span.set_attributes({"memrepo.drive": self.id, "memrepo.revision": drive.repository.tip.id})
        return outcome

    async def _attempt(self, job: Job, drive: OpenDrive, work: Callable[[OpenDrive], object], quick: bool) -> object:
        """Run `work`, in a thread unless it is `quick`, and return its result or its refusal.

        Any other error is raised, and ends the group, because it may have left the drive half changed.
        """
        drive.repository.room = job.room or SMALL
        try:
            return work(drive) if quick else await asyncio.to_thread(work, drive)
        except Refused as refusal:
            return Problem(refusal.with_traceback(None).code, refusal.detail)
        except Problem as problem:
            return problem
        except CacheLost:
            raise
        except Exception as error:
            job.finish(error)
            raise

    async def _load(
        self, parent: Context, room: Room, is_enough: Callable[[TipCache], bool] = lambda _: False
    ) -> OpenDrive:
        dependencies = self._dependencies

        async def load() -> OpenDrive | NeedsRoom:
            async with dependencies.loads.turn():
                with dependencies.load_seconds.time(), dependencies.load_failures.count_exceptions():
                    now = round(dependencies.clock(), 3)
                    try:
                        return await snapshots.load(dependencies.log, dependencies.cache, self.id, now, is_enough, room)
                    except NeedsRoom as refusal:
                        return refusal
                    except CacheLost as error:
                        # If this lasts it is not the cache, which is new each time: the records do not fit together.
                        raise Missing(stream_of(self.id)) from error

        with dependencies.telemetry.span("load", parent=parent):
            loaded = await dependencies.guard.read(subject_of(self.id), "This drive", load)
        if isinstance(loaded, NeedsRoom):
            raise loaded
        return loaded

    async def _load_again(
        self, parent: Context, room: Room, is_enough: Callable[[TipCache], bool] = lambda _: False
    ) -> None:
        """Replace a drive that was loaded from a tip cache with one that has more."""
        drive = await self._load(parent, room, is_enough)
        if self.drive:
            drive.take_over(self.drive)
        self.drive = drive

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
