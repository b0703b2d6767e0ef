"""Makes the card of a commit. It is the same when the save is answered, retried or listed in the history."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime

from memrepo_contracts import cards
from memrepo_drive.git.commits import Commit, CommitTrailer
from memrepo_drive.git.repository import Changes
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_notes.diff.entry_diff import compare
from memrepo_notes.diff.file_reports import FileReport, report, summarise
from memrepo_notes.diff.history_index import HistoryIndex
from memrepo_notes.diff.unified_diff import unified
from memrepo_notes.files.entries import NoteEntry, entry_at
from memrepo_notes.files.files import File, Files, is_markdown
from memrepo_notes.remarks import Remark

# A megabyte of short bullets would otherwise be answered with a card of fifty.
_MAX_ENTRIES = 20_000
# Once its diffs have this many bytes, a card only names the files that follow.
_MAX_DIFF_BYTES = 4 << 20
# Conflicts that come with their entry.
_MAX_SHOWN = 50

Story = tuple[list[FileReport], Files, Files]  # the reports, and at least their files before and after


def entry_of(entry: NoteEntry, past: HistoryIndex) -> cards.Entry:
    sources, added, meta = entry.stamp()
    return cards.Entry(
        id=entry.id,
        path=entry.path,
        line=entry.line,
        section=entry.section,
        text=entry.block.text,
        sources=list(sources or past.sources(entry.id)),
        added=added,
        meta=meta,
        details=entry.block.details,
    )


def story_of(drive: OpenDrive, commit: Commit, *, whole: bool = True) -> Story:
    """Unless it is `whole`, the added and deleted files that a card has no room for are only named."""
    repository = drive.repository
    parent = repository.commit_at(commit.parent or commit.id)
    changes = repository.changes(parent.tree, commit.tree)
    named = [] if whole else _beyond_room(drive, commit, changes)
    for one in named:
        del changes[one.path]
    new = {path: repository.file(path, oid) for path, (_, oid) in changes.items() if oid}
    for path in filter(is_markdown, new):
        # Parsed first, so that the version before it can be parsed as a change to it.
        _ = new[path].note
    old = {path: repository.file(path, oid, new.get(path)) for path, (oid, _) in changes.items() if oid}
    for path in {*commit.about.moves, *commit.about.moves.values()} - changes.keys():
        # A file has moved from or to a path whose content is the same as before.
        if file := repository.file_at(commit, path):
            old[path] = new[path] = file
    files = report(compare(old, new, commit.about.intent, changes.keys()))
    return sorted([*files, *named], key=lambda file: file.path), old, new


def _beyond_room(drive: OpenDrive, commit: Commit, changes: Changes) -> list[FileReport]:
    """The diff of a text that comes or goes whole is no shorter than it, so this is known without parsing."""
    moved = {*commit.about.moves, *commit.about.moves.values()}
    named, size = [], 0
    for path, (was, now) in sorted(changes.items()) if len(changes) > 1 else ():
        if path in moved or (was and now):
            continue
        if size > _MAX_DIFF_BYTES:
            named.append(FileReport(path, "added", None) if now else FileReport(path, "deleted", path))
        elif b"\0" not in (data := drive.repository.file(path, was or now or b"").data):
            size += len(data)
    return named


def card_of(drive: OpenDrive, commit: Commit, story: Story | None = None) -> cards.Card:
    files, old, new = story or story_of(drive, commit, whole=False)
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
                added=[entry_of(entry, drive.past) for entry in added],
                removed=[entry_of(entry, drive.past) for entry in removed],
                revised=[
                    cards.Revised(before=entry_of(was, drive.past), after=entry_of(now, drive.past))
                    for was, now in revised
                ],
                diff=unified(file, before, after),
                truncated=len(added) + len(removed) + 2 * len(revised) < len(file.entries),
            )
        )
        size += len(changes[-1].diff.encode())
    return _card(drive, commit, commit.about, commit.summary, changes, new)


def unchanged_card(drive: OpenDrive, tip: Commit, about: CommitTrailer) -> cards.Card:
    return _card(drive, tip, about, summarise([]), [], {})


def _card(
    drive: OpenDrive, commit: Commit, about: CommitTrailer, summary: str, files: list[cards.FileChange], known: Files
) -> cards.Card:
    conflicts, warnings = _remarks(
        about.remarks, lambda path: known.get(path) or drive.repository.file_at(commit, path), drive.past
    )
    return cards.Card(
        revision=commit.id,
        changed=bool(files),
        actor=about.actor,
        session=about.session,
        drive=drive.id,
        author_drive=about.author,
        at=datetime.fromtimestamp(about.at, UTC),
        summary=summary,
        files=files,
        conflicts=conflicts,
        warnings=warnings,
    )


def _remarks(
    remarks: Sequence[Remark], file_at: Callable[[str], File | None], past: HistoryIndex
) -> tuple[list[cards.Conflict], list[cards.Advice]]:
    conflicts: list[cards.Conflict] = []
    warnings = []
    for code, path, detail, key in remarks:
        file = file_at(path) if key and (code != "conflict" or len(conflicts) < _MAX_SHOWN) else None
        note = file.note if file else None
        place = next(note.find(key), None) if note and key else None
        entry = entry_of(entry_at(path, note, *place), past) if note and place else None
        if code == "conflict":
            conflicts.append(cards.Conflict(path=path, detail=detail, entry=entry))
        else:
            quoted = f"{detail} It says: {entry.text}" if entry else detail
            warnings.append(cards.Advice(code=code, path=path, detail=quoted, entry=entry))
    return conflicts, warnings
