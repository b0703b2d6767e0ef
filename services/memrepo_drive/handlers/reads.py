"""Answers the requests that change nothing, from an open drive."""

import base64
from typing import Any

from pydantic import BaseModel

from memrepo_contracts.drive import (
    Advertise,
    DriveRequest,
    FileContent,
    FileList,
    FileSize,
    FindInDrive,
    ListCards,
    ListCommits,
    ListFiles,
    ListNotes,
    ListProjects,
    LoadContext,
    ReadFile,
)
from memrepo_contracts.problems import Problem, bad_cursor
from memrepo_drive.erasure.rewrite_history import Rewriter
from memrepo_drive.git.commits import Commit
from memrepo_drive.handlers import git_remote
from memrepo_drive.history import for_dreams, listing
from memrepo_drive.history.cards import entry_of
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_notes.files import paths
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import note_at
from memrepo_notes.limits import Limits
from memrepo_notes.text import encoding


def read(drive: OpenDrive, request: DriveRequest[Any], limits: Limits) -> BaseModel:
    match request:
        case LoadContext():
            return drive.contexts.load(request, limits.context_bytes)
        case ListProjects():
            return drive.contexts.listing()
        case ListFiles():
            return _list(drive, request)
        case ReadFile():
            return _file(drive, commit_named(drive, request.revision), paths.clean(request.path, limits))
        case ListCards():
            path = None if request.path is None else paths.clean(request.path, limits)
            return listing.cards(drive, commit_named(drive, request.revision), request, path)
        case FindInDrive():
            return Rewriter(drive, request.target, limits).find()
        case Advertise():
            return git_remote.advertise(drive, request)
        case ListNotes():
            return for_dreams.notes(drive, commit_named(drive, request.revision), request, limits)
        case ListCommits():
            return for_dreams.outlines(drive, commit_named(drive, request.revision), request)
    raise NotImplementedError(type(request))


def commit_named(drive: OpenDrive, revision: str | None) -> Commit:
    commit = drive.repository.tip if revision is None else drive.repository.find(revision)
    if commit is None:
        raise Problem("not_found", "The drive has no such revision. Take one from its history, or name none.")
    return commit


def has_context(drive: OpenDrive, request: LoadContext) -> bool:
    """Whether a session can start without much being parsed."""
    return drive.warm or drive.contexts.is_kept(request)


def _list(drive: OpenDrive, request: ListFiles) -> FileList:
    # The cursor holds the revision, so that the pages are of one drive however it changes between them.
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


def _file(drive: OpenDrive, commit: Commit, path: str) -> FileContent:
    file = drive.repository.file_at(commit, path)
    if file is None:
        raise Problem("not_found", f"There is no file '{path}'. List the drive's files for their paths.")
    text, charset = encoding.decode(file.data) or ("", None)
    note = note_at({path: file}, path)
    return FileContent(
        revision=commit.id,
        path=path,
        content=text if charset == encoding.UTF8 else base64.b64encode(file.data).decode(),
        encoding="utf-8" if charset == encoding.UTF8 else "base64",
        charset=charset,
        entries=[entry_of(entry, drive.past) for entry in entries_of(path, note)] if note else [],
    )
