"""One handler for each request that only reads an open drive. The drive's writer runs them between its saves."""

import base64
from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.cards import Cards
from memrepo_contracts.drive import (
    Advertise,
    DriveRequest,
    FileAtSerial,
    FileList,
    FileSize,
    FindGiven,
    FindProvenance,
    FindReverted,
    FollowEntry,
    FollowPaths,
    ListCards,
    ListCommits,
    ListConflicts,
    ListFiles,
    ListNotes,
    ListProjects,
    LoadContext,
    Loaded,
    Notes,
    Outlines,
    ProjectList,
    ReadFile,
    Tips,
)
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_drive.git import Commit
from memrepo_drive.handlers import git_remote
from memrepo_drive.history import conflicts, entry_of, for_dreams, given, listing, provenance, whereabouts
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import memory_to_compare
from memrepo_notes.files import entries_of, note_at, paths
from memrepo_notes.limits import Limits
from memrepo_notes.text import encoding


def is_quick(drive: OpenDrive, request: DriveRequest[Any]) -> bool:
    """Return whether a read may run on the event loop. Only a session's start may, if little needs parsing."""
    return isinstance(request, LoadContext) and (drive.warm or drive.contexts.is_cached(request))


def commit_named(drive: OpenDrive, revision: str | None) -> Commit:
    """Return the commit that a request names, or the tip if it names none."""
    commit = drive.repository.tip if revision is None else drive.repository.find(revision)
    if commit is None:
        raise Problem("not_found", "The drive has no such revision. Take one from its history, or name none.")
    return commit


def _load_context(drive: OpenDrive, request: LoadContext, limits: Limits) -> Loaded:
    return drive.contexts.load(request, limits.context_bytes)


def _list_projects(drive: OpenDrive, request: ListProjects, limits: Limits) -> ProjectList:
    return drive.contexts.listing()


def _list_files(drive: OpenDrive, request: ListFiles, limits: Limits) -> FileList:
    # The cursor holds the revision, so that all pages list the same files however the drive changes between them.
    revision, _, skip = (request.cursor or "").partition(".")
    commit = drive.repository.find(revision) if request.cursor else commit_named(drive, request.revision)
    if commit is None or (request.cursor and not (skip.isascii() and skip.isdigit() and len(skip) < 10)):
        raise bad_cursor()
    files = drive.repository.files_at(commit)
    start = int(skip or 0)
    stop = start + request.limit
    return FileList(
        revision=commit.id,
        files=[FileSize(path=path, size=len(files[path].data)) for path in sorted(files)[start:stop]],
        next=f"{commit.id}.{stop}" if stop < len(files) else None,
    )


def _read_file(drive: OpenDrive, request: ReadFile, limits: Limits) -> FileAtSerial:
    commit, path = commit_named(drive, request.revision), paths.clean(request.path, limits)
    file = drive.repository.file_at(commit, path)
    if file is None:
        raise Problem("not_found", f"There is no file '{path}'. List the drive's files for their paths.")
    drive.repository.room.require(memory_to_compare(path, None, file))
    text, charset = encoding.decode(file.data) or ("", None)
    note = note_at({path: file}, path)
    entries = list(entries_of(path, note)) if note else []
    return FileAtSerial(
        serial=commit.trailer.serial,
        revision=commit.id,
        path=path,
        content=text if charset == encoding.UTF8 else base64.b64encode(file.data).decode(),
        encoding="utf-8" if charset == encoding.UTF8 else "base64",
        charset=charset,
        entries=[entry_of(entry, drive.history_index) for entry in entries],
        conflicts=conflicts.in_note(drive, commit, entries),
    )


def _list_cards(drive: OpenDrive, request: ListCards, limits: Limits) -> Cards:
    path = None if request.path is None else paths.clean(request.path, limits)
    return listing.cards(drive, commit_named(drive, request.revision), request, path)


def _list_notes(drive: OpenDrive, request: ListNotes, limits: Limits) -> Notes:
    return for_dreams.notes(drive, commit_named(drive, request.revision), request, limits)


def _list_commits(drive: OpenDrive, request: ListCommits, limits: Limits) -> Outlines:
    return for_dreams.outlines(drive, commit_named(drive, request.revision), request)


def _advertise(drive: OpenDrive, request: Advertise, limits: Limits) -> Tips:
    return git_remote.advertise(drive, request)


HANDLERS: dict[type[DriveRequest[Any]], Callable[[OpenDrive, Any, Limits], BaseModel]] = {
    LoadContext: _load_context,
    ListProjects: _list_projects,
    ListConflicts: lambda drive, *_: conflicts.in_drive(drive),
    ListFiles: _list_files,
    ReadFile: _read_file,
    FindGiven: lambda drive, request, _: given.find(drive, request),
    FindProvenance: lambda drive, request, _: provenance.find(drive, request),
    FollowEntry: lambda drive, request, _: whereabouts.of_entry(drive, request),
    FollowPaths: lambda drive, request, _: whereabouts.of_paths(drive, request),
    FindReverted: lambda drive, request, _: for_dreams.reverted(drive, request),
    ListCards: _list_cards,
    ListNotes: _list_notes,
    ListCommits: _list_commits,
    Advertise: _advertise,
}
