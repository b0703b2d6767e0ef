"""Gathers the journal, the reports and the notes that explain a session's messages."""

import asyncio
from dataclasses import dataclass

from memrepo_contracts.dreams import ExplainMessages, Explanations
from memrepo_dreaming.journal import DreamRecord
from memrepo_dreaming.plan import DreamInputs, Plan
from memrepo_dreaming.run.dreamer import Dreamer
from memrepo_dreaming.run.explain.memory import PresentMemory
from memrepo_dreaming.run.explain.outcomes import PastDream, SessionOutcomes
from memrepo_dreaming.run.inputs import InputReader
from memrepo_dreaming.run.memory_budget import Spend
from memrepo_dreaming.run.reverts import RevertFollower
from memrepo_notes.files import File
from memrepo_runtime.fairness import FairQueue


@dataclass
class MessageExplainer:
    dreamer: Dreamer

    def __post_init__(self) -> None:
        self._store = self.dreamer.saver.store
        self._turns = FairQueue("explanations", 4, per_org=2)

    async def explain(self, request: ExplainMessages, *, is_off: bool) -> Explanations:
        async with self._turns.turn():
            journal = await self._store.journal(request.drive)
            journal = await RevertFollower(self.dreamer.saver, request.drive).follow(journal)
            positions = [said.position for said in request.messages]
            # The others have read nothing yet, or began after all of these messages had been read.
            records = [
                record
                for record in reversed(journal.pages)
                if record.status not in ("queued", "running", "failed") and (record.since or 0) < max(positions)
            ]
            dreams = [await self._past(record, request.session) for record in records]
            is_read = journal.read >= min(positions) or any(dream.read for dream in dreams)

            def explain(inputs: DreamInputs) -> Explanations:
                memory = PresentMemory(Plan(inputs, self.dreamer.scanner), request.source)
                return Explanations(
                    explanations=SessionOutcomes(request, journal, dreams, memory, is_off).explain_all()
                )

            with self.dreamer.memory.spending(request.drive) as spend:
                inputs = await self._notes(request, spend) if is_read else DreamInputs(files={}, now=0)
                return await asyncio.to_thread(explain, inputs)

    async def _past(self, record: DreamRecord, session: str) -> PastDream:
        report = await self._store.report(record)
        outcome = await self._store.outcome(record) if session in report.sessions else None
        return PastDream(record, report, session, outcome)

    async def _notes(self, request: ExplainMessages, spend: Spend) -> DreamInputs:
        self.dreamer.memory.require_room(request.drive)
        reader = InputReader(self.dreamer.saver.bus, request.drive, request.actor)
        notes = await reader.notes(spend)
        return DreamInputs(
            files={path: File(data, keeps_parse=True) for path, data in notes.files.items()},
            now=self.dreamer.saver.clock(),
            commits=await reader.commits(notes.revision, [], spend),
            sources=notes.sources,
        )
