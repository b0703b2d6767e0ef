"""Answers a dream's reads of a drive, in pages short enough for saves to run between them."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import takewhile

from memrepo_contracts.drive import FindReverted, ListCommits, ListNotes, Notes, Outline, Outlines, Removed, Reversals
from memrepo_drive.git import Commit
from memrepo_drive.history.cards import diff_of, entry_of, reversal_by
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.files import entries_of, is_markdown, note_at
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import metadata

_PAGE_BYTES = 256 << 10
_PAGE_SECONDS = 0.02


def notes(drive: OpenDrive, commit: Commit, request: ListNotes, limits: Limits) -> Notes:
    """Return a page of the files at a commit, with the content of the Markdown ones."""
    files = drive.repository.files_at(commit)
    page = Notes(revision=commit.id, serial=commit.trailer.serial, epoch=commit.trailer.epoch, limits=asdict(limits))
    size = 0
    for path in sorted(path for path in files if path > request.after):
        if size > _PAGE_BYTES:
            page.more = True
            break
        page.files[path] = files[path].data if is_markdown(path) else b""
        page.other_bytes += len(files[path].data) - len(page.files[path])
        size += len(path) + len(page.files[path])
        note = note_at(files, path)
        for entry in entries_of(path, note) if note else ():
            if (sources := drive.history_index.sources(entry.id)) and not metadata.sources(entry.block.pairs):
                page.sources[entry.id] = list(sources)
    return page


def outlines(drive: OpenDrive, newest: Commit, request: ListCommits) -> Outlines:
    """Return a page of commit outlines, going back from `newest`."""
    repository, deadline = drive.repository, time.monotonic() + _PAGE_SECONDS
    page: list[Outline] = []
    for commit in repository.back_from(newest):
        if page and time.monotonic() > deadline:
            return Outlines(commits=page, next=commit.id)
        trailer = commit.trailer
        is_wanted = request.removed_since is not None and trailer.at >= request.removed_since
        page.append(
            Outline(
                serial=trailer.serial,
                at=trailer.at,
                actor=trailer.actor,
                undoes=trailer.undoes,
                paths=list(repository.paths_of(commit)),
                keys=trailer.keys or [],
                removed=list(_removed_by(drive, commit)) if is_wanted else [],
            )
        )
    return Outlines(commits=page, next=None)


def reverted(drive: OpenDrive, request: FindReverted) -> Reversals:
    steps = {serial: step for serial in request.serials if (step := drive.reverts.newest(serial))}
    return Reversals(by_serial={serial: reversal_by(drive, step) for serial, step in steps.items()})


def removed_after(drive: OpenDrive, serial: int) -> Iterator[Removed]:
    """Yield the entries that the commits after `serial` removed."""
    for commit in takewhile(lambda it: it.trailer.serial > serial, drive.repository.back_from(drive.repository.tip)):
        yield from _removed_by(drive, commit)


def _removed_by(drive: OpenDrive, commit: Commit) -> Iterator[Removed]:
    """Yield the entries that a commit forgot, removed or reworded, but not those that it moved or merged.

    What a commit removed no longer counts once that is reverted.
    """
    if drive.reverts.reverting(commit):
        return
    tombstones = {
        tombstone.entry: tombstone
        for save_record in drive.history_index.removals_at(commit.trailer.serial)
        for tombstone in save_record.tombstones
        if not (tombstone.relinked or tombstone.late or tombstone.entry in save_record.absorbed)
    }
    for file in diff_of(drive, commit)[0] if tombstones else ():
        for entry in (*file.removed, *(before for before, _ in file.revised)):
            if tombstone := tombstones.get(entry.id):
                sources = entry_of(entry, drive.history_index).sources
                yield Removed(
                    path=entry.path,
                    text=entry.block.text,
                    sources=sources,
                    forgotten=tombstone.forgotten,
                    revised=any(tombstone.heirs.values()),
                )
