"""Finds the entries that a session was given, as they were at the revisions that it was given them from."""

from collections.abc import Iterable, Iterator
from functools import cache

from memrepo_contracts.activity import NOTE_KEY_CHARS, note_key
from memrepo_contracts.drive import FindGiven, FoundGiven, GivenAt, GivenFrom
from memrepo_drive.history.cards import entry_of
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.room import Room, memory_to_compare
from memrepo_notes.context import context_of, short_hash, split_hashes
from memrepo_notes.files import MEMORY, Files, NoteEntry, entries_of, key_in, note_at
from memrepo_notes.projects import Projects, Scope


def find(drive: OpenDrive, request: FindGiven) -> FoundGiven:
    repository, room, found = drive.repository, drive.repository.room, list[GivenAt]()
    mainline, seen, key_of_note = repository.mainline(), set[tuple[str, str]](), cache(note_key)
    for asked in request.givings:
        commit = repository.commit_at(mainline[asked.serial]) if asked.serial < len(mainline) else None
        if commit is None:
            found.append(GivenAt(revision=repository.tip.id, entries=[]))
            continue
        files = repository.files_at(commit)
        if asked.how != "context":
            entries = _at_places(files, {key_of_note(path): path for path in files}, asked.places, room)
        elif asked.cut_in in (None, commit.trailer.epoch):
            entries = _in_context(files, asked, room)
        else:
            # An erasure has made room in the context, for entries that the session never had.
            had = set(split_hashes(request.given))
            entries = (entry for entry in _in_context(files, asked, room) if short_hash(entry.id) in had)
        new = [entry for entry in entries if (asked.how, entry.id) not in seen][: request.limit]
        seen.update((asked.how, entry.id) for entry in new)
        found.append(GivenAt(revision=commit.id, entries=[entry_of(entry, drive.history_index) for entry in new]))
    return FoundGiven(givings=found)


def _in_context(files: Files, asked: GivenFrom, room: Room) -> Iterator[NoteEntry]:
    scope = Scope(Projects(files), asked.project)
    entries = list(_entries_in(files, [MEMORY, *scope.notes], room))
    keys = set(context_of(scope, asked.budget).keys)
    return (entry for entry in entries if entry.key in keys)


def _at_places(files: Files, paths: dict[str, str], places: list[str], room: Room) -> Iterator[NoteEntry]:
    """Yield the entries at these places. `paths` has the files by their keys."""

    @cache
    def entries_under(note: str) -> dict[str, NoteEntry]:
        # An erasure may have renamed the note.
        return {entry.id: entry for entry in _entries_in(files, [paths[note]] if note in paths else files, room)}

    for place in places:
        note, wanted = place[:NOTE_KEY_CHARS], place[NOTE_KEY_CHARS:]
        if not wanted:
            yield from entries_under(note).values() if note in paths else ()
        elif entry := entries_under(note).get(wanted):
            yield entry
        else:
            # An id changes if the entry's path or heading is erased, but its key does not.
            yield from [one for one in entries_under(note).values() if one.key == key_in(wanted)][:1]


def _entries_in(files: Files, paths: Iterable[str], room: Room) -> Iterator[NoteEntry]:
    for path in paths:
        room.require(memory_to_compare(path, None, files.get(path)))
        if note := note_at(files, path):
            yield from entries_of(path, note)
