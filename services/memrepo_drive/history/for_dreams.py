"""What a dream reads of a drive, in pages that are short enough for saves to go on between them."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from itertools import takewhile

from memrepo_contracts.drive import ListCommits, ListNotes, Notes, Outline, Outlines, Removed
from memrepo_drive.git.commits import Commit
from memrepo_drive.history.cards import entry_of, story_of
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_notes.files.entries import entries_of
from memrepo_notes.files.files import is_markdown, note_at
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import metadata

_PAGE_BYTES = 256 << 10
_PAGE_SECONDS = 0.02


def notes(drive: OpenDrive, commit: Commit, request: ListNotes, limits: Limits) -> Notes:
    files = drive.repository.files_at(commit)
    page = Notes(revision=commit.id, serial=commit.about.serial, epoch=commit.about.epoch, limits=asdict(limits))
    size = 0
    for path in sorted(path for path in files if path > request.after):
        if size > _PAGE_BYTES:
            page.more = True
            break
        page.files[path] = files[path].data if is_markdown(path) else b""
        size += len(path) + len(page.files[path])
        note = note_at(files, path)
        for entry in entries_of(path, note) if note else ():
            if (sources := drive.past.sources(entry.id)) and not metadata.sources(entry.block.pairs):
                page.sources[entry.id] = list(sources)
    return page


def outlines(drive: OpenDrive, newest: Commit, request: ListCommits) -> Outlines:
    repository, deadline = drive.repository, time.monotonic() + _PAGE_SECONDS
    page: list[Outline] = []
    for commit in repository.back_from(newest):
        if page and time.monotonic() > deadline:
            return Outlines(commits=page, next=commit.id)
        about = commit.about
        is_wanted = request.removed_since is not None and about.at >= request.removed_since
        page.append(
            Outline(
                serial=about.serial,
                at=about.at,
                actor=about.actor,
                undoes=about.undoes,
                paths=list(repository.paths_of(commit)),
                keys=about.keys or [],
                removed=list(_removed_by(drive, commit)) if is_wanted else [],
            )
        )
    return Outlines(commits=page, next=None)


def removed_after(drive: OpenDrive, serial: int) -> Iterator[Removed]:
    for commit in takewhile(lambda it: it.about.serial > serial, drive.repository.back_from(drive.repository.tip)):
        yield from _removed_by(drive, commit)


def _removed_by(drive: OpenDrive, commit: Commit) -> Iterator[Removed]:
    """The entries that it forgot, removed or reworded. One that it moved, or merged into another, lives on."""
    stones = {
        stone.entry: stone
        for trail in drive.past.removals_at(commit.about.serial)
        for stone in trail.tombstones
        if not (stone.relinked or stone.late or stone.entry in trail.absorbed)
    }
    for file in story_of(drive, commit)[0] if stones else ():
        for entry in (*file.removed, *(before for before, _ in file.revised)):
            if stone := stones.get(entry.id):
                sources = entry_of(entry, drive.past).sources
                yield Removed(
                    path=entry.path,
                    text=entry.block.text,
                    sources=sources,
                    forgotten=stone.forgotten,
                    revised=any(stone.heirs.values()),
                )
