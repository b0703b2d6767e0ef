"""One handler for each kind of write. Each prepares a commit, and `Transaction` commits it.

A handler that refuses, by raising `Problem` or `Refused`, leaves the drive as it was. To add a kind of write, add its
handler to `_HANDLERS`, and its request type to the table in `memrepo_drive.handlers.dispatch`.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from pydantic import BaseModel, TypeAdapter

from memrepo_contracts import changes as asked
from memrepo_contracts.cards import Imported
from memrepo_contracts.drive import (
    AdoptNote,
    AppliedPlan,
    ApplyPlan,
    MarkContradictions,
    RestoreNote,
    RevertCommit,
    SaveChanges,
    SettleConflict,
    WriteRequest,
)
from memrepo_contracts.problems import Problem
from memrepo_drive.git import commits
from memrepo_drive.history import for_dreams
from memrepo_drive.imports import CheckedImport, Importer
from memrepo_drive.open_drive import OpenDrive, PreparedCommit
from memrepo_drive.push import CheckedPush, PushMerger
from memrepo_drive.room import memory_for_text
from memrepo_drive.writes.conflicts import prepare_marks, prepare_settlement
from memrepo_drive.writes.ledger_limits import check_ledger
from memrepo_drive.writes.project_notes import keep_projects, link_new_notes
from memrepo_drive.writes.revert import Reverter, summary_of_revert
from memrepo_drive.writes.transaction import Transaction, WriteRules
from memrepo_drive.writes.translate_changes import (
    check_original_stamps,
    checked_changes,
    checked_message,
    dated_today,
    remarks_without_project,
)
from memrepo_notes.files import is_markdown, key_in, lines_in, paths
from memrepo_notes.remarks import ALREADY_REVERTED
from memrepo_notes.save import Revision, Rounds, Saved, apply_steps, archive
from memrepo_notes.text import RestatementIndex

_QUICK_CHANGES = 8
_MEMORY_PER_RECORDED_BYTE = 4
_ROUNDS = TypeAdapter(Rounds)


def apply_write(drive: OpenDrive, request: WriteRequest[Any], rules: WriteRules, now: float) -> BaseModel:
    """Apply a write to the drive in memory, and return the reply to send once the log has it."""
    drive.repository.room.require(_memory_for(request))
    return _HANDLERS[type(request)](Transaction(drive, request, rules, now), request)


def _memory_for(request: object) -> int:
    """Return about how many bytes of memory it takes to merge and store the files that a write brings."""
    size = lines = 0
    match request:
        case SaveChanges():
            for change in request.save.changes:
                if isinstance(change, asked.Write):
                    size += len(change.content)
                    lines += change.content.count("\n") if is_markdown(change.path) else 0
        case CheckedImport():
            files = request.unpacked.folder.files
            size, lines = sum(len(file.data) for file in files.values()), lines_in(files, files)
    return memory_for_text(size, lines)


def is_quick(drive: OpenDrive, request: WriteRequest[Any]) -> bool:
    """Return whether a write is small enough to run on the event loop without holding up other drives."""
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


def _prepare_save(write: Transaction, request: SaveChanges) -> PreparedCommit:
    """Merge a set of changes into the tip, from the revision that the caller read."""
    repository, save, scope = write.drive.repository, request.save, write.scope(request.save.project)
    message = checked_message(save, write.guard, write.limits)
    check_original_stamps(save, request.actor, write.now, write.guard)
    base = repository.tip if save.base is None else repository.find(save.base)
    if base is None:
        raise Problem(
            "unknown_base",
            "'base' is not a revision of this drive, or is from before an erasure. Read again, and send the "
            "'revision' of that answer.",
        )
    writes_files = any(isinstance(change, asked.Write) for change in save.changes)
    as_read = repository.files_at(base) if writes_files else repository.files
    changes = list(checked_changes(save, scope, as_read, write.guard, write.limits))
    revision = None if save.base is None else Revision(base.id, base.trailer.serial)
    saved = write.saver().save(changes, revision, stale=base.id != repository.tip.id)
    if not scope.project:
        saved.conflicts += remarks_without_project(save)
    keep_projects(saved, scope)
    prepared = write.check(saved, message)
    if request.as_read:
        named = {key_in(change.entry) for change in save.changes if isinstance(change, asked.Forget)}
        if any(entry.key not in named for file in prepared.checked.files for entry in file.removed):
            raise Problem("mismatch", "The entry has been reworded since 'base'. Read it again.")
    prepared.trailer.learned = commits.learned_in(prepared.checked, dict.fromkeys(dated_today(changes, write.now)))
    return prepared


def _prepare_revert(write: Transaction, request: RevertCommit) -> PreparedCommit:
    """Undo one commit, and keep what came after it."""
    repository = write.drive.repository
    commit = repository.find(request.revision)
    if commit is None:
        raise Problem("not_found", "The drive has no such revision. Take one from its history.")
    if commit.parent is None:
        raise Problem("invalid", "That revision started the drive and cannot be undone. Take one from its history.")
    if write.drive.reverts.reverting(commit):
        return write.check(Saved(repository.files, conflicts=[ALREADY_REVERTED]), "")
    saved = Reverter(write.drive, commit).revert(write.saver())
    link_new_notes(saved, write.scope())
    prepared = write.check(saved, "")
    prepared.message = summary_of_revert(request.revision, prepared.checked)
    prepared.trailer.undoes = request.revision
    return prepared


def _prepare_restore(write: Transaction, request: RestoreNote) -> PreparedCommit:
    """Put an archived note back."""
    saved = archive.restore(write.drive.repository.files, paths.clean(request.path, write.limits), write.limits)
    return write.check(saved, "Put a note back from the archive")


def _prepare_adoption(write: Transaction, _: AdoptNote) -> PreparedCommit:
    """Name the actor's project in the note that an agent had already made for it."""
    scope = write.scope()
    saved = Saved(write.drive.repository.files, {scope.path} if scope.path else set())
    link_new_notes(saved, scope)
    return write.check(saved, "Linked a note to its project")


