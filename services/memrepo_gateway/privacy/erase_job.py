"""Erases an entry, a text, a path or all from every store that holds something of a drive.

An erasure is a job that any gateway runs, and runs again if it was interrupted, so each step is safe to repeat. The job
keeps the text until its last step, which is why the caller is answered only after the job has left the queue.

The other stores are swept twice. The first sweep removes whatever could write the text into the new history, such as a
message that a dream has yet to read. Then the drive's history is rewritten. The second sweep removes what arrived
meanwhile.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self
from uuid import uuid4

from pydantic import Field, model_validator

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import Erased, Target
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import Actor, Body, Message
from memrepo_contracts.problems import Problem
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.privacy.stores import (
    DriveDataStore,
    DriveErasure,
    DriveHistoryData,
    ErasureOrder,
    ErasureOrderData,
)
from memrepo_notes.erasure import quote_in
from memrepo_notes.markdown import key_of
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import Locks

QUEUE = "MEMREPO_ERASURES"
_MAX_LISTED, _MAX_CHARS = 1_000, 2_000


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

    async def find(self, actor: Actor, drive: str, asked: Erase) -> tuple[ErasureOrder, Erased]:
        """Return the order to pass to `erase`, and what it would remove. Nothing is changed."""
        target = Target(**asked.model_dump(exclude={"text", "dry_run"}), text=asked.text and asked.text.strip("\r\n"))
        counts = Erased(dry_run=asked.dry_run, lines=0, files=0, commits=0, messages=0, dreams=0)
        try:
            found = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=target))
        except Problem as problem:
            # The caller has sent it again to wait for it, and the entry has left the history already.
            if asked.entry and problem.code == "not_found" and (order := await self.orders.of(drive, asked.entry)):
                return order, counts
            raise
        erasure = DriveErasure(actor, drive, target, found)
        if asked.path is not None:
            target.names = found.paths
            target.quotes = await asyncio.to_thread(list, filter(None, map(quote_in, found.lines)))
            found.keys = await asyncio.to_thread(list, map(key_of, found.lines))
        if asked.entry is not None:
            target.lineage, found.lineage = found.lineage, None
            for store in self.stores:
                await store.trace(erasure)
        for store in self.stores:
            await store.count(erasure, counts)
        return ErasureOrder(target=target, found=found), _within_limits(counts)

    async def erase(self, actor: Actor, drive: str, order: ErasureOrder) -> None:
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
                await self._run(job, order)
            await self.orders.shred(job.drive, *fulfilled)

    async def _run(self, job: Erasure, order: ErasureOrder) -> None:
        erasure = DriveErasure(job.actor, job.drive, order.target, order.found, operation=job.id)
        history = [store for store in self.stores if isinstance(store, DriveHistoryData)]
        others = [store for store in self.stores if store not in history]
        try:
            # The first sweep goes backwards through the list, so it follows the way that text takes into a drive:
            # new messages are screened, then stored transcripts are scrubbed, and then the dreams that read them.
            for store in (*reversed(others), *history, *others):
                await store.erase(erasure)
        except Problem as problem:
            if problem.code != "not_found":
                raise
            # The drive has been deleted meanwhile. Only the request that found that out may still be staged.
            await self.bus.discard_staged(job.drive)


def _within_limits(erased: Erased) -> Erased:
    sentences = erased.sentences[:_MAX_LISTED]
    listed = {
        "note_lines": [line[:_MAX_CHARS] for line in erased.note_lines[:_MAX_LISTED]],
        "paths": erased.paths[:_MAX_LISTED],
        "copied_in": erased.copied_in[:_MAX_LISTED],
        "sentences": [one.model_copy(update={"text": one.text[:_MAX_CHARS]}) for one in sentences],
    }
    return erased.model_copy(update=listed | {"truncated": erased.model_copy(update=listed) != erased})
