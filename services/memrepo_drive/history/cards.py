"""Builds the card of a commit. A card is the same whether the save is answered, retried or listed in the history."""

from collections.abc import Container, Iterator
from datetime import UTC, datetime
from typing import Literal

from memrepo_contracts import cards
from memrepo_drive.git import Changes, Commit, CommitTrailer
from memrepo_drive.open_drive import OpenDrive, RevertStep
from memrepo_notes.diff import (
    ConflictFinder,
    FileReport,
    HistoryIndex,
    Reports,
    compare_in_parts,
    report,
    summarise,
    unified,
)
from memrepo_notes.files import File, Files, NoteEntry, entry_at, is_markdown, key_in, note_at
from memrepo_notes.remarks import LEFTOVERS, SHORTFALLS, kind_of

# Without this limit, a megabyte of short bullets would get a card of fifty megabytes.
_MAX_ENTRIES = 20_000
# Once its diffs have this many bytes, a card only names the files that follow.
_MAX_DIFF_BYTES = 4 << 20
# Only this many conflicts are shown with their entry.
_MAX_SHOWN = 50

CommitDiff = tuple[list[FileReport], Files, Files]  # the reports, and the changed files before and after


def entry_of(entry: NoteEntry, history_index: HistoryIndex) -> cards.Entry:
    """Return an entry as the API shows it. If its line names no source, the history index supplies one."""
    sources, added, meta = entry.stamp()
    return cards.Entry(
        id=entry.id,
        path=entry.path,
        line=entry.line,
        section=entry.section,
        text=entry.block.text,
        sources=list(sources or history_index.sources(entry.id)),
        added=added,
        meta=meta,
        details=entry.block.details,
    )


def diff_of(drive: OpenDrive, commit: Commit, *, whole: bool = True, keys: Container[str] = ()) -> CommitDiff:
    """Compare a commit with its first parent.

    With `whole=False`, added and deleted files that a card has no room for are only named, and not parsed. In any
    case such added notes list only their entries with one of `keys`.
    """
    repository = drive.repository
    parent = repository.commit_at(commit.parent or commit.id)
    changes = repository.changes(parent.tree, commit.tree)
    repository.require_room_for(changes)
    named = [] if whole else _beyond_room(drive, commit, changes)
    for one in named:
        del changes[one.path]
    new = {path: repository.file(path, oid) for path, (_, oid) in changes.items() if oid}
    for path in (path for path, (was, now) in changes.items() if was and now and is_markdown(path)):
        # Parsed first, so that the version before it can be parsed as a change to it.
        _ = new[path].note
    old = {path: repository.file(path, oid, new.get(path)) for path, (oid, _) in changes.items() if oid}
    for path in {*commit.trailer.moves, *commit.trailer.moves.values()} - changes.keys():
        # A file has moved from or to a path whose content is the same as before.
        if file := repository.file_at(commit, path):
            old[path] = new[path] = file
    reports = Reports(keys)
    for diff in compare_in_parts(old, new, commit.trailer.known_edits, changes.keys()):
        reports.add(report(diff))
    reports.add(named)
    return reports.files, old, new


def _beyond_room(drive: OpenDrive, commit: Commit, changes: Changes) -> list[FileReport]:
    """Return bare reports for the added and deleted files that come after a card's diffs are full.

    The diff of such a file is at least as long as the file, so this needs no parsing.
    """
    moved = {*commit.trailer.moves, *commit.trailer.moves.values()}
    named, size = [], 0
    for path, (was, now) in sorted(changes.items()) if len(changes) > 1 else ():
        if path in moved or (was and now):
            continue
        if size > _MAX_DIFF_BYTES:
            named.append(FileReport(path, "added", None) if now else FileReport(path, "deleted", path))
        elif b"\0" not in (data := drive.repository.file(path, was or now or b"").data):
            size += len(data)
    return named


def card_of(drive: OpenDrive, commit: Commit, diff: CommitDiff | None = None) -> cards.Card:
    """Return a commit's card. Pass `diff` if it is already known, to save computing it."""
    files, old, new = diff or diff_of(drive, commit, whole=False)
    changes: list[cards.FileChange] = []
    room, size = _MAX_ENTRIES, 0
    for file in files:
        old_path = file.old_path if file.status == "renamed" else None
        if size > _MAX_DIFF_BYTES:
            changes.append(
                cards.FileChange(
                    path=file.path,
                    status=file.status,
                    old_path=old_path,
                    added=[],
                    removed=[],
                    revised=[],
                    diff="",
                    truncated=True,
                )
            )
            continue
        added = file.added[:room]
        removed = file.removed[: room - len(added)]
        revised = file.revised[: room - len(added) - len(removed)]
        room -= len(added) + len(removed) + len(revised)
        before, after = (
            old[file.old_path] if file.old_path else None,
            None if file.status == "deleted" else new[file.path],
        )
        changes.append(
            cards.FileChange(
                path=file.path,
                status=file.status,
                old_path=old_path,
                added=[entry_of(entry, drive.history_index) for entry in added],
                removed=[entry_of(entry, drive.history_index) for entry in removed],
                revised=[
                    cards.Revised(before=entry_of(was, drive.history_index), after=entry_of(now, drive.history_index))
                    for was, now in revised
                ],
                diff=unified(file, before, after),
                truncated=len(added) + len(removed) + 2 * len(revised) < len(file.entries) + file.unlisted,
            )
        )
        size += len(changes[-1].diff.encode())
    card = _card(drive, commit, commit.trailer, commit.summary, changes, new)
    card.revert = _reversal(drive, commit, card.warnings) if commit.trailer.undoes else None
    card.reverted = reversal_by(drive, step) if (step := drive.reverts.reverting(commit)) else None
    return card