def _prepare_push(write: Transaction, request: CheckedPush) -> PreparedCommit:
    """Merge a push, whose head becomes the commit's second parent."""
    push = PushMerger(write.drive, request.incoming, request.actor, write.limits)
    saved = push.merge(write.saver())
    keep_projects(saved, write.scope())
    prepared = write.check(saved, push.message, push.places)
    if push.head:
        push.keep()
        prepared.second_parent, prepared.executables = push.head, push.executables
    return prepared


def _prepare_plan(write: Transaction, request: ApplyPlan) -> PreparedCommit:
    """Merge a dream's steps into the tip, skipping those that no longer apply."""
    drive = write.drive
    if request.epoch != drive.repository.tip.trailer.epoch:
        raise Problem("unknown_base", "Something was erased from the drive after this dream read it. Dream again.")
    # The dream knows what was removed before it read the drive. It must not restate what was removed since, either.
    removed = cache(lambda: RestatementIndex(entry.text for entry in for_dreams.removed_after(drive, request.base)))
    rounds = _ROUNDS.validate_python(request.rounds)
    saved, skipped = apply_steps(drive.repository.files, rounds, lambda text: bool(removed().of(text)))
    link_new_notes(saved, write.scope())
    prepared = write.check(saved, request.message)
    prepared.trailer.skipped = skipped
    said = {key: step.said_at for steps in rounds for step in steps if step.said_at is not None and (key := step.key)}
    prepared.trailer.learned = commits.learned_in(prepared.checked, said)
    return prepared


def _apply_plan(write: Transaction, request: ApplyPlan) -> AppliedPlan:
    """Commit a dream's plan, and report which of its steps changed nothing."""
    card = write.commit_once(_prepare_plan)
    trailer = write.drive.repository.commit_at(card.revision).trailer
    skipped = trailer.skipped if card.changed else list(range(sum(map(len, request.rounds))))
    return AppliedPlan(card=card, serial=trailer.serial, skipped=skipped)


def _apply_import(write: Transaction, request: CheckedImport) -> Imported:
    """Commit an import. Its card is made first, because a dry run stops there, and it may span many commits."""
    drive = write.drive
    # What the drive's history has removed is looked up.
    drive.repository.room.require(drive.history_index.memory_bytes * _MEMORY_PER_RECORDED_BYTE)
    importer = Importer(drive, request, write.limits, write.now)
    if earlier := importer.earlier_card():
        return importer.reply(earlier)
    prepared, card = importer.preview()
    check_ledger(drive, prepared, write.settings.max_ledger_bytes, write.now)
    if request.dry_run or not (prepared.checked.paths or importer.replays_history):
        return importer.reply(card)
    receipt = write.commit(importer.with_history(prepared, write.settings.max_ledger_bytes))
    drive.similar.clear()
    return importer.reply(card.model_copy(update={"revision": receipt.revision}))


_HANDLERS: dict[type[WriteRequest[Any]], Callable[[Transaction, Any], BaseModel]] = {
    SaveChanges: lambda write, _: write.commit_once(_prepare_save),
    RevertCommit: lambda write, _: write.commit_once(_prepare_revert),
    RestoreNote: lambda write, _: write.commit_once(_prepare_restore),
    SettleConflict: lambda write, _: write.commit_once(prepare_settlement),
    MarkContradictions: lambda write, _: write.commit_once(prepare_marks),
    AdoptNote: lambda write, _: write.commit_once(_prepare_adoption),
    CheckedPush: lambda write, _: write.commit_once(_prepare_push),
    ApplyPlan: _apply_plan,
    CheckedImport: _apply_import,
}
