"""An erasure is a job that any gateway takes up, and takes up again if it was cut off. Each step can be done twice.

The job holds the text until its last step, which is why a caller is answered only once the job itself is gone.
"""

import asyncio
from dataclasses import dataclass
from typing import Literal, Self
from uuid import uuid4

from pydantic import BaseModel, Field, model_validator

from memrepo_contracts.dreams import EraseFromDreams
from memrepo_contracts.drive import EraseFromDrive, FindInDrive
from memrepo_contracts.erasure import Erased, Found, Target
from memrepo_contracts.ids import DriveId, is_team
from memrepo_contracts.messages import Actor, Body, Message
from memrepo_contracts.problems import Problem
from memrepo_gateway.dreams.note_usage import UsageRecorder
from memrepo_gateway.mounts.mounted_by import MountedBy
from memrepo_gateway.privacy.job_queue import JobQueue
from memrepo_gateway.transcripts.fingerprints import Fingerprints
from memrepo_gateway.transcripts.scrubber import Scrubber
from memrepo_gateway.transcripts.store import TranscriptStore, subjects_of
from memrepo_notes.erasure.erased_fingerprints import fingerprints_of
from memrepo_notes.erasure.erased_text import ErasedText, quote_in
from memrepo_notes.text.restatements import RestatementIndex
from memrepo_runtime.bus.bus import Bus
from memrepo_runtime.storage.blob_store import BlobStore

QUEUE = "MEMREPO_ERASURES"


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
    """Erases from a drive and all that is held beside it. What it erases is on the shelf, under its id."""

    channel = "memrepo.erasures.waiting"

    format: Literal[1] = 1
    drive: DriveId
    id: str


class ErasureOrder(BaseModel):
    format: Literal[1] = 1
    target: Target
    found: Found


@dataclass(frozen=True)
class Eraser:
    bus: Bus
    queue: JobQueue
    shelf: BlobStore
    transcripts: TranscriptStore
    usage: UsageRecorder
    mounted_by: MountedBy
    fingerprints: Fingerprints

    @classmethod
    async def open(
        cls, bus: Bus, transcripts: TranscriptStore, usage: UsageRecorder, mounted_by: MountedBy, secrets: list[str]
    ) -> "Eraser":
        queue = await JobQueue.open(bus.stores, QUEUE, Erasure)
        # An order whose job was never queued expires.
        return cls(
            bus,
            queue,
            await bus.stores.blob_store("erasures", seconds=7 * 86_400),
            transcripts,
            usage,
            mounted_by,
            Fingerprints(secrets),
        )

    async def find(self, actor: Actor, drive: str, asked: Erase) -> tuple[ErasureOrder, Erased]:
        target = Target(text=asked.text and asked.text.strip("\r\n"), path=asked.path)
        found = await self.bus.ask(FindInDrive(actor=actor, drive=drive, target=target))
        if asked.path is not None:
            target.names, target.quotes = found.paths, list(filter(None, map(quote_in, found.lines)))
        # A count would tell a guest what their host's transcripts hold.
        scrubbers = await self._scrubbers(drive, target, [], with_hosts=is_team(drive))
        for scrubber in scrubbers:
            await scrubber.find()
        dreams = await self.bus.ask(EraseFromDreams(actor=actor, drive=drive, target=target, dry_run=True))
        return ErasureOrder(target=target, found=found), Erased(
            dry_run=asked.dry_run,
            lines=len(found.lines),
            files=found.files,
            commits=found.commits,
            messages=sum(len(scrubber.messages) for scrubber in scrubbers),
            dreams=dreams.count,
        )

    async def erase(self, actor: Actor, drive: str, order: ErasureOrder) -> None:
        job = Erasure(actor=actor, drive=drive, id=uuid4().hex)
        await self.shelf.put(f"{drive}.{job.id}", order.model_dump_json().encode())
        await self.queue.run(job, "erasure")

    async def work(self, job: Erasure) -> None:
        actor, drive, name = job.actor, job.drive, f"{job.drive}.{job.id}"
        if name not in await self.shelf.names(drive):
            return
        order = ErasureOrder.model_validate_json(await self.shelf.get(name))
        # Of a host's transcripts, a guest erases only what was in their own drive.
        with_hosts = is_team(drive) or order.found.commits > 0
        scrubbers = await self._scrubbers(drive, order.target, order.found.lines, with_hosts=with_hosts)
        dreams = EraseFromDreams(actor=actor, drive=drive, target=order.target, is_new_epoch=order.found.commits > 0)
        try:
            # Transcripts and dreams first, so that nothing is left that could write the text into the new history.
            await self.usage.erased(drive, *await asyncio.to_thread(self._digests, drive, order))
            for scrubber in scrubbers:
                await scrubber.scrub()
            await self.bus.ask(dreams)
            rewritten = await self.bus.ask(
                EraseFromDrive(actor=actor, drive=drive, operation=job.id, target=order.target)
            )
            await self.bus.ask(dreams.model_copy(update={"revisions": rewritten.dreams}))
            for scrubber in scrubbers:
                await scrubber.scrub()
        except Problem as problem:
            # Its user has been deleted meanwhile, with all of this.
            if problem.code != "not_found":
                raise
        await self.bus.discard_staged(drive)
        await self.shelf.delete(name)

    async def call_off(self, drive: str) -> None:
        """The drive is being deleted, and its erasures hold text of it."""
        await self.shelf.delete(f"{drive}.*")

    def _digests(self, drive: str, order: ErasureOrder) -> tuple[set[str], list[str]]:
        """For the messages and the imports that come later."""
        target, key = order.target, self.fingerprints.mark_keys(drive)[0]
        marks = fingerprints_of(key, target.text, target.names, order.found.blobs, target.quotes)
        return self.fingerprints.of(drive, target.texts), marks

    async def _scrubbers(self, drive: str, target: Target, lines: list[str], *, with_hosts: bool) -> list[Scrubber]:
        """For the drive's own transcripts, and for those of the sessions that mounted it."""
        erased_text, restatements = await asyncio.to_thread(
            lambda: (ErasedText(target.texts, target.names), RestatementIndex(lines) if lines else None)
        )
        hosts = await self.mounted_by.sessions_of(drive) if with_hosts else []
        subjects = [subjects_of(drive), *(subjects_of(session.drive, session.id) for session in hosts)]
        return [Scrubber(self.transcripts.stream, own, erased_text, restatements) for own in subjects]
