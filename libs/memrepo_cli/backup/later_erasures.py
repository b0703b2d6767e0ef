"""Keeps what has been erased or deleted since a backup out of its restore.

Every erasure and deletion leaves a mark with its time under its owner: a user, a team or an organization. Where a newer
backup in the same folder has a newer mark, that owner's data is taken from there, less what was added after the older
backup. The erased text itself is not needed for this, and is in no newer backup.
"""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from memrepo_cli.backup import layout, message_db
from memrepo_cli.backup.layout import Manifest
from memrepo_cli.backup.message_db import BackedUpMessage, MessageDb
from memrepo_contracts.ids import split_drive
from memrepo_drive.rewind import rewind
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.storage import ERASED, ErasureMark

_POLICY, _SESSIONS, _DREAMS = "KV_memrepo-policy", "KV_memrepo-sessions", "KV_memrepo-dreams"
_TRANSCRIPTS, _AUDIT, _ORG_JOBS = "MEMREPO_TRANSCRIPTS", "MEMREPO_AUDIT", "MEMREPO_ORG_DELETIONS"

Rows = list[tuple[str, BackedUpMessage]]  # each message with the name of its stream


@dataclass
class RestoreSource:
    """What a restore reads: a backup, and in the folder `changes` the files that replace some of its own."""

    path: Path
    manifest: Manifest
    changes: Path
    owners: int = 0  # how many have had an erasure since
    unread: list[Path] = field(default_factory=list)  # the newer backups that are too damaged to say

    def file(self, name: str) -> Path:
        return self.changes / name if (self.changes / name).exists() else self.path / name


@dataclass
class _Erased:
    """The kinds of an owner's data that have had an erasure, and the first backup that has the latest one."""

    backup: Path
    kinds: set[str]


@contextmanager
def without_later_erasures(path: Path, manifest: Manifest) -> Iterator[RestoreSource]:
    """Yield the backup less what the newer ones beside it know to be erased. No backup is changed."""
    with tempfile.TemporaryDirectory() as folder:
        source = RestoreSource(path, manifest.model_copy(deep=True), Path(folder))
        if erased := _erased_since(source):
            _replace_messages(source, erased)
            for line in layout.index(path):
                if (since := erased.get(split_drive(line.drive)[1])) and "notes" in since.kinds:
                    _require_drive(since.backup, line.drive)
                    _rewind_drive(source, since.backup, line.drive)
        yield source


def _erased_since(source: RestoreSource) -> dict[str, _Erased]:
    erased: dict[str, _Erased] = {}
    backups = layout.newer_than(source.path, source.manifest)
    known = _marks(source.path) if backups else {}
    for newer in backups:
        try:
            layout.verify_files(*layout.find(newer), layout.MESSAGES)
            marks = _marks(newer)
        except (CannotStart, sqlite3.Error):
            source.unread.append(newer)
            continue
        for (owner, kind), at in marks.items():
            if at > known.get((owner, kind), 0):
                known[owner, kind] = at
                erased[owner] = _Erased(newer, {kind, *(erased[owner].kinds if owner in erased else ())})
    return erased


def _marks(backup: Path) -> dict[tuple[str, str], float]:
    with message_db.reading(backup / layout.MESSAGES) as messages:
        marks = [(mark.subject.split("."), mark.data) for mark in messages.in_stream(ERASED)]
    return {(owner, kind): ErasureMark.model_validate_json(data).at for (*_, owner, kind), data in marks}


def _require_drive(backup: Path, drive: str) -> None:
    try:
        layout.verify_files(*layout.find(backup), layout.bundle_of(drive), layout.ledger_of(drive))
    except CannotStart:
        raise CannotStart(
            f"The backup {backup} knows of a later erasure in the drive {drive}, but its copy of that drive is missing "
            "or damaged. Nothing was restored. To restore the erased text too, move that backup to another folder."
        ) from None


def _rewind_drive(source: RestoreSource, newer: Path, drive: str) -> None:
    bundle, ledger = layout.bundle_of(drive), layout.ledger_of(drive)
    files = [((backup / bundle).read_bytes(), (backup / ledger).read_bytes()) for backup in (source.path, newer)]
    (source.changes / bundle).parent.mkdir(parents=True, exist_ok=True)
    for name, data in zip((bundle, ledger), rewind(*files), strict=True):
        (source.changes / name).write_bytes(data)


