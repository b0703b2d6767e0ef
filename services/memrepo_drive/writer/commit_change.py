"""Applies a save, a push, an import, a revert or a dream's plan to an open drive, once."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from hashlib import blake2b
from typing import Any

from pydantic import TypeAdapter

from memrepo_contracts import changes as asked
from memrepo_contracts.cards import Card
from memrepo_contracts.drive import AdoptNote, AppliedPlan, ApplyPlan, RevertCommit, SaveChanges, WriteRequest
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import Guard
from memrepo_drive.git.commits import Commit, CommitTrailer, about_of
from memrepo_drive.history import for_dreams
from memrepo_drive.history.cards import Story, card_of, unchanged_card
from memrepo_drive.imports.apply import CheckedImport, Importing, before_of
from memrepo_drive.log.records import Receipt
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_drive.push.apply import CheckedPush, Pushing
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writer.translate_changes import Translator, remarks_without_project
from memrepo_notes.diff.file_reports import summarise
from memrepo_notes.diff.history_index import SaveRecord
from memrepo_notes.files.files import Files
from memrepo_notes.lazy import lazy
from memrepo_notes.projects.projects import Projects, Scope, other_project_warnings
from memrepo_notes.remarks import Remark
from memrepo_notes.save.apply import Author, Revision, Saved, Saver
from memrepo_notes.save.apply_dream import apply_steps
from memrepo_notes.save.checks import CheckedSave, check_save, update_similar
from memrepo_notes.save.draft import Stamp, day_of
from memrepo_notes.save.dream_steps import Rounds
from memrepo_notes.text.restatements import RestatementIndex

# Far longer than the gateway goes on publishing a save to which it gave the id itself.
_UNKEYED_SECONDS = 3_600
_QUICK_CHANGES = 8
_MAX_STRAYS = 10
_ROUNDS = TypeAdapter(Rounds)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f]")


@dataclass
class Committed:
    """A save that has its commit. Its card must be taken before the drive's next save."""

    drive: OpenDrive
    commit: Commit
    story: Story

    @lazy
    def card(self) -> Card:
        reports, _, files = self.story
        update_similar(self.drive.similar, files, reports)
        return card_of(self.drive, self.commit, self.story)

    def prepare(self) -> None:
        # A failure is met again by whoever takes the card.
        with suppress(Exception):
            _ = self.card


@dataclass
class Committer:
    settings: DriveSettings

    def __post_init__(self) -> None:
        self._limits = self.settings.limits
        self._guard = Guard(self.settings.secret_scanner)
        self._translator = Translator(self._guard, self._limits)

    def learn(self, drive: OpenDrive, request: WriteRequest[Any], now: float) -> Card | AppliedPlan:
        """Leaves the drive ahead of its log. A refusal leaves it as it was."""
        if isinstance(request, CheckedImport):
            return Importing(drive, request, self._limits, now).apply(int(now) + 1 + _UNKEYED_SECONDS)
        begun = self.begin(drive, request, now)
        card = begun.card if isinstance(begun, Committed) else begun
        if not isinstance(request, ApplyPlan):
            return card
        about, every = drive.repository.commit_at(card.revision).about, list(range(sum(map(len, request.rounds))))
        return AppliedPlan(card=card, serial=about.serial, skipped=about.skipped if card.changed else every)

    def begin(self, drive: OpenDrive, request: WriteRequest[Any], now: float) -> Committed | Card:
        """All that the log needs of a save."""
        fingerprint = _fingerprint(request)
        receipt = drive.receipts.get(request.operation)
        if receipt and receipt.expires > now:
            return _answer_again(drive, request, receipt, fingerprint)
        repository, actor = drive.repository, request.actor
        if actor.session:
            drive.rate.spend(actor.session, self.settings.max_saves_per_minute)
        tip, before = repository.tip, repository.files
        writer = Author(Stamp(actor.source, day_of(now)), actor.session, actor.loaded)
        saver = Saver(before, drive.past, lambda at: repository.files_at(repository.commit_at(at)), writer)
        push = Pushing(drive, request.incoming, actor, self._limits) if isinstance(request, CheckedPush) else None
        message = push.message if push else self._message(request)
        skipped: list[int] = []
        named = request.save.project if isinstance(request, SaveChanges) else None
        scope = Scope(drive.contexts.projects, named or actor.project)
        if isinstance(request, ApplyPlan):
            saved, skipped = _tidy(drive, request)
        elif isinstance(request, AdoptNote):
            saved = Saved(before, {scope.path} if scope.path else set())
        else:
            saved = push.merge(saver) if push else self._merge(drive, saver, request, scope)
        is_written = isinstance(request, SaveChanges | CheckedPush)
        if is_written and (kept := scope.projects.names_kept(saved.files, saved.touched)):
            saved.files = {**saved.files, **kept}
        if claimed := scope.claim(saved.files, saved.touched):
            saved.files, saved.touched = {**saved.files, **claimed}, saved.touched | claimed.keys()
        if scope.project and is_written:
            saved.conflicts += _strays(scope, saved)
        trail = SaveRecord(tip.about.serial + 1, tip.id, now, actor.session, source=actor.source)
        result = check_save(before, repository.size, saved, trail, drive.similar, self._limits)
        expires = int(now) + 1 + (self.settings.idempotency_seconds if request.keyed else _UNKEYED_SECONDS)
        message, about = message or summarise(result.files), _about(request, result, skipped, tip.about.epoch)
        if push and push.head:
            # Even one that changes nothing becomes a parent, or its writer's next pull would not be a fast-forward.
            trail = replace(result.record, pushed=tuple(push.keep()))
            tip = repository.commit(saved.files, result.paths, message, about, push.head, push.executables)
        elif result.paths:
            trail, tip = result.record, repository.commit(saved.files, result.paths, message, about)
        else:
            trail = result.record.without_commit()
        if not result.paths:
            receipt = Receipt(request.operation, fingerprint, expires, tip.id, now, tuple(result.remarks))
            drive.note(receipt, trail)
            return _answer_again(drive, request, receipt, fingerprint)
        drive.note(Receipt(request.operation, fingerprint, expires, tip.id), trail)
        return Committed(drive, tip, (result.files, before, saved.files))

    def _merge(self, drive: OpenDrive, saver: Saver, request: WriteRequest[Any], scope: Scope) -> Saved:
        repository = drive.repository
        if isinstance(request, RevertCommit):
            commit = repository.find(request.revision)
            if commit is None:
                raise Problem("not_found", "The drive has no such revision. Take one from its history.")
            if commit.parent is None:
                raise Problem(
                    "invalid", "That revision started the drive and cannot be undone. Take one from its history."
                )
            return saver.undo(
                Revision(commit.id, commit.about.serial), before_of(repository, commit), commit.about.intent
            )
        assert isinstance(request, SaveChanges)
        base = repository.tip if request.save.base is None else repository.find(request.save.base)
        if base is None:
            raise Problem(
                "unknown_base",
                "'base' is not a revision of this drive, or is from before an erasure. Read again, and send the "
                "'revision' of that answer.",
            )
        writes = any(isinstance(change, asked.Write) for change in request.save.changes)
        as_read = repository.files_at(base) if writes else repository.files
        wanted = list(self._translator.changes(request.save, scope, as_read))
        revision = None if request.save.base is None else Revision(base.id, base.about.serial)
        saved = saver.save(wanted, revision, stale=base.id != repository.tip.id)
        saved.conflicts += [] if scope.project else remarks_without_project(request.save)
        return saved

    def _message(self, request: WriteRequest[Any]) -> str:
        if isinstance(request, RevertCommit):
            return f"Undid {request.revision[:12]}"
        if isinstance(request, ApplyPlan):
            return request.message
        if isinstance(request, AdoptNote):
            return "Linked a note to its project"
        assert isinstance(request, SaveChanges)
        message = (request.save.message or "").replace("\r\n", "\n").strip()
        if len(message) > self._limits.entry_chars:
            raise Problem("too_large", f"The message is over {self._limits.entry_chars:,} characters. Shorten it.")
        if _CONTROL.search(message):
            raise Problem("invalid", "The message holds a control character. Leave it out.")
        self._guard.check_text(message, "The message")
        return message


