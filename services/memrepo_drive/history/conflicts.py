"""Lists the conflicts that are open in a drive, or in one of its notes."""

from collections.abc import Sequence

from memrepo_contracts.cards import OpenConflict
from memrepo_contracts.drive import ConflictList
from memrepo_drive.git import Commit, HistoryNeeded
from memrepo_drive.history.cards import entry_of
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import ConflictFinder, Rivals
from memrepo_notes.files import NoteEntry


def finder_at(drive: OpenDrive, commit: Commit) -> ConflictFinder:
    if drive.tip_cache and not drive.tip_cache.has_all_files:
        # A version may be in another note.
        raise HistoryNeeded
    return ConflictFinder(drive.repository.files_at(commit), drive.history_index, commit.trailer.serial)


def in_drive(drive: OpenDrive) -> ConflictList:
    tip = drive.repository.tip
    return ConflictList(revision=tip.id, conflicts=[_shown(drive, one) for one in finder_at(drive, tip).open()])


def in_note(drive: OpenDrive, commit: Commit, entries: Sequence[NoteEntry]) -> list[OpenConflict]:
    """Return the conflicts that are open at a commit and have a version among these entries of one note."""
    index = drive.history_index.conflicts
    if not (index and index.about(keys := [entry.key for entry in entries])):
        return []
    return [_shown(drive, one) for one in finder_at(drive, commit).open(keys, entries[0].path)]


def _shown(drive: OpenDrive, rivals: Rivals) -> OpenConflict:
    return OpenConflict(
        id=rivals.id,
        kind="contradiction" if rivals.kind == "contradiction" else "edited_twice",
        versions=[entry_of(entry, drive.history_index) for entry in rivals.entries],
    )
