"""Erases from a drive's dreams, or deletes them. A running dream has read the text, so it is stopped first."""

import asyncio
from dataclasses import dataclass
from functools import partial

from memrepo_contracts.dreams import DeleteDreams, EraseFromDreams
from memrepo_contracts.erasure import Count, FoundInDreams
from memrepo_contracts.problems import Problem
from memrepo_dreaming.journal import DreamRecord, DreamRedactor, Journal, Report
from memrepo_dreaming.plan import mark_of
from memrepo_dreaming.rules import Reason
from memrepo_dreaming.run import PlanSaver
from memrepo_runtime.bus import AskAgain

_ERASED = Reason(
    "Something was erased from the drive meanwhile. The next dream reads the same sessions.", "erased_meanwhile"
)


@dataclass
class DreamEraser:
    saver: PlanSaver

    async def erase(self, request: EraseFromDreams) -> FoundInDreams:
        store, drive, target = self.saver.store, request.drive, request.target
        redactor = await asyncio.to_thread(DreamRedactor, target, request.lines)
        stored = await store.objects(drive)
        if not request.dry_run:
            await self._stop(drive)
        found = FoundInDreams()
        for record in (await store.journal(drive)).pages:
            old = await store.report(record)
            new = None if target.all else await asyncio.to_thread(redactor.report, old)
            found.dreams += [record.id] if new != old else []
            found.held += [record.id] if _is_discarded(record, request, changes=new != old) else []
            found.citations += redactor.citations(old) if target.lineage else ()
            if new is not None and not request.dry_run:
                await self._rewrite(request, record, old, new, redactor)
        if not request.dry_run:
            if target.all:
                await store.change(drive, Journal.clear)
            named = {name for record in (await store.journal(drive)).pages for name in record.objects}
            await store.delete(*(name for name in stored if name not in named))
            await store.shred_removed(drive)
            await self.saver.outbox.publish(drive)
        return found

    async def delete(self, request: DeleteDreams) -> Count:
        await self._stop(request.drive)
        # The events that are still in the journal have the dreams' tokens, which must be counted.
        await self.saver.outbox.publish(request.drive)
        if (await self.saver.store.journal(request.drive)).untold:
            raise AskAgain
        return Count(count=await self.saver.store.delete_all(request.drive))

    async def _stop(self, drive: str) -> None:
        def fail(journal: Journal, record: DreamRecord) -> None:
            record.set_error(_ERASED)
            journal.lease = None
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
        self, request: EraseFromDreams, record: DreamRecord, old: Report, new: Report, redactor: DreamRedactor
    ) -> None:
        store, drive = self.saver.store, request.drive
        revision = request.revisions.get(record.serial, record.revision)
        report = record.report if new == old else await store.put(drive, new)
        outcome = record.outcome
        if saved := await store.outcome(record):
            card = await asyncio.to_thread(redactor.card, saved.card, revision or saved.card.revision)
            outcome = outcome if card == saved.card else await store.put(drive, saved.model_copy(update={"card": card}))
        # A mark is a hash of an entry, and the hash of a short text can be guessed.
        keys = request.target.lineage.keys if request.target.lineage else []
        gone = set(old.marks()) - set(new.marks()) | {mark_of(kind, key) for kind in ("prune", "move") for key in keys}

        def change(journal: Journal) -> None:
            stored = journal.find(record.id)
            if stored and stored.objects == record.objects:
                stored.report, stored.outcome, stored.revision = report, outcome, revision
                if _is_discarded(stored, request, changes=new != old):
                    stored.set_error(_ERASED)
                    journal.discard(stored, self.saver.now())
                    journal.release(old.marks())
                    journal.read_again(stored)
            journal.undone, journal.aside = (
                [mark for mark in marks if mark not in gone] for marks in (journal.undone, journal.aside)
            )

        await store.change(drive, change)


def _is_discarded(record: DreamRecord, request: EraseFromDreams, *, changes: bool) -> bool:
    """Return whether a dream awaits review, and can no longer be saved since its plan or the history `changes`."""
    return record.status == "held" and (request.is_new_epoch or changes)
