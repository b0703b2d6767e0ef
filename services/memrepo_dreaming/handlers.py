"""Handles the daily digests, and callers' requests to start, show, approve, discard or undo a dream."""

from dataclasses import dataclass
from typing import Any, Literal

from memrepo_contracts import ids
from memrepo_contracts.activity import AskForDigest, Digest
from memrepo_contracts.dreams import Action as DreamAction
from memrepo_contracts.dreams import (
    DeleteDreams,
    Dream,
    DreamPage,
    DreamRequest,
    EraseFromDreams,
    ExplainMessages,
    Explanations,
    ExportDreams,
    ListDreams,
    ReadDream,
    ReviewDream,
    StartDream,
    WithdrawSessions,
)
from memrepo_contracts.drive import RevertCommit
from memrepo_contracts.erasure import Count, FoundInDreams
from memrepo_contracts.ids import DriveId
from memrepo_contracts.messages import Message
from memrepo_contracts.orgs import Dreaming
from memrepo_contracts.policy import Action, Decide
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_dreaming.erasure import DreamEraser
from memrepo_dreaming.journal import DreamRecord, Journal
from memrepo_dreaming.run import (
    DREAM,
    AskedQueue,
    Dreamer,
    InputReader,
    RevertFollower,
    TokenShare,
    org_settings,
    withdraw_sessions,
)
from memrepo_dreaming.run.explain import MessageExplainer

QUEUE = "MEMREPO_DREAM_QUEUE"

# A page of dreams ends early once it shows this many entries.
_PAGE_ENTRIES = 5_000


class AskedDream(Message):
    """A dream that someone waits for. It has a queue of its own, so that it does not stand behind the day's digests."""

    channel = "memrepo.dreams.asked"

    format: Literal[1] = 1
    drive: DriveId
    dream: str