def _replace_messages(source: RestoreSource, erased: dict[str, _Erased]) -> None:
    shutil.copyfile(source.path / layout.MESSAGES, source.changes / layout.MESSAGES)
    with message_db.changing(source.changes / layout.MESSAGES) as messages:
        for backup in sorted({since.backup for since in erased.values()}):
            # Messages keep their sequences, so each stream must reach as far as it does in the newer backup.
            for name, store in layout.find(backup)[1].stores.items():
                own = source.manifest.stores.setdefault(name, store)
                own.end = max(own.end, store.end)
            with message_db.reading(backup / layout.MESSAGES) as newer:
                for owner in (owner for owner, since in erased.items() if since.backup == backup):
                    if "org" in erased[owner].kinds:
                        source.owners += _replace(messages, _of_org(messages, owner), _of_org(newer, owner), None)
                    elif old := messages.of_owner(owner):
                        source.owners += _replace(messages, old, _as_of(old, newer.of_owner(owner)), owner)
        _leave_teams(messages, {owner for owner, since in erased.items() if "member" in since.kinds})
        source.manifest.messages = messages.count()


def _replace(messages: MessageDb, old: Rows, new: Rows, owner: str | None) -> bool:
    """Put the new messages in place of the old, and return whether there were any old ones."""
    for stream, message in old:
        messages.drop(stream, message.sequence)
    for stream, message in new:
        messages.add(stream, message, owner, keep_sequence=stream in (_TRANSCRIPTS, _AUDIT))
    return bool(old)


def _of_org(messages: MessageDb, org_key: str) -> Rows:
    """Return what a backup has of an organization itself: its record, its links, its audit log and its deletion."""
    patterns: dict[str, tuple[str, ...]] = {_POLICY: (f"*.org.{org_key}", f"*.link.*.{org_key}", f"*.tokens.{org_key}")}
    patterns[_AUDIT] = patterns[ERASED] = (f"*.{org_key}.*",)
    rows = [(name, one) for name, own in patterns.items() for glob in own for one in messages.matching(name, glob)]
    return rows + [(_ORG_JOBS, job) for job in messages.in_stream(_ORG_JOBS) if org_key.encode() in job.data]


def _as_of(old: Rows, new: Rows) -> Rows:
    """Return an owner's newer messages, without the sessions and dreams that the older backup does not have."""
    sessions = {json.loads(one.data)["id"] for stream, one in old if stream == _SESSIONS and one.data}
    journal: dict[str, Any] = next((json.loads(one.data) for stream, one in old if stream == _DREAMS and one.data), {})

    def is_later(stream: str, message: BackedUpMessage) -> bool:
        if stream == _TRANSCRIPTS:
            return message.subject.split(".")[-2] not in sessions
        return stream == _SESSIONS and bool(message.data) and json.loads(message.data)["id"] not in sessions

    return [
        (stream, message._replace(data=_journal_as_of(journal, message.data)) if stream == _DREAMS else message)
        for stream, message in new
        if not is_later(stream, message)
    ]


def _journal_as_of(old: dict[str, Any], data: bytes) -> bytes:
    if not data:
        return data
    journal = json.loads(data)
    # A dream that was saved later has no commit in the restored drive.
    saved = {dream["id"]: dream["revision"] is not None for dream in old.get("pages", ())}
    pages = [dream for dream in journal["pages"] if saved.get(dream["id"]) == (dream["revision"] is not None)]
    unread = {"read": min(old.get("read", 0), journal["read"]), "progress": old.get("progress", {}), "tidied": [-1, ""]}
    return json.dumps(journal | unread | {"pages": pages, "lease": None}).encode()


def _leave_teams(messages: MessageDb, deleted: set[str]) -> None:
    """Take deleted users out of the teams' lists of members."""
    for message in messages.matching(_POLICY, "*.roster.*") if deleted else ():
        page = json.loads(message.data or b"{}")
        if not deleted.isdisjoint(page.get("seats", ())):
            page["seats"] = {member: seat for member, seat in page["seats"].items() if member not in deleted}
            messages.put(_POLICY, message._replace(data=json.dumps(page).encode()), None, is_keyed=True)
