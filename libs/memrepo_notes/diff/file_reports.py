"""A diff as people read it: the entries added, removed and revised in each file."""

from dataclasses import dataclass, field
from typing import Literal

from memrepo_notes.diff.entry_diff import Diff
from memrepo_notes.files import Files, NoteEntry, Spot, block_at, entries_at
from memrepo_notes.markdown import Kind


@dataclass
class FileReport:
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None
    added: list[NoteEntry] = field(default_factory=list)
    removed: list[NoteEntry] = field(default_factory=list)
    revised: list[tuple[NoteEntry, NoteEntry]] = field(default_factory=list)
    unlisted: int = 0  # further entries that were added, in a change too large to list

    @property
    def entries(self) -> list[NoteEntry]:
        return [*self.added, *self.removed, *(entry for pair in self.revised for entry in pair)]


def report(diff: Diff) -> list[FileReport]:
    """Return one report for each changed file, sorted by path.

    An entry that moved to another file shows as removed from the one and added to the other.
    """
    files, by_old, by_new = [], {}, {}
    for pair in diff.files:
        if pair.new is None:
            file = FileReport(pair.old or "", "deleted", pair.old)
        else:
            file = FileReport(
                pair.new, "modified" if pair.old == pair.new else "renamed" if pair.old else "added", pair.old
            )
        files.append(file)
        by_old[pair.old] = by_new[pair.new] = file
    successors = [successor.spot for outcome in diff.outcomes.values() for successor in outcome.successors]
    old, new = _entries(diff.old, list(diff.outcomes)), _entries(diff.new, diff.added + successors)
    for spot, before in old.items():
        same = next(
            (successor for successor in diff.outcomes[spot].successors if successor.sure and successor.spot in new),
            None,
        )
        if same is None or by_new[same.spot.path] is not by_old[spot.path]:
            by_old[spot.path].removed.append(before)
            continue
        after = new.pop(same.spot)
        if _reading(before) != _reading(after) or not same.in_section:
            by_new[after.path].revised.append((before, after))
    for entry in new.values():
        by_new[entry.path].added.append(entry)
    for file in files:
        file.added.sort(key=lambda entry: entry.line)
        file.removed.sort(key=lambda entry: entry.line)
        file.revised.sort(key=lambda pair: pair[1].line)
    return sorted(files, key=lambda file: file.path)


def summarise(files: list[FileReport]) -> str:
    """Return a one-line summary for the commit message. It counts entries and never quotes one."""
    if not files:
        return "Nothing changed"
    counts = {
        "remembered": sum(len(file.added) + file.unlisted for file in files),
        "revised": sum(len(file.revised) for file in files),
        "removed": sum(len(file.removed) for file in files),
    }
    done = [f"{verb} {count} {'entry' if count == 1 else 'entries'}" for verb, count in counts.items() if count]
    if done:
        changed = [file for file in files if file.added or file.unlisted or file.revised or file.removed]
        line = f"{', '.join(done)} in {_names(changed)}"
    elif moved := [file for file in files if file.status == "renamed"]:
        line = f"moved {moved[0].old_path} to {moved[0].path}" if len(moved) == 1 else f"moved {_names(moved)}"
    elif deleted := [file for file in files if file.status == "deleted"]:
        line = f"deleted {_names(deleted)}"
    else:
        line = f"wrote {_names(files)}"
    return line[0].upper() + line[1:]


def _entries(files: Files, spots: list[Spot]) -> dict[Spot, NoteEntry]:
    return entries_at(files, [spot for spot in spots if block_at(files, spot).kind is Kind.ENTRY])


def _reading(entry: NoteEntry) -> tuple[object, ...]:
    return entry.block.text, entry.block.pairs, entry.block.details


def _names(files: list[FileReport]) -> str:
    return " and ".join(file.path for file in files) if len(files) <= 2 else f"{len(files)} files"