def reversal_by(drive: OpenDrive, step: RevertStep) -> cards.Reversal:
    """Return what a revert has come to: what it did, without those leftovers that later reverts have taken out."""
    revert = drive.repository.commit_at(step.revision)
    reversal = _reversal(drive, revert, _remarks(drive, revert, revert.trailer, {})[1])
    stayed = [one for one in reversal.stayed if not _is_reverted_since(drive, step, one)]
    if stayed != reversal.stayed:
        reversal.stayed, reversal.undone = stayed, _how_much(stayed)
    return reversal


def _is_reverted_since(drive: OpenDrive, step: RevertStep, stayed: cards.Advice) -> bool:
    """Return whether a later revert has removed an entry that stayed, or has given it its wording from before both."""
    if not (stayed.entry and step.takes_out and stayed.code in ("taught_again", "revised_since")):
        return False
    key, note = key_in(stayed.entry.id), note_at(drive.repository.files, stayed.path)
    removal = None if note and any(note.find(key)) else drive.history_index.tombstone(stayed.entry.id)
    if removal is None or removal[0].serial <= step.serial or not drive.reverts.is_revert(removal[0].serial):
        return False
    before = set(map(key_in, drive.repository.commit_at(step.origin.revision).trailer.revised))
    return before.issuperset(key_in(heir) for heir, is_sure in removal[1].heirs.items() if is_sure)


def _how_much(stayed: list[cards.Advice]) -> Literal["all", "part"]:
    return "part" if any(one.code in SHORTFALLS for one in stayed) else "all"


def _reversal(drive: OpenDrive, revert: Commit, warnings: list[cards.Advice]) -> cards.Reversal:
    stayed = [warning for warning in warnings if warning.code in LEFTOVERS]
    has_changed = revert.tree != drive.repository.commit_at(revert.parent or revert.id).tree
    return cards.Reversal(
        revision=revert.id,
        of=revert.trailer.undoes or "",
        at=datetime.fromtimestamp(revert.trailer.at, UTC),
        undone=_how_much(stayed) if has_changed else "nothing",
        restores=not drive.reverts.step_of(revert).takes_out,
        stayed=stayed,
    )


def unchanged_card(drive: OpenDrive, tip: Commit, trailer: CommitTrailer) -> cards.Card:
    """Return the card of a write that changed nothing."""
    return _card(drive, tip, trailer, summarise([]), [], {})


def _card(
    drive: OpenDrive, commit: Commit, trailer: CommitTrailer, summary: str, files: list[cards.FileChange], known: Files
) -> cards.Card:
    conflicts, warnings = _remarks(drive, commit, trailer, known)
    return cards.Card(
        revision=commit.id,
        changed=bool(files),
        actor=trailer.actor,
        session=trailer.session,
        drive=drive.id,
        author_drive=trailer.author,
        at=datetime.fromtimestamp(trailer.at, UTC),
        summary=summary,
        files=files,
        conflicts=conflicts,
        warnings=warnings,
    )


def _remarks(
    drive: OpenDrive, commit: Commit, trailer: CommitTrailer, known: Files
) -> tuple[list[cards.Conflict], list[cards.Advice]]:
    """Split a commit's remarks into the card's conflicts and warnings, each with the entry that it is about."""
    conflicts: list[cards.Conflict] = []
    warnings = []
    for code, path, detail, key in trailer.remarks:
        is_shown = code != "conflict" or len(conflicts) < _MAX_SHOWN
        found = _find(path, key, _versions(drive, commit, path, known)) if key and is_shown else None
        entry = entry_of(found, drive.history_index) if found else None
        if code == "conflict":
            conflict = cards.Conflict(path=path, detail=detail, entry=entry, kind=kind_of(detail))
            if found and conflict.kind in ("edited_twice", "removed_and_edited"):
                conflict.versions = _side_by_side(drive, commit, found, known)
            conflicts.append(conflict)
        else:
            quoted = f"{detail} It says: {entry.text}" if entry else detail
            warnings.append(cards.Advice(code=code, path=path, detail=quoted, entry=entry))
    return conflicts, warnings


def _side_by_side(drive: OpenDrive, commit: Commit, entry: NoteEntry, known: Files) -> list[cards.Entry]:
    """Return the versions of an entry that a commit's merge left in its note."""
    file = known.get(entry.path) or drive.repository.file_at(commit, entry.path)
    finder = ConflictFinder({entry.path: file} if file else {}, drive.history_index, commit.trailer.serial)
    return [entry_of(one, drive.history_index) for one in finder.versions_of(entry.key, entry.path)]


def _versions(drive: OpenDrive, commit: Commit, path: str, known: Files) -> Iterator[File | None]:
    """Yield a file as a commit has it. What a revert did not bring back is in its original, or before that."""
    repository = drive.repository
    yield known.get(path) or repository.file_at(commit, path)
    if commit.trailer.undoes:
        original = repository.commit_at(drive.reverts.step_of(commit).origin.revision)
        yield repository.file_at(original, path)
        yield repository.file_at(repository.commit_at(original.parent or original.id), path)


def _find(path: str, key: str, versions: Iterator[File | None]) -> NoteEntry | None:
    notes = (note for file in versions if file and (note := file.note))
    return next((entry_at(path, note, *place) for note in notes for place in note.find(key)), None)
