"""Erases an entry, a text, a path or all from every store that holds something of a drive.

An erasure is a job that any gateway runs, and runs again if it was interrupted, so each step is safe to repeat. The job
keeps the text until its last step, which is why the caller is answered only after the job has left the queue.

The other stores are swept twice. The first sweep removes whatever could write the text into the new history, such as a
message that a dream has yet to read. Then the drive's history is rewritten. The second sweep removes what arrived
meanwhile. Each sweep takes the lines that go a part at a time, so its memory does not grow with their number.
"""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Literal, Self
from uuid import uuid4

from pydantic import Field, model_validator

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import Erased, Found, Target
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import PLATFORM, Actor, Body, Message
from memrepo_contracts.policy import LookUpMember
from memrepo_contracts.problems import Problem
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.privacy.stores import (
    DriveDataStore,
    DriveDeletion,
    DriveErasure,
    DriveHistoryData,
    ErasureOrder,
    ErasureOrderData,
    ErasureTally,
    NoteUseData,
    OpenOrder,
)
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import Locks

QUEUE = "MEMREPO_ERASURES"


class Erase(Body):
    """Names exactly one of `entry`, `text`, `path` and `all`."""

    entry: str | None = Field(
        None,
        min_length=1,
        max_length=64,
        description="An entry's id. It goes with its earlier wordings, those merged into it, its nested lines and the "
        "sentences that it was learned from.",
    )
    text: str | None = Field(None, max_length=2_000, description="Every line that holds this goes.")
    ignore_case: bool = Field(False, description="With `text`: match it in upper and lower case alike.")
    path: str | None = Field(None, max_length=4_096, description="A file, under its former names too, or a folder.")
    all: bool = Field(False, description="All notes, history, transcripts and dreams. Teams and switches stay.")
    dry_run: bool = Field(False, description="Only show what would go.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if sum(one is not None for one in (self.entry, self.text, self.path, self.all or None)) != 1:
            raise ValueError("must have exactly one of 'entry', 'text', 'path' and 'all'")
        if self.ignore_case and self.text is None:
            raise ValueError("'ignore_case' needs 'text'")
        if self.text is not None and (not self.text.strip() or len(self.text.strip().splitlines()) > 1):
            raise ValueError("'text' must be one line that is not blank; erase several one by one")
        return self


class Erasure(Message):
    """Erases from a drive and every store beside it. The text to erase is in a blob store, under the job's id."""

    channel = "memrepo.erasures.waiting"

    format: Literal[1] = 1
    drive: DriveId
    id: str


@dataclass(frozen=True)
class Eraser:
    bus: Bus
    queue: JobQueue
    orders: ErasureOrderData
    locks: Locks
    stores: Sequence[DriveDataStore]

    async def find(self, actor: Actor, drive: str, asked: Erase) -> tuple[OpenOrder, Erased]:
        """Return the order to pass to `erase`, and what it would remove. Nothing is changed. The caller closes it."""
        target = Target(**asked.model_dump(exclude={"text", "dry_run"}), text=asked.text and asked.text.strip("\r\n"))
        tally = ErasureTally()
        try:
            reply = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=target))
        except Problem as problem:
            # The caller has sent it again to wait for it, and the entry has left the history already.
            if asked.entry and problem.code == "not_found" and (order := await self.orders.of(drive, asked.entry)):
                return order, tally.answer(Found(commits=0, files=0, paths=[]), dry_run=asked.dry_run)
            raise
        found = reply.found
        with ExitStack() as unless_counted:
            parts = unless_counted.enter_context(await self.bus.staging.take(reply.parts))
            if asked.path is not None:
                # Another erasure may take lines out of the files before this one rewrites them.
                target.names, target.quotes, found.quoted = found.paths, found.quoted, []
            if asked.entry is not None:
                target.lineage, found.lineage = found.lineage, None
                for store in self.stores:
                    await store.trace(DriveErasure(actor, drive, target, found))
            order = OpenOrder(ErasureOrder(target=target, found=found), parts)
            async for part in order.parts():
                for store in self.stores:
                    await store.count(DriveErasure(actor, drive, part.target, part.found), tally)
            unless_counted.pop_all()
        return order, tally.answer(found, dry_run=asked.dry_run)

    async def erase(self, actor: Actor, drive: str, order: OpenOrder) -> None:
        """Queue the erasure, and return once some gateway has finished it."""
        job = Erasure(actor=actor, drive=drive, id=uuid4().hex)
        await self.orders.put(drive, job.id, order)
        await self.queue.run(job, "erasure")

    async def work(self, job: Erasure) -> None:
        """Run one queued erasure. If its order is gone, it is already done or its drive has been deleted."""
        # Two at once would each store a copy that still holds the other's text.
        async with self.locks.hold(f"erasure.{job.drive}"):
            order, fulfilled = await self.orders.for_job(job.drive, job.id)
            if order:
                with closing(order):
                    await self._run(job, order)
            await self.orders.shred(job.drive, *fulfilled)

    async def _run(self, job: Erasure, order: OpenOrder) -> None:
        whole = DriveErasure(job.actor, job.drive, order.order.target, order.order.found, operation=job.id)
        (history,) = (store for store in self.stores if isinstance(store, DriveHistoryData))
        others = [store for store in self.stores if store is not history]
        scrubbed: defaultdict[int, dict[tuple[str, str], int]] = defaultdict(dict)

        async def sweep(stores: Sequence[DriveDataStore]) -> None:
            number = 0
            async for part in order.parts():
                erasure = replace(whole, target=part.target, found=part.found, part=number, scrubbed=scrubbed[number])
                for store in stores:
                    await store.erase(erasure)
                number += 1

        try:
            # The first sweep goes backwards through the list, so it follows the way that text takes into a drive:
            # new messages are screened, then stored transcripts are scrubbed, and then the dreams that read them.
            await sweep(others[::-1])
            await history.erase(whole)
            await sweep(others)
        except Problem as problem:
            if problem.code != "not_found":
                raise
            await self._leave_nothing(job)

    async def _leave_nothing(self, job: Erasure) -> None:
        """Remove what an erasure has stored since its drive was deleted: a staged request, and fingerprints."""
        await self.bus.discard_staged(job.drive)
        owner = await self.bus.ask(LookUpMember(actor=PLATFORM, drive=job.drive))
        if owner.generation is None or owner.deleting:
            (note_use,) = (store for store in self.stores if isinstance(store, NoteUseData))
            if owner.generation:
                # The deletion may not have come so far yet.
                await note_use.for_hosts.add_erasures(job.drive, owner.generation)
            await note_use.delete(DriveDeletion(job.actor, job.drive, owner.generation or ""))
