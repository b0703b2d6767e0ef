"""Keeps the journal in step with the drive, which alone knows whether a dream's commit is reverted.

A dream is undone for as long as its commit is reverted, by whichever route, and no dream then repeats its actions. The
journal is brought up to date before each use, and keeps the marks of those actions after it has dropped the dream.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

from memrepo_contracts.cards import Reversal
from memrepo_contracts.dreams import Dream
from memrepo_contracts.drive import FindReverted
from memrepo_dreaming.journal import DreamRecord, Journal
from memrepo_dreaming.run.inputs import DREAM
from memrepo_dreaming.run.save_plan import PlanSaver


@dataclass
class RevertFollower:
    saver: PlanSaver
    drive: str
    newest: dict[str, Reversal] = field(default_factory=dict)  # by dream, its latest undoing or restoring

    async def follow(self, journal: Journal, records: Iterable[DreamRecord] | None = None) -> Journal:
        """Return the journal with the state that these dreams, or all, have now."""
        saved = [record for record in (journal.pages if records is None else records) if record.revision]
        if not saved:
            return journal
        store, serials = self.saver.store, [record.serial for record in saved]
        found = (await self.saver.bus.ask(FindReverted(actor=DREAM, drive=self.drive, serials=serials))).by_serial
        self.newest = {record.id: found[record.serial] for record in saved if record.serial in found}
        turned = {
            record.id: one.restores
            for record in saved
            if (one := self.newest.get(record.id)) and one.restores == (record.status == "undone")
        }
        if not turned:
            return journal
        # Two dreams may have the same mark, so those that stay undone give theirs again.
        needed = (one for one in journal.pages if one.id in turned or (one.status == "undone" and any(turned.values())))
        marks = {record.id: (await store.report(record)).marks() for record in needed}

        def turn(journal: Journal) -> Journal:
            records = [record for record in journal.pages if record.id in marks]
            for record in sorted(records, key=lambda record: not turned.get(record.id)):
                (journal.restore if turned.get(record.id) else journal.undo)(record, marks[record.id])
            return journal

        return await store.change(self.drive, turn)

    async def dream(self, record: DreamRecord) -> Dream:
        """Return a dream that has been followed. Its card says what undoing it did."""
        dream, newest = await self.saver.store.dream(record), self.newest.get(record.id)
        if dream.card and newest and not newest.restores:
            dream.card.reverted = newest
        return dream
