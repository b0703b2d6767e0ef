"""Saves a stored plan, as one commit however often it is tried."""

from collections import Counter
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from itertools import groupby

from memrepo_contracts import ids
from memrepo_contracts.activity import note_key
from memrepo_contracts.dreams import Kind
from memrepo_contracts.drive import ApplyPlan, MarkContradictions
from memrepo_contracts.problems import Problem
from memrepo_dreaming.journal import DreamRecord, DreamStore, Journal, Outcome, Report
from memrepo_dreaming.plan import Planned
from memrepo_dreaming.run.inputs import DREAM, InputReader
from memrepo_runtime.bus import Bus, Outbox
from memrepo_runtime.service import Clock

_DONE: dict[Kind, str] = {
    "add": "added",
    "revise": "revised",
    "merge": "merged",
    "supersede": "updated",
    "prune": "pruned",
    "move": "moved",
    "archive": "archived",
    "index": "relinked",
}


@dataclass(frozen=True)
class PlanSaver:
    bus: Bus
    store: DreamStore
    outbox: Outbox
    clock: Clock

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.clock(), UTC)

    async def save(self, drive: str, record: DreamRecord) -> DreamRecord:
        """Send the dream's plan to the drive, and record the outcome. The record must be marked as `saving`."""
        report = await self.store.report(record)
        planned = report.planned
        discarding = set(record.discarding)
        wanted = await self._still_wanted(drive, record, report) - discarding
        # A step that is left out keeps its number, as an empty one.
        rounds = [
            [asdict(one.step) if at in wanted else {} for at, one in own]
            for _, own in groupby(enumerate(planned), key=lambda pair: pair[1].round)
        ]
        tidied = await self.bus.ask(
            ApplyPlan(
                actor=DREAM,
                drive=drive,
                operation=ids.hashed("dream", record.id, length=24),
                keyed=True,
                base=record.base,
                epoch=record.epoch,
                message=_summary([planned[at] for at in sorted(wanted)]),
                rounds=rounds,
            )
        )
        await self.mark(drive, report.contradictions)
        discarded = discarding.intersection(tidied.skipped)
        outcome = await self.store.put(drive, Outcome(**dict(tidied), discarded=sorted(discarded)))

        def end(journal: Journal) -> DreamRecord:
            stored = journal.require(record.id)
            if stored.saving:
                stored.outcome, stored.revision = outcome, tidied.card.revision if tidied.card.changed else None
                stored.serial = tidied.serial if stored.revision else 0
                journal.end(stored, "applied" if stored.revision else "unchanged", self.now())
                journal.release(report.marks())
                journal.set_aside(report.marks(only=discarded))
            return stored

        ended = await self.store.change(drive, end)
        if ended.outcome != outcome:
            await self.store.discard(outcome)
        return ended

    async def mark(self, drive: str, groups: list[list[str]]) -> None:
        """Have the drive mark those of these contradictions whose entries it has. A refusal does not fail the dream."""
        if not groups:
            return
        try:
            await self.bus.ask(
                MarkContradictions(actor=DREAM, drive=drive, operation=ids.random(24), keyed=False, groups=groups)
            )
        except Problem as problem:
            if not problem.is_refusal:
                raise

    async def _still_wanted(self, drive: str, record: DreamRecord, report: Report) -> set[int]:
        """Return the positions of the actions that may still be taken.

        An action is dropped if it cites a session that has since been deleted or taken off the record, or if it
        archives a note that has since been used.
        """
        reader, planned = InputReader(self.bus, drive), report.planned
        cited = [{evidence.session for evidence in one.action.evidence} for one in planned]
        standing = await reader.standing(set().union(*cited)) | set(report.expired)
        private = set((await self.store.journal(drive)).off_the_record)
        used = (await reader.note_use()).notes if any(one.unused for one in planned) else {}
        return {
            at
            for at, one in enumerate(planned)
            if cited[at] <= standing
            and (one.step.removal == "forgotten" or private.isdisjoint(cited[at]))
            and not (one.unused and used.get(note_key(one.unused), 0) >= record.started_at.timestamp())
        }


def _summary(planned: list[Planned]) -> str:
    """Return the commit message, which counts the actions and quotes no entry."""
    counts = Counter[Kind]()
    for one in planned:
        counts[one.action.kind] += max(len(one.action.before), 1)
    return "Dream: " + ", ".join(f"{verb} {counts[kind]:,}" for kind, verb in _DONE.items() if counts[kind])
