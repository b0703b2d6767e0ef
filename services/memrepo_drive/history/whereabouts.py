"""Follows an entry or a path to where it is now, or else to the commit that removed it.

An erasure takes its entries and paths out of the save records and the commits, so what was erased is simply not found,
like what never was.
"""

from collections import Counter
from collections.abc import Iterator

from memrepo_contracts.drive import EntryWhereabouts, FollowEntry, FollowPaths, PathsWhereabouts, PathWhereabouts
from memrepo_contracts.problems import Problem
from memrepo_drive.git import Commit
from memrepo_drive.history.cards import diff_of, entry_of
from memrepo_drive.history.change_lookup import catch_up, commits_at
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import memory_to_compare
from memrepo_notes.diff import SaveRecord, Tombstone
from memrepo_notes.files import Files, NoteEntry, entry_at, key_in, note_at

_MAX_MERGES = 20


def of_entry(drive: OpenDrive, request: FollowEntry) -> EntryWhereabouts:
    """Return the entry that this one is or has become. If it is gone, return its last wording and what removed it."""
    repository, history = drive.repository, drive.history_index
    name, since, is_merged = request.entry, -1, False
    # An id holds its entry's place, so an entry that has moved is found by its key, once no tombstone names it.
    while True:
        twins = list(_with_key(drive, repository.files, name, request.path))
        found = next((entry for entry in twins if entry.id == name), None)
        removal = None if found else _removal(drive, name, since, by_key=not twins)
        if removal is None:
            found = found or next(iter(twins), None)
            break
        record, tombstone = removal
        heir = next((heir for heir, is_sure in tombstone.heirs.items() if is_sure), None)
        successor = heir or record.absorbed.get(tombstone.entry) or record.replaced.get(tombstone.entry)
        if successor is None:
            if found := _brought_back(drive, record, twins):
                break
            return _removed(drive, record, tombstone)
        name, since, is_merged = successor, record.serial, is_merged or tombstone.entry in record.absorbed
    if found is None:
        raise _no_entry()
    is_reworded = found.key != key_in(request.entry)
    return EntryWhereabouts(
        entry=entry_of(found, history), fate="same" if not is_reworded else "merged" if is_merged else "revised"
    )


def of_paths(drive: OpenDrive, request: FollowPaths) -> PathsWhereabouts:
    """Return what became of each file or folder that the drive once had."""
    catch_up(drive)
    found = {path: _follow_file(drive, path) or _follow_folder(drive, path) for path in request.paths}
    return PathsWhereabouts(paths={path: place for path, place in found.items() if place})


def _with_key(drive: OpenDrive, files: Files, entry: str, path: str | None = None) -> Iterator[NoteEntry]:
    """Yield the entries that have the text of this one. If the one itself is in the note at `path`, look no further."""
    key = key_in(entry)
    for other in sorted(files, key=lambda other: other != path):
        if not files[other].may_have([key]):
            continue
        drive.repository.room.require(memory_to_compare(other, None, files[other]))
        note = note_at(files, other)
        entries = [entry_at(other, note, *place) for place in note.find(key)] if note else []
        yield from entries
        if any(one.id == entry for one in entries):
            return


def _removal(drive: OpenDrive, entry: str, since: int, *, by_key: bool) -> tuple[SaveRecord, Tombstone] | None:
    """Return the entry's tombstone from after the commit `since`. With `by_key`, it may be under a later id."""
    names = [entry, key_in(entry)] if by_key else [entry]
    removals = filter(None, map(drive.history_index.tombstone, names))
    return next((removal for removal in removals if removal[0].serial > since), None)


def _brought_back(drive: OpenDrive, record: SaveRecord, twins: list[NoteEntry]) -> NoteEntry | None:
    """Return an entry that has a removed one's text, unless that text already stood elsewhere at the removal."""
    if not twins:
        return None
    files = drive.repository.files_at(*commits_at(drive, [record.serial]))
    return None if any(_with_key(drive, files, twins[0].key)) else twins[0]


def _removed(drive: OpenDrive, record: SaveRecord, tombstone: Tombstone) -> EntryWhereabouts:
    (commit,) = commits_at(drive, [record.serial])
    files = diff_of(drive, commit)[0]
    removed = [entry for file in files for entry in file.removed if entry.key == key_in(tombstone.entry)]
    if not removed:
        raise _no_entry()
    last = next((entry for entry in removed if entry.id == tombstone.entry), removed[0])
    return EntryWhereabouts(
        entry=entry_of(last, drive.history_index),
        fate="forgotten" if tombstone.forgotten else "removed",
        revision=commit.id,
    )


def _no_entry() -> Problem:
    return Problem("not_found", "The drive has no such entry. Read the note for its entries.")


def _follow_file(drive: OpenDrive, path: str) -> PathWhereabouts | None:
    for _ in range(_MAX_MERGES):
        if path in drive.repository.files:
            return PathWhereabouts(path=path)
        if not (serials := drive.change_index.of_path(path)):
            return None
        (commit,) = commits_at(drive, serials[-1:])
        if path in commit.trailer.moves:
            path = drive.history_index.moves_since(commit.trailer.serial - 1).get(path, commit.trailer.moves[path])
        elif merged := _merged_into(drive, commit, path):
            path = merged
        else:
            return PathWhereabouts(path=path, revision=commit.id)
    return None


def _merged_into(drive: OpenDrive, commit: Commit, path: str) -> str | None:
    """Return the note that got most of the entries of the one that this commit deleted, if there is such a note."""
    files = diff_of(drive, commit, whole=False)[0]
    absorbed = {
        entry: key_in(keeper)
        for record in drive.history_index.removals_at(commit.trailer.serial)
        for entry, keeper in record.absorbed.items()
    }
    arrivals = {
        entry.key: file.path for file in files for entry in (*file.added, *(after for _, after in file.revised))
    }
    removed = [entry for file in files if file.path == path for entry in file.removed]
    notes = Counter(filter(None, (arrivals.get(absorbed.get(entry.id, entry.key)) for entry in removed)))
    return notes.most_common(1)[0][0] if notes.total() * 2 > len(removed) else None


def _follow_folder(drive: OpenDrive, folder: str) -> PathWhereabouts | None:
    """Return the folder that most of the files which were moved out of this one are in now."""
    prefix = folder.removesuffix("/") + "/"
    folders = Counter(
        new.removesuffix(old[len(prefix) :]) if f"/{new}".endswith(old[len(prefix) - 1 :]) else _folder_of(new)
        for old, new in drive.history_index.moves_since(0).items()
        if old.startswith(prefix) and new in drive.repository.files
    )
    return PathWhereabouts(path=folders.most_common(1)[0][0]) if folders else None


def _folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]
