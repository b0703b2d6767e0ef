"""What the write handlers have in common: checking a change, committing it exactly once, and making its card."""

from collections.abc import Callable
from hashlib import blake2b
from typing import Any, NamedTuple

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import WriteRequest
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import CommitTrailer, trailer_of
from memrepo_drive.history import card_of, unchanged_card
from memrepo_drive.log import Receipt
from memrepo_drive.open_drive import OpenDrive, PreparedCommit, commit
from memrepo_drive.room import memory_to_remove
from memrepo_drive.settings import DriveSettings
from memrepo_drive.writes.ledger_limits import check_ledger
from memrepo_notes.diff import Pushed, SaveRecord, summarise
from memrepo_notes.limits import Limits
from memrepo_notes.projects import Scope
from memrepo_notes.save import Author, Saved, Saver, Stamp, check_save, day_of, update_similar

# How long a receipt is kept if the gateway chose the operation's id. That is far longer than the gateway retries.
_UNKEYED_SECONDS = 3_600


class WriteRules(NamedTuple):
    """What every write is checked against. It is built once from the settings."""

    settings: DriveSettings
    limits: Limits
    guard: CredentialGuard

    @classmethod
    def of(cls, settings: DriveSettings) -> "WriteRules":
        return cls(settings, settings.limits, CredentialGuard(settings.secret_scanner))

    def within(self, org_drive_bytes: int | None) -> "WriteRules":
        return self._replace(limits=self.limits.within(org_drive_bytes)) if org_drive_bytes else self


class Transaction:
    """One write request on its way into an open drive."""

    def __init__(self, drive: OpenDrive, request: WriteRequest[Any], rules: WriteRules, now: float) -> None:
        self.drive = drive
        self.request = request
        self.settings, self.limits, self.guard = rules
        self.now = now

    def saver(self) -> Saver:
        """Return the note library's merger for the drive's tip, which stamps new entries with this actor and day."""
        repository, actor = self.drive.repository, self.request.actor
        author = Author(Stamp(actor.source, day_of(self.now)), actor.session, actor.loaded)
        return Saver(
            repository.files,
            self.drive.history_index,
            lambda at: repository.files_at(repository.commit_at(at)),
            author,
            self.limits.note_lines,
        )

    def scope(self, project: str | None = None) -> Scope:
        """Return the part of the drive that belongs to this project, or else to the actor's."""
        return Scope(self.drive.contexts.projects, project or self.request.actor.project)

    def check(self, saved: Saved, message: str, pushed: tuple[Pushed, ...] = ()) -> PreparedCommit:
        """Check a merged change against the limits, and prepare its commit. An empty message becomes a summary."""
        repository, actor = self.drive.repository, self.request.actor
        tip = repository.tip
        repository.room.require(sum(memory_to_remove(repository.files, saved.files, path) for path in saved.touched))
        record = SaveRecord(tip.trailer.serial + 1, tip.id, self.now, actor.session, source=actor.source)
        checked = check_save(repository.files, repository.size, saved, record, self.drive.similar, self.limits)
        trailer = trailer_of(checked, actor.kind, tip.trailer.epoch)
        trailer.ancestors, trailer.author = actor.ancestors, self._author_drive()
        prepared = PreparedCommit(saved.files, checked, message or summarise(checked.files), trailer, pushed=pushed)
        check_ledger(self.drive, prepared, self.settings.max_ledger_bytes, self.now)
        return prepared

    def commit_once(self, prepare: Callable[["Transaction", Any], PreparedCommit]) -> Card:
        """Commit what `prepare` makes of the request, and return the card. A retry gets the first attempt's card."""
        drive, request, fingerprint = self.drive, self.request, _fingerprint(self.request)
        receipt = drive.receipt_of(request.operation)
        if receipt and receipt.expires > self.now:
            if receipt.fingerprint not in (fingerprint, ""):
                raise Problem(
                    "mismatch", "This Idempotency-Key was used for another request. Use a new key for each save."
                )
            return self._card_from(receipt)
        if request.actor.session:
            drive.rate.spend(request.actor.session, self.settings.max_saves_per_minute)
        before, prepared = drive.repository.files, prepare(self, request)
        receipt = self.commit(prepared, fingerprint)
        if receipt.unchanged_at is not None:
            return self._card_from(receipt)
        update_similar(drive.similar, prepared.checked.files)
        return card_of(drive, drive.repository.tip, (prepared.checked.files, before, prepared.files))

    def commit(self, prepared: PreparedCommit, fingerprint: str = "") -> Receipt:
        """Commit a prepared change under the request's operation id, without looking for an earlier attempt."""
        lifetime = self.settings.idempotency_seconds if self.request.keyed else _UNKEYED_SECONDS
        return commit(self.drive, prepared, self.request.operation, fingerprint, int(self.now) + 1 + lifetime)

    def _card_from(self, receipt: Receipt) -> Card:
        made = self.drive.repository.commit_at(receipt.revision)
        if receipt.unchanged_at is None:
            return card_of(self.drive, made)
        trailer = CommitTrailer(
            format=1,
            serial=made.trailer.serial,
            at=receipt.unchanged_at,
            actor=self.request.actor.kind,
            session=self.request.actor.session,
            author=self._author_drive(),
            remarks=list(receipt.remarks),
        )
        return unchanged_card(self.drive, made, trailer)

    def _author_drive(self) -> str | None:
        """Return the actor's personal drive, if they are writing to another."""
        home = self.request.actor.home
        return None if home == self.request.drive else home


def _fingerprint(request: WriteRequest[Any]) -> str:
    """Return a hash of what the caller asked for, if the caller chose the operation's id and so might reuse it."""
    if not request.keyed:
        return ""
    asked_for = request.model_dump_json(include={"save", "revision", "conflict", "keep"}, exclude_defaults=True)
    return blake2b(asked_for.encode(), digest_size=8).hexdigest()
