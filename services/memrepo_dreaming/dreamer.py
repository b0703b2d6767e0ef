"""Runs one dream, from its place in the queue to its end."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from uuid import uuid4

from opentelemetry import trace

from memrepo_contracts.activity import AskForDigest, Transcript
from memrepo_contracts.policy import Decide
from memrepo_contracts.problems import Problem
from memrepo_dreaming.gathering import DREAM, Gatherer
from memrepo_dreaming.journal import Journal, Lease, Page
from memrepo_dreaming.model.errors import ModelFailed, OverCap
from memrepo_dreaming.planning import cautious
from memrepo_dreaming.planning.material import Material
from memrepo_dreaming.planning.plan import Plan
from memrepo_dreaming.reports import Report
from memrepo_dreaming.saving import Saver
from memrepo_dreaming.settings import Settings
from memrepo_notes.files import File
from memrepo_notes.limits import Limits
from memrepo_runtime.jobs import Later
from memrepo_runtime.stores import OUTAGE
from memrepo_runtime.telemetry import Telemetry

if TYPE_CHECKING:
    from memrepo_dreaming.model.advisor import Advisor

# A model that never finishes must not leave a drive without any dream.
_MAX_CAPS = 2


class Dreamer:
    def __init__(self, saver: Saver, advisor: "Advisor | None", settings: Settings, telemetry: Telemetry) -> None:
        self.saver = saver
        self.advisor = advisor
        self.settings = settings
        self.finder = settings.finder
        self.log = telemetry.log
        self._dreams = telemetry.counter("dreams", "Dreams that ended, by how.", "status")
        self._tokens = telemetry.counter("model_tokens", "Tokens that dreams used.", "kind")
        self._seconds = telemetry.seconds("dream", "Dreams, from their start to their end.", slow=True)
        self.fallbacks = telemetry.counter("model_fallbacks", "Dreams that ran without the model, since it failed.")
        self.internal_errors = telemetry.internal_errors
        for status in ("applied", "unchanged", "held", "failed"):
            self._dreams.labels(status)
        for kind in ("input", "output"):
            self._tokens.labels(kind)

    async def dream(self, drive: str, dream: str) -> None:
        """Safe to run twice. Raises `Later` while another dream of the drive runs."""
        started = time.monotonic()
        page = await _Run(self, drive, dream).to_end()
        if page:
            self._seconds.observe(time.monotonic() - started)
            await self.saver.outbox.tell(drive)
            trace.get_current_span().set_attributes({"memrepo.drive": drive, "memrepo.dream.status": page.status})
            self._dreams.labels(page.status).inc()
            self._tokens.labels("input").inc(page.usage.input_tokens)
            self._tokens.labels("output").inc(page.usage.output_tokens)
            self.log.info("dreamed", drive=drive, dream=dream, status=page.status, revision=page.revision)


@dataclass
class _Run:
    dreamer: Dreamer
    drive: str
    dream: str

    def __post_init__(self) -> None:
        self._bus, self._store = self.dreamer.saver.bus, self.dreamer.saver.store
        self._now = self.dreamer.saver.now
        self._settings = self.dreamer.settings
        self._gatherer = Gatherer(self._bus, self.drive)
        self._holder = uuid4().hex[:12]

    async def to_end(self) -> Page | None:
        claimed = await self._store.change(self.drive, self._claim)
        if claimed is None:
            return None
        journal, page, was_cut_off = claimed
        beating = asyncio.create_task(self._beat(page))
        try:
            if was_cut_off and not page.saving:
                return await self._fail(page, "Its worker stopped. The next dream reads the same sessions.")
            return await self._attempt(journal, page)
        except asyncio.CancelledError:
            # The service is stopping, which is no fault of this dream.
            with suppress(Later, *OUTAGE):
                await self._store.change(self.drive, self._put_back)
            raise
        finally:
            beating.cancel()
            with suppress(*OUTAGE):
                await self._store.change(self.drive, self._release)

    def _claim(self, journal: Journal) -> tuple[Journal, Page, bool] | None:
        page = journal.find(self.dream)
        if page is None or page.status not in ("queued", "running"):
            return None
        # A lease runs on the wall clock, whatever dates the dream.
        if journal.lease and journal.lease.until > time.time():
            raise Later
        self._renew(journal)
        was_cut_off = page.status == "running"
        if not was_cut_off:
            page.status, page.started_at, page.model = "running", self._now(), self._settings.dream_model
        return journal, page, was_cut_off

    async def _attempt(self, journal: Journal, page: Page) -> Page:
        try:
            if not page.saving:
                page = await self._plan(journal, page)
            return await self.dreamer.saver.save(self.drive, page) if page.saving else page
        except Later:
            raise
        except OverCap as cap:
            page.capped = True
            return await self._fail(page, f"{cap} The next dream reads the same sessions.")
        except Exception as error:
            if page.saving and not (isinstance(error, Problem) and error.is_refusal):
                # It may be in the drive, so it is tried until that is known.
                raise
            if not isinstance(error, (Problem, *OUTAGE)):
                self.dreamer.log.error("dream failed", exc_info=error)
                self.dreamer.internal_errors.inc()
            why = error.detail if isinstance(error, Problem) else "memrepo failed. Its log has the cause."
            return await self._fail(page, why)

    async def _plan(self, journal: Journal, page: Page) -> Page:
        gatherer, settings = self._gatherer, self._settings
        # The messages first: whatever was forgotten before they were read is then in the history.
        unread = await gatherer.unread(journal.read, with_tools=bool(self.dreamer.advisor))
        report = Report(sessions=[transcript.session for transcript in unread.transcripts])
        if report.sessions:
            await self._keep(page, report)
        notes = await gatherer.notes()
        commits = await gatherer.commits(notes.revision, unread.transcripts)
        journal = await self._notice_reverts(journal, {commit.undoes for commit in commits if commit.undoes})
        material = Material(
            files={path: File(data) for path, data in notes.files.items()},
            now=self.dreamer.saver.clock(),
            transcripts=unread.transcripts,
            earlier=await self._earlier(journal, unread.transcripts),
            commits=commits,
            sources=notes.sources,
            usage=await gatherer.usage(),
            declined=journal.declined(page),
            limits=Limits(**notes.limits),
            stale_days=settings.dream_stale_days,
            stale_sessions=settings.dream_stale_sessions,
        )
        plan = await self._with_model(journal, page, material)
        plan = plan or await asyncio.to_thread(cautious.dream, material, self.dreamer.finder)
        report.planned, report.refused = plan.planned, list(dict.fromkeys(plan.refused))
        if report.planned or report.refused:
            await self._keep(page, report)
        page.through, page.base, page.epoch = unread.through, notes.serial, notes.epoch
        page.held_because = await self._why_hold(plan, page)
        if unread.more or (page.held_because and not page.review and report.sessions):
            await self._ask_for_digest()
        return await self._write(page, lambda journal, stored: self._decide(journal, stored, report))

    async def _earlier(self, journal: Journal, unread: list[Transcript]) -> list[Transcript]:
        """A session that is backfilled may teach what one that was read already has taken back."""
        last = max((page.started_at for page in journal.pages if 0 < page.through <= journal.read), default=None)
        if last and any(said.at < last for transcript in unread for said in transcript.messages):
            return (await self._gatherer.unread(0, with_tools=False)).transcripts
        return []

    async def _with_model(self, journal: Journal, page: Page, material: Material) -> Plan | None:
        advisor = self.dreamer.advisor
        if advisor is None:
            return None
        try:
            if journal.caps_in_a_row >= _MAX_CAPS:
                raise ModelFailed(f"The model did not finish the last {_MAX_CAPS} dreams.")
            plan = Plan(material, self.dreamer.finder)
            await advisor.dream(plan, journal.reviewed, page.usage, self._may_read)
        except ModelFailed as failure:
            page.error = f"{failure} The cautious dream ran instead."
            self.dreamer.fallbacks.inc()
            return None
        return plan

    async def _why_hold(self, plan: Plan, page: Page) -> str | None:
        if not plan.planned:
            return None
        return await asyncio.to_thread(plan.why_hold) or ("A review was asked for." if page.review else None)

    def _decide(self, journal: Journal, page: Page, report: Report) -> None:
        if page.held_because:
            # What removes nothing need not wait with the rest: the next scheduled dream takes it up.
            journal.set_aside(report.marks(only_losses=not page.review))
            journal.end(page, "held", self._now())
        elif report.planned:
            page.saving = True
        else:
            journal.end(page, "unchanged", self._now())

    async def _may_read(self, session: str | None) -> bool:
        """Before each call of the model. Raises if memory has been turned off."""
        await self._bus.ask(Decide(actor=DREAM, drive=self.drive, action="write"))
        return session is None or bool(await self._gatherer.standing({session}))

    async def _notice_reverts(self, journal: Journal, revisions: set[str]) -> Journal:
        """A dream whose commit was reverted like any other is undone."""
        for page in journal.pages:
            if page.status == "applied" and page.revision in revisions:
                journal = await self.dreamer.saver.undone(self.drive, page)
        return journal

    async def _keep(self, page: Page, report: Report) -> None:
        old, page.report = page.report, await self._store.put(self.drive, report)
        try:
            await self._write(page)
        except Later:
            # An erasure has stopped the dream, and may have looked for its objects already.
            await self._store.discard(page.report)
            raise
        await self._store.discard(*filter(None, [old]))

    async def _fail(self, page: Page, why: str) -> Page:
        page.error = why
        await self._ask_for_digest()
        return await self._write(page, lambda journal, stored: journal.end(stored, "failed", self._now()))

    async def _ask_for_digest(self) -> None:
        with suppress(Problem):
            await self._bus.ask(AskForDigest(actor=DREAM, drive=self.drive))

    async def _beat(self, page: Page) -> None:
        def renew(journal: Journal) -> None:
            self._check_lease(journal)
            self._renew(journal)
            # So that a dream whose worker is killed still shows what it used.
            journal.require(self.dream).usage = page.usage.model_copy()

        while True:
            await asyncio.sleep(self._settings.dream_lease_seconds / 5)
            with suppress(Later, *OUTAGE):
                await self._store.change(self.drive, renew)

    async def _write(self, page: Page, then: Callable[[Journal, Page], None] = lambda *_: None) -> Page:
        def write(journal: Journal) -> Page:
            self._check_lease(journal)
            stored = page.model_copy(deep=True)
            journal.pages = [stored if old.id == page.id else old for old in journal.pages]
            then(journal, stored)
            return stored

        return await self._store.change(self.drive, write)

    def _check_lease(self, journal: Journal) -> None:
        if journal.lease is None or journal.lease.holder != self._holder:
            raise Later

    def _renew(self, journal: Journal) -> None:
        journal.lease = Lease(holder=self._holder, until=time.time() + self._settings.dream_lease_seconds)

    def _put_back(self, journal: Journal) -> None:
        self._check_lease(journal)
        page = journal.require(self.dream)
        if page.status == "running" and not page.saving:
            page.status = "queued"

    def _release(self, journal: Journal) -> None:
        if journal.lease and journal.lease.holder == self._holder:
            journal.lease = None