def _strays(scope: Scope, saved: Saved) -> list[Remark]:
    """Return warnings for the notes outside the writer's project that the save has made or lengthened."""
    before, after = scope.projects.files, saved.files
    grown = [
        path
        for path in saved.touched
        if path in after and scope.is_foreign(path) and len(after[path].data) > _size(before, path)
    ]
    return other_project_warnings(Scope(Projects(after), scope.project), grown)[:_MAX_STRAYS] if grown else []


def _size(files: Files, path: str) -> int:
    return len(files[path].data) if path in files else 0


def _tidy(drive: OpenDrive, request: ApplyPlan) -> tuple[Saved, list[int]]:
    if request.epoch != drive.repository.tip.about.epoch:
        raise Problem("unknown_base", "Something was erased from the drive after this dream read it. Dream again.")
    # The dream has looked at what was removed before it read the drive. What was removed since, only we know.
    echoes = cache(lambda: RestatementIndex(removed.text for removed in for_dreams.removed_after(drive, request.base)))
    return apply_steps(
        drive.repository.files, _ROUNDS.validate_python(request.rounds), lambda text: bool(echoes().of(text))
    )


def is_quick(drive: OpenDrive, request: WriteRequest[Any]) -> bool:
    """Whether it can run on the event loop without holding up other drives."""
    return (
        drive.warm
        and isinstance(request, SaveChanges)
        and len(request.save.changes) <= _QUICK_CHANGES
        and all(
            isinstance(change, asked.Remember)
            or (isinstance(change, asked.Revise | asked.Forget) and request.save.base is None)
            for change in request.save.changes
        )
    )


def _answer_again(drive: OpenDrive, request: WriteRequest[Any], receipt: Receipt, fingerprint: str) -> Card:
    if receipt.fingerprint not in (fingerprint, ""):
        raise Problem("mismatch", "This Idempotency-Key was used for another request. Use a new key for each save.")
    commit = drive.repository.commit_at(receipt.revision)
    if receipt.unchanged_at is None:
        return card_of(drive, commit)
    actor = request.actor
    about = CommitTrailer(
        format=1,
        serial=commit.about.serial,
        at=receipt.unchanged_at,
        actor=actor.kind,
        session=actor.session,
        author=_author(request),
        remarks=list(receipt.remarks),
    )
    return unchanged_card(drive, commit, about)


def _fingerprint(request: WriteRequest[Any]) -> str:
    if not request.keyed:
        return ""
    asked_for = request.model_dump_json(include={"save", "revision"}, exclude_defaults=True)
    return blake2b(asked_for.encode(), digest_size=8).hexdigest()


def _about(request: WriteRequest[Any], result: CheckedSave, skipped: list[int], epoch: int) -> CommitTrailer:
    about = about_of(result, request.actor.kind, epoch)
    about.ancestors, about.author, about.skipped = request.actor.ancestors, _author(request), skipped
    about.undoes = request.revision if isinstance(request, RevertCommit) else None
    return about


def _author(request: WriteRequest[Any]) -> str | None:
    return None if request.actor.home == request.drive else request.actor.home
