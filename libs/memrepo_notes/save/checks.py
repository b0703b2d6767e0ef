"""Checks a save before it is committed: enforces the drive's limits, and works out the warnings and the save record."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from memrepo_notes.context import is_longer
from memrepo_notes.diff import Diff, FileReport, Reports, SaveRecord, Tombstone, compare_in_parts, report
from memrepo_notes.errors import Refused
from memrepo_notes.files import (
    MEMORY,
    Files,
    SimilarityIndex,
    entry_at,
    is_markdown,
    key_in,
    lines_in,
    links,
    note_at,
    paths,
    same,
)
from memrepo_notes.limits import Limits
from memrepo_notes.markdown import metadata
from memrepo_notes.projects import Projects, Scope
from memrepo_notes.projects import ids as project_ids
from memrepo_notes.remarks import Remark
from memrepo_notes.save.apply import Saved
from memrepo_notes.text import UTF8

# The limit is for each kind of warning, so that a large save is not answered with an even larger card.
_MAX_WARNINGS = 10


@dataclass
class CheckedSave:
    """A save that may be committed: its changed paths, a report on each file, its remarks and its record."""

    paths: set[str]
    files: list[FileReport]
    remarks: list[Remark]
    record: SaveRecord

    @property
    def revised(self) -> dict[str, list[str]]:
        """For each revised entry's id, the ids that it surely became. This goes into the commit's trailer."""
        successors = {tombstone.entry: tombstone.heirs for tombstone in self.record.tombstones if not tombstone.late}
        return {
            entry: sure
            for entry, all_of in successors.items()
            if (sure := [successor for successor in all_of if all_of[successor]])
        }


def check_save(
    tip: Files, size: int, saved: Saved, record: SaveRecord, similar: SimilarityIndex | None, limits: Limits
) -> CheckedSave:
    """Compare the saved files with the tip, and return what to commit. Raise `Refused` if a limit is exceeded.

    `size` is the tip's total size in bytes. `record` says who saved and when; the result has a completed copy.
    Without `similar` there are no warnings of similar entries.
    """
    new = saved.files
    changed = {path for path in saved.touched if not same(tip.get(path), new.get(path))}
    _check(tip, new, changed, size, limits)
    moves = {old: to for old, to in saved.edits.moves.items() if old in changed or to in changed}
    parts = compare_in_parts(tip, new, replace(saved.edits, moves=moves), changed, limits.note_lines)
    reports, builder, broken = Reports(), _RecordBuilder(saved), dict[Remark, None]()
    for diff in parts:
        files = report(diff)
        builder.add(diff, files)
        reports.add(files)
        broken |= dict.fromkeys(islice(dict.fromkeys(_broken_links(diff)), _MAX_WARNINGS))
    # A new kind of warning needs its code in `remarks.py`, in the contracts' `cards.py` and in the manual.
    warnings = [
        *_too_long(new, changed, limits),
        *islice(broken, _MAX_WARNINGS),
        *islice(_similar_entries(tip, new, reports.files, similar) if similar else (), _MAX_WARNINGS),
        *islice(_converted(tip, new, changed), _MAX_WARNINGS),
    ]
    return CheckedSave(changed, reports.files, saved.conflicts + warnings, builder.complete(record))


def update_similar(similar: SimilarityIndex, files: list[FileReport]) -> None:
    """Update the similarity index after a save was committed."""
    for file in files:
        for entry in (*file.removed, *(before for before, _ in file.revised)):
            similar.discard(entry.path, entry.block)
        for entry in (*file.added, *(after for _, after in file.revised)):
            similar.add(entry.path, entry.block)
        if file.status == "renamed" or file.unlisted:
            similar.clear()


def check_lines(tip: Files, new: Files, changed: Collection[str], limits: Limits) -> None:
    """Refuse a change after which a note or the drive has too many lines, and more than before. This parses nothing."""
    # A note that is too long already may be moved.
    growth, most = 0, max([limits.note_lines, *(lines_in(tip, [path]) for path in changed if path not in new)])
    for path in changed:
        before, after = lines_in(tip, [path]), lines_in(new, [path])
        growth += after - before
        if after > max(before, most):
            raise Refused("too_large", f"'{path}' would have over {limits.note_lines:,} lines. Split it into notes.")
    if growth > 0 and lines_in(new, new) > limits.drive_lines:
        detail = f"The drive's notes would have over {limits.drive_lines:,} lines. Delete some, or forget some entries."
        raise Refused("too_large", detail)


def _check(tip: Files, new: Files, changed: set[str], size: int, limits: Limits) -> None:
    """Refuse a save that goes over a limit, or that makes a path which cannot be checked out.

    A drive or file that is already over a limit may still shrink, or lowering a limit would block every forget.
    """
    total = size
    for path in changed:
        before, after = (len(files[path].data) if path in files else 0 for files in (tip, new))
        total += after - before
        if after > max(before, limits.file_bytes):
            detail = f"'{path}' would be over {limits.file_bytes:,} bytes. Use another note, or forget some entries."
            raise Refused("too_large", detail)
        if path in new:
            paths.check_content(path, new[path].data)
    if total > max(size, limits.most_bytes):
        whose = ", its organization's max_drive_bytes" if limits.most_bytes < limits.drive_bytes else ""
        detail = f"The drive would be over {limits.most_bytes:,} bytes{whose}. Delete some files, or forget entries."
        raise Refused("too_large", detail)
    if len(new) > max(len(tip), limits.drive_files):
        raise Refused("too_large", f"The drive would have over {limits.drive_files:,} files. Delete some first.")
    check_lines(tip, new, changed, limits)
    if made := {path for path in changed if path in new and path not in tip}:
        paths.check_room(made, new)


class _RecordBuilder:
    """Collects, from the parts of a save's diff, its tombstones, its moves, and the unstamped entries that it added."""

    def __init__(self, saved: Saved) -> None:
        self._saved = saved
        self._tombstones: list[Tombstone] = []
        self._moves: dict[str, str] = {}
        self._taught: list[str] = []
        self._seconded = set(saved.seconded)
        self._removed: set[str] = set()  # keys
        self._moved: set[str] = set()  # keys that one part removes and a later one adds

    def add(self, diff: Diff, files: list[FileReport]) -> None:
        saved, added = self._saved, [entry for file in files for entry in file.added]
        self._tombstones += [
            replace(tombstone, relinked=not saved.edits.relinked.isdisjoint(map(key_in, tombstone.heirs)))
            for tombstone in diff.tombstones()
        ]
        self._moves |= diff.moves
        self._moved |= {entry.key for entry in added if entry.key in self._removed}
        self._removed |= {entry.key for file in files for entry in file.removed}
        arrived = [entry for entry in added if entry.key not in self._removed]
        arrived += [after for file in files for before, after in file.revised if before.key != after.key]
        # An entry that is restored, or whose link follows a move, keeps the sources that it had.
        self._taught += [
            entry.id
            for entry in arrived
            if not (saved.is_undo or entry.key in saved.edits.relinked or metadata.sources(entry.block.pairs))
        ]
        self._seconded.difference_update(entry.key for entry in arrived)

    def complete(self, record: SaveRecord) -> SaveRecord:
        saved = self._saved
        tombstones = (one for one in self._tombstones if one.forgotten or key_in(one.entry) not in self._moved)
        return replace(
            record,
            tombstones=(*saved.late, *tombstones),
            moves=self._moves,
            taught=tuple(self._taught),
            seconded=tuple(sorted(self._seconded)) if record.source and not saved.is_undo else (),
            repeated=tuple(sorted(saved.repeated)),
            absorbed=saved.absorbed,
            replaced=saved.edits.replaced,
        )


