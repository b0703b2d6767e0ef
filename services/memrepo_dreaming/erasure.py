"""Erases text from a drive's dreams, or deletes them. A running dream has read the text, so it is stopped first."""

import asyncio
from dataclasses import dataclass
from functools import partial

from memrepo_contracts.dreams import DeleteDreams, EraseFromDreams
from memrepo_contracts.erasure import Count
from memrepo_contracts.problems import Problem
from memrepo_dreaming.journal import DreamRecord, Journal, Report, card_without, report_without
from memrepo_dreaming.run import PlanSaver
from memrepo_notes.erasure import ErasedText

_ERASED = "Something was erased from the drive meanwhile. The next dream reads the same sessions."


@dataclass
class DreamEraser:
    saver: PlanSaver

    async def erase(self, request: EraseFromDreams) -> Count:
        store, drive = self.saver.store, request.drive
        needles = ErasedText(request.target.texts, request.target.names)
        stored = await store.objects(drive)
        if not request.dry_run:
            await self._stop(drive)
        count = 0
        for record in (await store.journal(drive)).pages:
            old = await store.report(record)
            new = await asyncio.to_thread(report_without, old, needles)
            count += new != old
            if not request.dry_run:
                await self._rewrite(request, record, old, new, needles)
        if not request.dry_run:
            named = {name for record in (await store.journal(drive)).pages for name in record.objects}
            await store.delete(*(name for name in stored if name not in named))
            await self.saver.outbox.publish(drive)
        return Count(count=count)

    async def delete(self, request: DeleteDreams) -> Count:
        await self._stop(request.drive)
        return Count(count=await self.saver.store.delete_all(request.drive))

    async def _stop(self, drive: str) -> None:
        def fail(journal: Journal, record: DreamRecord) -> None:
            record.error, journal.lease = _ERASED, None
            journal.end(record, "failed", self.saver.now())

        def stop(journal: Journal) -> list[DreamRecord]:
            for record in journal.pages:
                if record.status == "running" and not record.saving:
                    fail(journal, record)
                record.tidied = record.tidied and (record.tidied[0], "")
            # The path of the last note that a model saw may be what is erased.
            journal.tidied = journal.tidied[0], ""
            return [record for record in journal.pages if record.saving]

        def give_up(dream: str, journal: Journal) -> None:
            if (record := journal.require(dream)).saving:
                fail(journal, record)

        # A dream that is being saved may yet reach the drive, so it is finished first and then erased from.
        for record in await self.saver.store.change(drive, stop):
            try:
                await self.saver.save(drive, record)
            except Problem as problem:
                if not problem.is_refusal:
                    raise
                await self.saver.store.change(drive, partial(give_up, record.id))

    async def _rewrite(
        self, request: EraseFromDreams, record: DreamRecord, old: Report, new: Report, needles: ErasedText
    ) -> None:
        store, drive = self.saver.store, request.drive
        revision = request.revisions.get(record.serial, record.revision)
        report = record.report if new == old else await store.put(drive, new)
        outcome = record.outcome
        if saved := await store.outcome(record):
            card = await asyncio.to_thread(card_without, saved.card, needles, revision or saved.card.revision)
            outcome = outcome if card == saved.card else await store.put(drive, saved.model_copy(update={"card": card}))
        # A mark is a hash of an entry, and the hash of a short text can be guessed.
        gone = set(old.marks()) - set(new.marks())

        def change(journal: Journal) -> None:
            stored = journal.find(record.id)
            if stored and stored.objects == record.objects:
                stored.report, stored.outcome, stored.revision = report, outcome, revision
                if stored.status == "held" and (request.is_new_epoch or new != old):
                    stored.error = _ERASED
                    journal.discard(stored, self.saver.now())
                    journal.release(old.marks())
                    journal.read_again(stored)
            journal.undone, journal.aside = (
                [mark for mark in marks if mark not in gone] for marks in (journal.undone, journal.aside)
            )

        await store.change(drive, change)