@dataclass
class DreamHandlers:
    dreamer: Dreamer
    queue: AskedQueue

    def __post_init__(self) -> None:
        self._saver = self.dreamer.saver
        self._bus, self._store = self._saver.bus, self._saver.store
        self._explainer = MessageExplainer(self.dreamer)

    async def on_digest(self, digest: Digest) -> None:
        new = DreamRecord(
            id=ids.hashed("dream", digest.drive, str(digest.due), length=20),
            status="queued",
            trigger="digest",
            started_at=self._saver.now(),
        )
        journal = await self._store.journal(digest.drive)
        # A dream that has begun is run to its end even while memory is off, so that it is marked as failed.
        if not journal.find(new.id) and not await self._is_due(digest, journal):
            return
        await self._store.change(digest.drive, lambda journal: journal.enqueue_due(new, digest.due))
        for record in reversed((await self._store.journal(digest.drive)).pages):
            # A digest replaces the one before it, so the dreams of earlier digests are run here too.
            if record.trigger == "digest" and record.status in ("queued", "running"):
                await self.dreamer.dream(digest.drive, record.id)

    async def on_asked(self, asked: AskedDream) -> None:
        await self.dreamer.dream(asked.drive, asked.dream)

    async def handle(self, request: DreamRequest[Any]) -> Dream | DreamPage | Count | FoundInDreams | Explanations:
        if isinstance(request, WithdrawSessions):
            reader = InputReader(self._bus, request.drive)
            count = await withdraw_sessions(self._store, reader, deleting=request.deleting, is_expiry=request.is_expiry)
            return Count(count=count)
        if isinstance(request, EraseFromDreams | DeleteDreams):
            await self._bus.ask(Decide(actor=request.actor, drive=request.drive, action="erase"))
            eraser = DreamEraser(self._saver)
            return await (eraser.erase(request) if isinstance(request, EraseFromDreams) else eraser.delete(request))
        action: Action = "export" if isinstance(request, ExportDreams) else "write" if request.writes else "read"
        permit = await self._bus.ask(
            Decide(actor=request.actor, drive=request.drive, action=action, with_dreaming=True)
        )
        if isinstance(request, ExplainMessages):
            return await self._explainer.explain(request, is_off=org_settings.dreaming_of(permit).mode == "off")
        if isinstance(request, StartDream):
            org_settings.check_on(org_settings.dreaming_of(permit))
            return await self._store.dream(await self._start(request))
        journal = await self._store.journal(request.drive)
        match request:
            case ListDreams():
                return await self._list(journal, request, org_settings.dreaming_of(permit))
            case ReadDream():
                record = journal.require(request.dream)
            case ReviewDream(verdict="approve"):
                record = await self._approve(request, journal)
            case ReviewDream(verdict="discard"):
                record = await self._discard(request, journal.require(request.dream))
            case ReviewDream():
                record = await self._undo(request, journal)
        if request.writes:
            await self._saver.outbox.publish(request.drive)
            journal = await self._store.journal(request.drive)
        reverts = RevertFollower(self._saver, request.drive)
        record = (await reverts.follow(journal, [journal.find(record.id) or record])).find(record.id) or record
        return (await self._without_private(request.drive, journal, [await reverts.dream(record)]))[0]

    async def _without_private(self, drive: str, journal: Journal, dreams: list[Dream]) -> list[Dream]:
        """Hide what a report still quotes of a session whose withdrawal is not stored yet."""
        private = set(journal.off_the_record)

        def shown(actions: list[DreamAction]) -> list[DreamAction]:
            return [one for one in actions if not one.after or private.isdisjoint(by.session for by in one.evidence)]

        quoted = {one.session for dream in dreams for one in dream.left_out if one.session}
        deleted = quoted - await InputReader(self._bus, drive).standing(quoted)
        for dream in dreams:
            left_out = [one for one in dream.left_out if one.session not in deleted]
            dream.left_out = [one for one in left_out if not (one.text and one.session in private)]
            dream.skipped = [one for one in dream.skipped if private.isdisjoint(by.session for by in one.evidence)]
            dream.discarded = shown(dream.discarded)
            if dream.status in ("held", "discarded"):
                dream.actions = shown(dream.actions)
            for evidence in (one for action in (*dream.actions, *dream.discarded) for one in action.evidence):
                evidence.off_the_record = evidence.session in private
        return dreams

    async def _is_due(self, digest: Digest, journal: Journal) -> bool:
        """Return whether a digest starts a dream. Messages that have to wait keep the drive due until they expire."""
        drive, reader = digest.drive, InputReader(self._bus, digest.drive)
        try:
            dreaming = org_settings.dreaming_of(await org_settings.permit_to_dream(self._bus, drive))
        except Problem as problem:
            if not problem.is_refusal:
                raise
            return False
        is_paused = dreaming.mode == "off" or journal.awaits_review
        if not is_paused:
            # If the rules have read everything and the model is still withheld, a dream would only say so again.
            is_idle = journal.model_read and not digest.sessions and not await reader.has_messages(journal.read)
            if not (is_idle and (await self._model_now(drive, dreaming)).withheld):
                return True
        is_waiting = await reader.has_messages(journal.model_read[0] if journal.model_read else journal.read)
        if is_waiting:
            await self._bus.ask(AskForDigest(actor=DREAM, drive=drive))
        return not (is_paused or is_waiting)

    async def _model_now(self, drive: str, dreaming: Dreaming) -> org_settings.ModelChoice:
        return await org_settings.choose_model(dreaming, self.dreamer.models, TokenShare(self._bus, drive))

    async def _start(self, request: StartDream) -> DreamRecord:
        new = DreamRecord(
            id=request.dream, status="queued", trigger="manual", review=request.review, started_at=self._saver.now()
        )

        def enqueue(journal: Journal) -> DreamRecord:
            if journal.awaits_review and not journal.find(new.id):
                raise Problem("mismatch", "Too many of this drive's dreams await review. Approve or discard one first.")
            return journal.enqueue(new)

        async with self.queue.place():
            record = await self._store.change(request.drive, enqueue)
            asked = AskedDream(actor=request.actor, drive=request.drive, dream=record.id)
            await self.queue.append(asked.subject, asked.model_dump_json().encode())
        return record

    async def _list(self, journal: Journal, request: ListDreams, dreaming: Dreaming) -> DreamPage:
        reverts = RevertFollower(self._saver, request.drive)
        journal = await reverts.follow(journal)
        names = [record.id for record in journal.pages]
        if request.cursor and request.cursor not in names:
            raise bad_cursor()
        dreams: list[Dream] = []
        size, following = 0, None
        for record in journal.pages[names.index(request.cursor) if request.cursor else 0 :]:
            if len(dreams) == request.limit or size > _PAGE_ENTRIES:
                following = record.id
                break
            dreams.append(await reverts.dream(record))
            actions = (*dreams[-1].actions, *dreams[-1].discarded)
            size += sum(1 + len(action.before) + len(action.after) for action in actions)
        dreams = await self._without_private(request.drive, journal, dreams)
        client, _, withheld = await self._model_now(request.drive, dreaming)
        model = client.model if client else None
        return DreamPage(
            dreams=dreams,
            next=following,
            model=model,
            model_withheld=withheld,
            mode=dreaming.mode,
            guidance=dreaming.guidance,
            awaits_review=journal.awaits_review,
        )

    async def _approve(self, request: ReviewDream, seen: Journal) -> DreamRecord:
        """Save the chosen actions. The first choice counts: a later approval finishes saving it, and must match it."""

        def approvable(journal: Journal) -> DreamRecord:
            record = journal.require(request.dream)
            if not (record.held_because and record.status in ("held", "applied", "unchanged")):
                raise _not_now(record, "held", "approved")
            return record

        def mark(journal: Journal, saving: bool) -> DreamRecord:
            record = approvable(journal)
            if record.status == "held" and record.saving != saving:
                record.saving, record.discarding = saving, unchosen if saving else []
            return record

        unchosen = []
        if request.actions is not None:
            [dream] = await self._without_private(request.drive, seen, [await self._store.dream(approvable(seen))])
            unchosen = _unchosen(dream, set(request.actions))
        record = await self._store.change(request.drive, lambda journal: mark(journal, True))
        try:
            record = await self._saver.save(request.drive, record) if record.saving else record
        except Problem as problem:
            if problem.is_refusal:
                await self._store.change(request.drive, lambda journal: mark(journal, False))
            raise
        [dream] = await self._without_private(request.drive, seen, [await self._store.dream(record)])
        if [action.number for action in dream.discarded] != unchosen:
            await self._saver.outbox.publish(request.drive)
            raise Problem("mismatch", "This dream has been approved with another choice of actions. Read it for which.")
        return record

    async def _discard(self, request: ReviewDream, seen: DreamRecord) -> DreamRecord:
        marks = (await self._store.report(seen)).marks() if seen.status == "held" else []

        def discard(journal: Journal) -> DreamRecord:
            record = journal.require(request.dream)
            if record.status == "held" and record.saving:
                raise Problem(
                    "mismatch", "This dream has been approved. Approve it again to finish that, then undo it."
                )
            if record.status not in ("held", "discarded"):
                raise _not_now(record, "held", "discarded")
            journal.discard(record, self._saver.now())
            journal.set_aside(marks)
            return record

        return await self._store.change(request.drive, discard)

    async def _undo(self, request: ReviewDream, journal: Journal) -> DreamRecord:
        reverts = RevertFollower(self._saver, request.drive)
        record = (await reverts.follow(journal, [journal.require(request.dream)])).require(request.dream)
        if record.status == "undone":
            return record
        if record.status != "applied" or record.revision is None:
            raise _not_now(record, "applied", "undone")
        # A dream that was restored can be undone again, which is another operation.
        restored = [one.revision for one in reverts.newest.values()]
        operation = ids.hashed("undo", record.id, *restored, length=24)
        await self._bus.ask(
            RevertCommit(
                actor=request.actor, drive=request.drive, revision=record.revision, operation=operation, keyed=True
            )
        )
        return record


def _unchosen(dream: Dream, chosen: set[int]) -> list[int]:
    """Return the numbers of the actions that a choice leaves out. Refuse a choice that cannot be saved as it is."""
    needs = {action.number: action.needs for action in (*dream.actions, *dream.skipped, *dream.discarded)}
    if unknown := chosen - needs.keys():
        raise Problem("invalid", f"The dream has no action {min(unknown)}. Read it for each action's 'number'.")
    unchosen = needs.keys() - chosen
    for number in sorted(chosen):
        if lacking := unchosen.intersection(needs[number]):
            raise Problem("invalid", f"Action {number} needs action {min(lacking)}. Approve both, or neither.")
    return sorted(unchosen)


def _not_now(record: DreamRecord, needed: str, done: str) -> Problem:
    return Problem("mismatch", f"This dream is '{record.status}', and only one that is '{needed}' can be {done}.")
