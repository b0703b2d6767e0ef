"""Erases a text or a path from every store that holds something of a drive.

An erasure is a job that any gateway runs, and runs again if it was interrupted, so each step is safe to repeat. The job
keeps the text until its last step, which is why the caller is answered only after the job has left the queue.

The other stores are swept twice. The first sweep removes whatever could write the text into the new history, such as a
message that a dream has yet to read. Then the drive's history is rewritten. The second sweep removes what arrived
meanwhile.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self
from uuid import uuid4

from pydantic import BaseModel, Field, model_validator

from memrepo_contracts.drive import FindInDrive
from memrepo_contracts.erasure import Erased, Found, Target
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import Actor, Body, Message
from memrepo_contracts.problems import Problem
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.privacy.stores import DriveDataStore, DriveErasure, DriveHistoryData
from memrepo_notes.erasure import quote_in
from memrepo_runtime.bus import Bus
from memrepo_runtime.storage import BlobStore

QUEUE = "MEMREPO_ERASURES"
# The blob store of the orders, and how long it keeps an order whose job was never queued.
ORDERS, ORDER_SECONDS = "erasures", 7 * 86_400


class Erase(Body):
    text: str | None = Field(None, max_length=2_000, description="Every line that holds exactly this goes.")
    path: str | None = Field(None, max_length=4_096, description="A file, under its former names too, or a folder.")
    dry_run: bool = Field(False, description="Only count.")

    @model_validator(mode="after")
    def _one_target(self) -> Self:
        if (self.text is None) == (self.path is None):
            raise ValueError("must have either 'text' or 'path'")
        if self.text is not None and (not self.text.strip() or len(self.text.strip().splitlines()) > 1):
            raise ValueError("'text' must be one line that is not blank; erase several one by one")
        return self


class Erasure(Message):
    """Erases from a drive and every store beside it. The text to erase is in a blob store, under the job's id."""

    channel = "memrepo.erasures.waiting"

    format: Literal[1] = 1
    drive: DriveId
    id: str


class ErasureOrder(BaseModel):
    """What an erasure is to remove. It is stored apart from the job, since it may be larger than a message."""

    format: Literal[1] = 1
    target: Target
    found: Found


@dataclass(frozen=True)
class Eraser:
    bus: Bus
    queue: JobQueue
    orders: BlobStore
    stores: Sequence[DriveDataStore]

    async def find(self, actor: Actor, drive: str, asked: Erase) -> tuple[ErasureOrder, Erased]:
        """Return the order to pass to `erase`, and the counts of what it would remove. Nothing is changed."""
        target = Target(text=asked.text and asked.text.strip("\r\n"), path=asked.path)
        found = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=target))
        if asked.path is not None:
            target.names, target.quotes = found.paths, list(filter(None, map(quote_in, found.lines)))
        erasure = DriveErasure(actor, drive, target, found)
        counts = Erased(dry_run=asked.dry_run, lines=0, files=0, commits=0, messages=0, dreams=0)
        for store in self.stores:
            await store.count(erasure, counts)
        return ErasureOrder(target=target, found=found), counts

    async def erase(self, actor: Actor, drive: str, order: ErasureOrder) -> None:
        """Queue the erasure, and return once some gateway has finished it."""
        job = Erasure(actor=actor, drive=drive, id=uuid4().hex)
        await self.orders.put(f"{drive}.{job.id}", order.model_dump_json().encode())
        await self.queue.run(job, "erasure")

    async def work(self, job: Erasure) -> None:
        """Run one queued erasure. If its order is gone, it is already done or its drive has been deleted."""
        name = f"{job.drive}.{job.id}"
        if name not in await self.orders.names(job.drive):
            return
        order = ErasureOrder.model_validate_json(await self.orders.get(name))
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
        await self.orders.delete(name)