def _too_long(files: Files, changed: set[str], limits: Limits) -> Iterator[Remark]:
    for path in sorted({MEMORY, *changed}):
        is_loaded = path in files and is_markdown(path) and (path == MEMORY or project_ids.named_in(files[path].front))
        if is_loaded and (note := files[path].note) and is_longer(note, limits.context_bytes):
            detail = (
                f"{path} is longer than the {limits.context_bytes:,} bytes that a session loads. "
                "Move entries that not every session needs into notes, and link those from the index."
            )
            yield Remark("context_too_long", path, detail)


def _broken_links(diff: Diff) -> Iterator[Remark]:
    """Yield a warning for each new link to a missing file, and each old link to a file that was deleted."""
    new = diff.new

    def broken(path: str, target: str) -> Remark:
        return Remark(
            "broken_link", path, f"'{path}' links to '{target}', which does not exist. Fix or remove the link."
        )

    for pair in diff.files:
        note = note_at(new, pair.new)
        for section in pair.sections if note else ():
            for hunk in section.hunks:
                assert note is not None
                assert pair.new is not None
                for block in note.sections[section.new or 0].body[hunk.new_start : hunk.new_stop]:
                    yield from (broken(pair.new, to) for to in links.targets(pair.new, block, new) if to not in new)
    if deleted := {pair.old for pair in diff.files if pair.old and pair.new is None and pair.old not in new}:
        for path in new:
            note = new[path].note if is_markdown(path) and links.may_hold(new[path].text) else None
            for _, _, block in note.numbered() if note else ():
                yield from (broken(path, to) for to in links.targets(path, block, diff.old) if to in deleted)


def _similar_entries(tip: Files, new: Files, files: list[FileReport], similar: SimilarityIndex) -> Iterator[Remark]:
    """Yield a warning for each new entry that resembles another.

    Another project's entry is never named: two projects may differ, and the writer would be told to forget one.
    """
    projects = Projects(new)
    for entry in islice((entry for file in files for entry in file.added), 10 * _MAX_WARNINGS):
        for path, key in similar.like(tip, entry.block.text):
            note = note_at(new, path)
            places = note.find(key) if note else ()
            other = next((found for at in places if note and (found := entry_at(path, note, *at)).id != entry.id), None)
            if other and (path == entry.path or not Scope(projects, projects.owner(entry.path)).is_foreign(path)):
                detail = (
                    f"The new entry {entry.id} is like entry {other.id} in '{path}'. "
                    "If it replaces that one, revise or forget the older."
                )
                yield Remark("similar_entry", path, detail, key)
                break


def _converted(tip: Files, new: Files, changed: set[str]) -> Iterator[Remark]:
    for path in sorted(changed):
        before = note_at(tip, path) if path in new else None
        if before and before.encoding != UTF8 and (after := note_at(new, path)) and after.encoding == UTF8:
            yield Remark("converted", path, f"'{path}' was in {before.encoding} and is now in UTF-8.")
