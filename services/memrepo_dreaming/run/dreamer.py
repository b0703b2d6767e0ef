"""Runs one dream, from its place in the queue to its end."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from opentelemetry import trace

from memrepo_contracts.activity import AskForDigest, Transcript
from memrepo_contracts.orgs import Dreaming
from memrepo_contracts.problems import Problem
from memrepo_dreaming.journal import DreamRecord, Journal, Report
from memrepo_dreaming.llm import ModelReader
from memrepo_dreaming.plan import (
    DreamInputs,
    Exclusions,
    Plan,
    contradictions,
    episodes_of,
    explicit_lessons,
    housekeeping,
    on_the_record,
)
from memrepo_dreaming.provider.catalog import ModelCatalog
from memrepo_dreaming.rules import Reason, cause_of
from memrepo_dreaming.run import org_settings
from memrepo_dreaming.run.dependencies import dependencies
from memrepo_dreaming.run.inputs import DREAM, InputReader
from memrepo_dreaming.run.lease import DreamLease
from memrepo_dreaming.run.memory_budget import MemoryBudget, NoMemory, Spend
from memrepo_dreaming.run.reverts import RevertFollower
from memrepo_dreaming.run.save_plan import PlanSaver
from memrepo_dreaming.run.withdraw import withdraw_sessions
from memrepo_dreaming.settings import DreamingSettings
from memrepo_notes.files import File
from memrepo_notes.limits import Limits
from memrepo_runtime.bus import RetryLater
from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.telemetry import Telemetry

_STOPPED = Reason("Its worker stopped. The next dream reads the same sessions.", "interrupted")


class Dreamer:
    def __init__(
        self, saver: PlanSaver, models: ModelCatalog, settings: DreamingSettings, telemetry: Telemetry
    ) -> None:
        self.saver = saver
        self.models = models
        self.settings = settings
        self.scanner = settings.secret_scanner
        self.log = telemetry.log
        self.memory = MemoryBudget()
        self._dreams = telemetry.counter("dreams", "Dreams that ended, by how.", "status")
        self._tokens = telemetry.counter("model_tokens", "Tokens that dreams used.", "kind")
        self._seconds = telemetry.seconds("dream", "Dreams, from their start to their end.", slow=True)
        self.fallbacks = telemetry.counter(
            "model_fallbacks", "Dreams in which the model did not read all that was new."
        )
        self._withheld = telemetry.counter(
            "model_withheld", "Dreams that did without their organization's model, by why.", "reason"
        )
        for reason in org_settings.WITHOUT_MODEL:
            self._withheld.labels(reason)
        self.internal_errors = telemetry.internal_errors
        for status in ("applied", "unchanged", "held", "failed"):
            self._dreams.labels(status)
        for kind in ("input", "output"):
            self._tokens.labels(kind)

    async def dream(self, drive: str, dream: str) -> None:
        """Run a queued dream, which is safe to do twice.

        Raise `RetryLater` while another dream of the drive runs, or while there is no memory for this one.
        """
        started = time.monotonic()
        try:
            self.memory.require_room(drive)
            record = await _Run(self, drive, dream).to_end()
        except NoMemory:
            raise RetryLater from None
        if record:
            self._seconds.observe(time.monotonic() - started)
            await self.saver.outbox.publish(drive)
            trace.get_current_span().set_attributes({"memrepo.drive": drive, "memrepo.dream.status": record.status})
            self._dreams.labels(record.status).inc()
            self._tokens.labels("input").inc(record.usage.input_tokens)
            self._tokens.labels("output").inc(record.usage.output_tokens)
            if record.model_withheld:
                self._withheld.labels(record.model_withheld).inc()
            self.log.info("dreamed", drive=drive, dream=dream, status=record.status, revision=record.revision)


@dataclass
class _Run:
    dreamer: Dreamer
    drive: str
    dream: str

    def __post_init__(self) -> None:
        self._bus, self._store = self.dreamer.saver.bus, self.dreamer.saver.store
        self._now = self.dreamer.saver.now
        self._settings = self.dreamer.settings
        self._input_reader = InputReader(self._bus, self.drive)
        self._unanswered: set[str] = set()
        self._lease = DreamLease(self.dreamer.saver, self.drive, self.dream, self._settings.dream_lease_seconds)

    async def to_end(self) -> DreamRecord | None:
        claimed = await self._lease.take()
        if claimed is None:
            return None
        journal, record, was_cut_off = claimed
        beating = asyncio.create_task(self._lease.beat(record))
        try:
            if was_cut_off and not record.saving:
                return await self._fail(record, _STOPPED)
            return await self._withdraw(journal, await self._attempt(journal, record))
        except (asyncio.CancelledError, NoMemory):
            # The service is stopping or is short of memory, which is no fault of this dream.
            with suppress(RetryLater, *OUTAGE):
                await self._lease.queue_again()
            raise
        finally:
            beating.cancel()
            await self._lease.release()

    async def _attempt(self, journal: Journal, record: DreamRecord) -> DreamRecord:
        try:
            if not record.saving:
                with self.dreamer.memory.spending(self.drive) as spend:
                    record = await self._plan(journal, record, spend)
            return await self.dreamer.saver.save(self.drive, record) if record.saving else record
        except (RetryLater, NoMemory):
            raise
        except Exception as error:
            if record.saving and not (isinstance(error, Problem) and error.is_refusal):
                # The plan may have reached the drive, so the job is retried until that is known.
                raise
            if not isinstance(error, (Problem, *OUTAGE)):
                self.dreamer.log.error("dream failed", exc_info=error)
                self.dreamer.internal_errors.inc()
            if isinstance(error, Problem):
                return await self._fail(record, Reason(error.detail, "failed", problem=error.code))
            return await self._fail(record, Reason("memrepo failed. Its log has the cause.", "failed"))

    async def _withdraw(self, before: Journal, record: DreamRecord) -> DreamRecord:
        """Remove from the reports the sessions that this dream took off the record, or that were deleted meanwhile."""
        # If this fails, they are still left out whenever a report is shown.
        with suppress(Problem, *OUTAGE):
            is_same = (await self._store.journal(self.drive)).off_the_record == before.off_the_record
            await withdraw_sessions(self._store, self._input_reader, only=record.id if is_same else None)
        return record

    async def _plan(self, journal: Journal, record: DreamRecord, spend: Spend) -> DreamRecord:
        input_reader, settings = self._input_reader, self._settings
        permit = await org_settings.permit_to_dream(self._bus, self.drive)
        dreaming = org_settings.check_on(org_settings.dreaming_of(permit))
        choice = await org_settings.choose_model(dreaming, self.dreamer.models, self._lease.share)
        record.model, record.model_withheld = choice.client.model if choice.client else None, choice.withheld
        if choice.client and journal.model_read:
            journal = await self._lease.rewind_for_model()
        # The messages are read first, so the history holds whatever was forgotten before they were read.
        unread = await input_reader.unread(journal.read, journal.progress, spend, with_tools=bool(choice.client))
        report = Report(sessions=[transcript.session for transcript in unread.transcripts])
        if report.sessions:
            await self._lease.write_report(record, report)
        notes = await input_reader.notes(spend)
        commits = await input_reader.commits(notes.revision, unread.transcripts, spend)
        journal = await RevertFollower(self.dreamer.saver, self.drive).follow(journal)
        inputs = DreamInputs(
            files={path: File(data, keeps_parse=True) for path, data in notes.files.items()},
            now=self.dreamer.saver.clock(),
            transcripts=unread.transcripts,
            earlier=await self._earlier(journal, unread.transcripts, spend),
            commits=commits,
            sources=notes.sources,
            note_use=await input_reader.note_use(),
            declined=journal.declined,
            off_the_record=frozenset(journal.off_the_record),
            limits=Limits(**notes.limits).within(permit.max_drive_bytes),
            other_bytes=notes.other_bytes,
            guidance=dreaming.guidance,
            stale_days=settings.dream_stale_days,
            stale_sessions=settings.dream_stale_sessions,
        )
        plan = Plan(inputs, self.dreamer.scanner)
        read, has_read = await self._learn(plan, journal, record, dreaming, choice)
        await asyncio.to_thread(housekeeping.keep_house, plan)
        if has_read:
            firsts = {one.session: one.messages[0].number for one in unread.transcripts}
            report.sessions = [session for session, first in firsts.items() if read.get(session, 0) > first]
            report.read = {session: (firsts[session], read[session]) for session in report.sessions}
        report.known, report.passed = plan.known, plan.passed
        report.planned, report.left_out, report.refused = plan.planned, plan.left_out, list(dict.fromkeys(plan.refused))
        held = await self._why_hold(plan, record, await self._still(dreaming))
        if held:
            needs = await asyncio.to_thread(dependencies, inputs.files, plan.planned)
            for planned, needed in zip(plan.planned, needs, strict=True):
                planned.action.needs = needed
        standing = await asyncio.to_thread(contradictions.left_standing, plan)
        report.contradictions = standing if plan.planned else []
        if held or not plan.planned:
            # A mark changes no note, so those on entries that the drive has already wait for no review.
            await self.dreamer.saver.mark(self.drive, standing)
        if record.report or report != Report():
            await self._lease.write_report(record, report)
        record.since, record.base, record.epoch = journal.read, notes.serial, notes.epoch
        record.through, record.progress = unread.after(journal.progress, read)
        record.held_because, record.held_cause = held and str(held), cause_of(held)
        if record.model_withheld:
            since = journal.model_read[0] if journal.model_read else journal.read
            is_unfinished = await input_reader.has_messages(since)
        else:
            is_unfinished = unread.more or record.through < unread.through or bool(record.error)
        if is_unfinished:
            await self._ask_for_digest()

        def decide(journal: Journal, stored: DreamRecord) -> None:
            journal.keep_off_the_record(plan.off_the_record)
            journal.keep_unanswered(self._unanswered)
            if stored.model_withheld and unread.transcripts:
                journal.keep_for_model()
            if stored.held_because:
                journal.set_aside(report.marks())
                journal.end(stored, "held", self._now())
            elif report.planned:
                stored.saving = True
            else:
                journal.end(stored, "unchanged" if has_read else "failed", self._now())

        return await self._lease.write(record, decide)

    async def _learn(
        self, plan: Plan, journal: Journal, record: DreamRecord, dreaming: Dreaming, choice: org_settings.ModelChoice
    ) -> tuple[dict[str, int], bool]:
        """Return the number of each session's first unread message, and False if a model failed to read anything."""
        transcripts = plan.inputs.transcripts
        episodes = await asyncio.to_thread(on_the_record, plan, episodes_of(transcripts))
        ends = {one.session: one.messages[-1].number + 1 for one in transcripts}
        if choice.client:
            exclusions = await asyncio.to_thread(Exclusions, plan, episodes)
            calls, search = choice.client.calls(record.usage, choice.tokens), self._input_reader.search
            standing = partial(self._standing, record, dreaming)
            reader = ModelReader(plan, exclusions, calls, search, standing, journal.tidied, journal.unanswered)
            await reader.read(episodes)
            await self._lease.renew(record, is_last=True)
            record.tidied, self._unanswered = reader.tidied, reader.unanswered
            is_used_up = reader.is_out_of_tokens and choice.tokens < choice.client.max_tokens
            if is_used_up:
                record.set_error(org_settings.CUT_SHORT)
            elif reader.error:
                code = "too_much" if reader.is_out_of_tokens else "model_failed"
                record.set_error(Reason(f"{reader.error} The next dream reads what this one could not.", code))
                self.dreamer.fallbacks.inc()
            if reader.has_read or not is_used_up:
                private = {session: ends[session] for session in plan.off_the_record & ends.keys()}
                return reader.progress | private, reader.has_read or not reader.error
            record.model_withheld = "allowance"
            episodes = [episode for episode in episodes if episode.session not in plan.off_the_record]
        if record.model_withheld:
            record.set_error(org_settings.WITHOUT_MODEL[record.model_withheld])
        exclusions = await asyncio.to_thread(Exclusions, plan, episodes, dreaming.guidance)
        await asyncio.to_thread(explicit_lessons.learn, plan, episodes, exclusions)
        return ends, True

    async def _earlier(self, journal: Journal, unread: list[Transcript], spend: Spend) -> list[Transcript]:
        """Return all transcripts if a session is backfilled, since a later one may have taken its lessons back."""
        last = max((record.started_at for record in journal.pages if 0 < record.through <= journal.read), default=None)
        if last and any(said.at < last for transcript in unread for said in transcript.messages):
            return (await self._input_reader.unread(0, {}, spend, with_tools=False)).transcripts
        return []

    async def _why_hold(self, plan: Plan, record: DreamRecord, dreaming: Dreaming) -> str | None:
        if not plan.planned:
            return None
        why = await asyncio.to_thread(plan.why_hold) or org_settings.why_review(dreaming, plan)
        return why or (Reason("A review was asked for.", "review_asked") if record.review else None)

    async def _still(self, began_with: Dreaming) -> Dreaming:
        """Return the organization's settings as they are now, or raise if the dream may not go on under them."""
        now = org_settings.check_on(org_settings.dreaming_of(await org_settings.permit_to_dream(self._bus, self.drive)))
        if (now.model, now.guidance) != (began_with.model, began_with.guidance):
            detail = "The organization's model or guidance changed meanwhile. The next dream reads the same sessions."
            raise Problem("mismatch", detail)
        return now

    async def _standing(self, record: DreamRecord, dreaming: Dreaming, sessions: set[str]) -> set[str]:
        """Return the sessions that still exist, or raise if the dream must end. It precedes each model call."""
        org_settings.check_not_lowered(dreaming, await self._still(dreaming))
        # An erasure takes the lease, and the prompt may hold what it has erased.
        await self._lease.confirm(record)
        return await self._input_reader.standing(sessions)

    async def _fail(self, record: DreamRecord, why: str) -> DreamRecord:
        record.set_error(why)
        await self._ask_for_digest()
        return await self._lease.write(record, lambda journal, stored: journal.end(stored, "failed", self._now()))

    async def _ask_for_digest(self) -> None:
        with suppress(Problem):
            await self._bus.ask(AskForDigest(actor=DREAM, drive=self.drive))
