"""The files of a backup, and their checksums.

A backup is written under a `.partial` name and its manifest is written last. Only then is it renamed, so a backup that
was cut off is never taken for a finished one.
"""

import fcntl
import hashlib
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from memrepo_contracts.ids import DriveId
from memrepo_runtime.errors import CannotStart

MESSAGES, INDEX, TOKEN_SECRET = "stores.sqlite", "index.jsonl", "token-secret"

_MANIFEST, _SUMS = "manifest.json", "SHA256SUMS"
_NAME = re.compile(r"\d{8}T\d{6}\.\d{3}Z")
_PARTIAL = ".partial"

ReportProgress = Callable[[str, int, int], None]  # takes the stage's name, the count so far, and the total


class BackedUpStore(BaseModel):
    config: dict[str, Any]
    end: int  # the last sequence that the stream had assigned


class Manifest(BaseModel):
    """The contents of manifest.json, which describes a finished backup."""

    format: Literal[1]
    version: str
    started_at: datetime
    finished_at: datetime
    drives: int
    unreadable: list[DriveId]
    damaged_stores: list[str] = []  # the streams that had a message which could not be read
    messages: int
    stores: dict[str, BackedUpStore]
    checksums: str = ""  # the checksum of SHA256SUMS, which lists those of all other files


class IndexLine(BaseModel):
    """A line of index.jsonl. The names are None for a drive with no owner, as after a deletion."""

    drive: DriveId
    org: str | None
    user: str | None
    team: str | None = None
    revision: str
    bundle: str


def bundle_of(drive: str) -> str:
    # An id begins with its organization's hash, so its last characters spread the files more evenly.
    return f"drives/{drive[-2:]}/{drive}.bundle"


def ledger_of(drive: str) -> str:
    return bundle_of(drive).removesuffix("bundle") + "json"


class BackupDraft:
    """A backup that is still being written."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, name: str, data: bytes) -> None:
        file = self.path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        self.add(name)

    def append(self, name: str, line: str) -> None:
        with (self.path / name).open("a", encoding="utf-8") as file:
            file.write(f"{line}\n")

    def add(self, name: str) -> None:
        """Sync a finished file to disk, and record its checksum."""
        _sync(self.path / name)
        self.append(_SUMS, f"{_checksum(self.path / name)}  {name}")

    def finish(self, manifest: Manifest) -> Path:
        """Write the manifest, rename the backup to its final name, and return that path."""
        for path in (*self.path.glob("drives/*"), *self.path.glob("drives"), self.path / _SUMS):
            _sync(path)
        manifest.checksums = _checksum(self.path / _SUMS)
        (self.path / _MANIFEST).write_text(manifest.model_dump_json(indent=2))
        _sync(self.path / _MANIFEST)
        _sync(self.path)
        done = self.path.rename(self.path.with_suffix(""))
        _sync(done.parent)
        return done


@contextmanager
def new_backup(parent: Path) -> Iterator[BackupDraft]:
    """Yield a draft in `parent`, and remove it on exit unless it was finished.

    The folder is locked meanwhile, so any other draft in it was abandoned, and is removed.
    """
    mask = os.umask(0o077)
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with (parent / ".lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CannotStart(f"Another backup is being written to {parent}. Wait for it to end.") from None
            for path in parent.glob(f"*{_PARTIAL}"):
                if _NAME.fullmatch(path.stem):
                    shutil.rmtree(path)
            draft = BackupDraft(parent / f"{_name_at(datetime.now(UTC))}{_PARTIAL}")
            draft.path.mkdir()
            try:
                yield draft
            finally:
                shutil.rmtree(draft.path, ignore_errors=True)
    finally:
        os.umask(mask)


def prune(parent: Path, keep: int) -> None:
    """Remove all finished backups but the newest `keep`."""
    for old in _finished(parent)[:-keep]:
        shutil.rmtree(old.rename(f"{old}{_PARTIAL}"))


def find(path: Path) -> tuple[Path, Manifest]:
    """Return the path and manifest of the backup at `path`, or of the newest backup inside it."""
    if not (path / _MANIFEST).is_file():
        if not (found := _finished(path)):
            raise CannotStart(
                f"There is no finished backup in {path}. Name a folder with a {_MANIFEST}, or the one above it."
            )
        path = found[-1]
    try:
        return path, Manifest.model_validate_json((path / _MANIFEST).read_bytes())
    except ValidationError as error:
        if any(fault["loc"] == ("format",) and fault["type"] == "literal_error" for fault in error.errors()):
            raise CannotStart(f"The backup {path} is in a format newer than this memrepo. Upgrade it.") from None
        raise _damaged(path, _MANIFEST) from None


def newer_than(path: Path, manifest: Manifest) -> list[Path]:
    """Return the finished backups in the same folder that were taken after this one, oldest first."""
    path = path.resolve()
    # A backup that was given another name is placed by its time.
    name = path.name if _NAME.fullmatch(path.name) else _name_at(manifest.started_at)
    return [other for other in _finished(path.parent) if other.name > name]


def verify(path: Path, manifest: Manifest, progress: ReportProgress) -> None:
    """Check every file against its checksum. Raise `CannotStart` for the first that is missing or changed."""
    _check(path, _SUMS, manifest.checksums)
    total = sum(1 for _ in _checksums(path))
    for count, (name, checksum) in enumerate(_checksums(path), 1):
        _check(path, name, checksum)
        progress("Checking files", count, total)


def verify_files(path: Path, manifest: Manifest, *names: str) -> None:
    """Check some files as `verify` does."""
    _check(path, _SUMS, manifest.checksums)
    listed = {name: checksum for name, checksum in _checksums(path) if name in names}
    for name in names:
        _check(path, name, listed.get(name, ""))


def index(path: Path) -> Iterator[IndexLine]:
    with (path / INDEX).open("rb") as lines:
        yield from map(IndexLine.model_validate_json, lines)


def _checksums(path: Path) -> Iterator[tuple[str, str]]:
    with (path / _SUMS).open() as lines:
        for line in lines:
            checksum, _, name = line.rstrip("\n").partition("  ")
            yield name, checksum


def _check(path: Path, name: str, checksum: str) -> None:
    if not (path / name).is_file() or _checksum(path / name) != checksum:
        raise _damaged(path, name)


def _name_at(moment: datetime) -> str:
    return f"{f'{moment:%Y%m%dT%H%M%S.%f}'[:-3]}Z"


def _finished(parent: Path) -> list[Path]:
    return sorted(file.parent for file in parent.glob(f"*/{_MANIFEST}") if _NAME.fullmatch(file.parent.name))


def _damaged(path: Path, name: str) -> CannotStart:
    return CannotStart(
        f"The backup {path} is damaged: {name} is missing or has changed. Nothing was restored. Use another copy."
    )


def _checksum(file: Path) -> str:
    with file.open("rb") as data:
        return hashlib.file_digest(data, "sha256").hexdigest()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
