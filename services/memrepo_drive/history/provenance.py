"""Works out when entries were learned and who taught them. A note has only the day in UTC, and the sessions' links.

Both come from the commits that changed an entry, so they cannot be forged by writing a stamp, and go with an erasure.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import NamedTuple

from memrepo_contracts.drive import FindProvenance, FoundProvenance, Provenance, StampedEntry, Teacher
from memrepo_drive.git import Commit
from memrepo_drive.history.cards import diff_of, entry_of
from memrepo_drive.history.change_lookup import catch_up, commits_at
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.files import key_in

_PAGE_SECONDS = 0.05
# An entry is traced through this many commits: its newest, and for each wording its first.
_MAX_COMMITS = 60
_DAY_SECONDS = 86_400

# From an entry's key to the sources that a commit gave it.
SourcesByKey = dict[str, set[str]]


class _EntryChange(NamedTuple):
    commit: Commit
    key: str  # that the entry had then


def find(drive: OpenDrive, request: FindProvenance) -> FoundProvenance:
    """Return the provenance of as many of the entries as there is time for, so that saves need not wait."""
    index, deadline = drive.change_index, time.monotonic() + _PAGE_SECONDS
    found: dict[str, Provenance] = {}
    brought_by = cache(partial(_sources_brought, drive))
    for entry in request.entries if catch_up(drive, deadline) else ():
        key, stamp = key_in(entry.id), hash((entry.id, entry.added, *entry.sources))
        if (provenance := index.known(key, stamp)) is None:
            if found and time.monotonic() > deadline:
                break
            changes = _changes_to(drive, key)
            provenance = Provenance(at=_moment(drive, entry, changes), teachers=_teachers(entry, changes, brought_by))
            index.keep(key, stamp, provenance)
        found[entry.id] = provenance
    return FoundProvenance(entries=found)


def _changes_to(drive: OpenDrive, key: str) -> list[_EntryChange]:
    """Return the changes to an entry, oldest first, with those to the entries that it was merged or reworded from."""
    changes: list[_EntryChange] = []
    keys = [key]
    for one in keys:
        serials, room = drive.change_index.of_entry(one), _MAX_COMMITS - len(changes)
        if room <= 1:
            break
        for commit in commits_at(drive, serials[:1] + serials[1:][1 - room :]):
            changes.append(_EntryChange(commit, one))
            keys += _predecessors(drive, commit, one).difference(keys)
    return sorted(changes, key=lambda change: change.commit.trailer.serial)


def _predecessors(drive: OpenDrive, commit: Commit, key: str) -> set[str]:
    """Return the keys of the entries that a commit turned into this one without teaching anything.

    That is what a dream does when it merges or rewords, and any save when it updates a link to a file that moved.
    """
    found = set()
    for record in drive.history_index.removals_at(commit.trailer.serial):
        found |= {old for old, new in record.absorbed.items() if key_in(new) == key}
        found |= {
            tombstone.entry
            for tombstone in record.tombstones
            if (tombstone.relinked or commit.trailer.actor == "dream") and key in map(key_in, tombstone.heirs)
        }
    return set(map(key_in, found))


def _moment(drive: OpenDrive, entry: StampedEntry, changes: list[_EntryChange]) -> datetime | None:
    """Return the moment that the entry's `added` stands for, or None if that day was given and not stamped."""
    start = None
    with suppress(ValueError):
        start = datetime.combine(date.fromisoformat(entry.added or ""), datetime.min.time(), UTC).timestamp()
    if start is None:
        return None
    lessons = [change for change in changes if not change.commit.trailer.undoes]
    if removal := drive.history_index.tombstone(entry.id):
        # An entry that was taught anew dates from then. One that a revert brought back dates from before.
        since = [change for change in changes if change.commit.trailer.serial > removal[0].serial]
        lessons = since if since and not since[0].commit.trailer.undoes else lessons
    for commit, key in lessons:
        if (at := commit.trailer.learned.get(key, commit.trailer.at)) is None or commit.trailer.imported:
            return None
        if 0 <= at - start < _DAY_SECONDS:
            return datetime.fromtimestamp(at, UTC)
    return None


def _teachers(
    entry: StampedEntry, changes: list[_EntryChange], brought_by: Callable[[str], SourcesByKey]
) -> list[Teacher]:
    """Return the people, other than the drive's owner, whose saves gave the entry a source that it still has."""
    # Most entries were saved once, and at most moved by dreams since. Their commit need not be compared.
    is_plain = all(change.commit.trailer.actor == "dream" for change in changes[1:])
    teachers = {
        commit.trailer.author: Teacher(drive=commit.trailer.author, at=commit.trailer.at)
        for commit, key in changes
        if commit.trailer.author
        and commit.trailer.session
        and not commit.trailer.undoes
        and (is_plain or not brought_by(commit.id).get(key, set()).isdisjoint(entry.sources))
    }
    return list(teachers.values())


def _sources_brought(drive: OpenDrive, revision: str) -> SourcesByKey:
    before: SourcesByKey = {}
    after: SourcesByKey = {}
    for file in diff_of(drive, drive.repository.commit_at(revision), whole=False)[0]:
        for sources, entries in (
            (before, (*file.removed, *(old for old, _ in file.revised))),
            (after, (*file.added, *(new for _, new in file.revised))),
        ):
            for entry in entries:
                sources.setdefault(entry.key, set()).update(entry_of(entry, drive.history_index).sources)
    for record in drive.history_index.removals_at(drive.repository.commit_at(revision).trailer.serial):
        for key in (key_in(heir) for tombstone in record.tombstones if tombstone.relinked for heir in tombstone.heirs):
            after.pop(key, None)
    return {key: sources - before.get(key, set()) for key, sources in after.items()}
