"""Says what a revert did not do, and why, as remarks. Each names an entry by its key, or else only a file."""

from collections.abc import Iterator

from memrepo_notes.files import Files, NoteEntry, note_at
from memrepo_notes.remarks import LEFTOVERS, Leftover, Remark, leftover
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.revert.lines import Teaching, TrackedLine
from memrepo_notes.save.revert.teachings import Teachings

# A commit's trailer has no room for more.
_MAX_LEFTOVERS = 100


def leftovers(saved: Saved, teachings: Teachings) -> list[Remark]:
    """Return the remarks of a revert that has been corrected: one for each entry or file, and the merge's conflicts."""
    found: dict[tuple[str, str | None], Remark] = {}
    of_merge = (remark for remark in saved.conflicts if _is_true(remark, saved.files, teachings))
    for remark in (*_of_entries(teachings), *of_merge):
        found.setdefault((remark.path, remark.entry), remark)
    return [*found.values()][:_MAX_LEFTOVERS]


def _of_entries(teachings: Teachings) -> Iterator[Remark]:
    is_restoring = all(serial not in teachings.target for serial in teachings.reverted)
    leaving, returning = (teachings.ended, teachings.taught) if is_restoring else (teachings.taught, teachings.ended)
    successors: dict[Teaching, list[TrackedLine]] = {}
    for line in (line for line in teachings.lines if line.is_present):
        for earlier in {earlier for one in teachings.holding(line) for earlier in one.earlier}:
            successors.setdefault(earlier, []).append(line)
    wanted = {one.line for one in returning}

    for one in leaving:
        if one.line.is_present and one.line not in wanted:
            yield _about(one.line, "taught_again" if teachings.holding(one.line) else "edited_since")
    for one in (*leaving, *returning):
        for line in () if one.line.is_present else successors.get(one, ()):
            if line not in wanted:
                yield _about(line, "taught_again" if line.address.key == one.line.address.key else "revised_since")
    for one, entry in returning.items():
        if not (one.line.is_present or one in successors or one.line.address.key in teachings.lines.ambiguous):
            yield _missing(entry, is_reverted=not teachings.reverted.isdisjoint(one.needs))


def _about(line: TrackedLine, code: Leftover) -> Remark:
    return leftover(code, line.address.path, line.address.key)


def _missing(entry: NoteEntry, *, is_reverted: bool) -> Remark:
    return leftover("reverted_too" if is_reverted else "removed_since", entry.path, entry.key)


def _is_true(remark: Remark, files: Files, teachings: Teachings) -> bool:
    """Return whether a remark of the merge still holds after the correction."""
    if remark.code not in LEFTOVERS or remark.entry is None:
        return True
    if remark.code == "edited_since":
        note = note_at(files, remark.path)
        return bool(note and any(note.find(remark.entry)))
    return not teachings.lines.saying(remark.entry)
