"""A diff as people read it: the entries added, removed and revised in each file, and the unified diff."""

import re
from dataclasses import dataclass, field
from typing import Literal

import pygit2

from memrepo_notes import encoding
from memrepo_notes.align import common_ends
from memrepo_notes.blocks import Kind
from memrepo_notes.diff import Diff
from memrepo_notes.entries import Entry, entries_at
from memrepo_notes.files import File, Files, Spot, block_at

_CONTEXT = 3
_HUNK = re.compile(r"^@@ -(\d+)(,\d+)? \+(\d+)(,\d+)? @@.*", re.MULTILINE)


@dataclass
class FileReport:
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None
    added: list[Entry] = field(default_factory=list)
    removed: list[Entry] = field(default_factory=list)
    revised: list[tuple[Entry, Entry]] = field(default_factory=list)

    @property
    def entries(self) -> list[Entry]:
        return [*self.added, *self.removed, *(entry for pair in self.revised for entry in pair)]


def report(diff: Diff) -> list[FileReport]:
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
    heirs = [heir.spot for step in diff.steps.values() for heir in step.heirs]
    old, new = _entries(diff.old, list(diff.steps)), _entries(diff.new, diff.added + heirs)
    for spot, before in old.items():
        same = next((heir for heir in diff.steps[spot].heirs if heir.sure and heir.spot in new), None)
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
    """One line that quotes no entry, since it goes into the commit message."""
    if not files:
        return "Nothing changed"
    counts = {
        "remembered": sum(len(file.added) for file in files),
        "revised": sum(len(file.revised) for file in files),
        "removed": sum(len(file.removed) for file in files),
    }
    done = [f"{verb} {count} {'entry' if count == 1 else 'entries'}" for verb, count in counts.items() if count]
    if done:
        line = f"{', '.join(done)} in {_names([file for file in files if file.added or file.revised or file.removed])}"
    elif moved := [file for file in files if file.status == "renamed"]:
        line = f"moved {moved[0].old_path} to {moved[0].path}" if len(moved) == 1 else f"moved {_names(moved)}"
    elif deleted := [file for file in files if file.status == "deleted"]:
        line = f"deleted {_names(deleted)}"
    else:
        line = f"wrote {_names(files)}"
    return line[0].upper() + line[1:]


def unified(file: FileReport, before: File | None, after: File | None) -> str:
    header = (
        f"--- {f'a/{file.old_path}' if before else '/dev/null'}\n+++ {f'b/{file.path}' if after else '/dev/null'}\n"
    )
    old, new = (_as_utf8(side.data if side else b"") for side in (before, after))
    if old is None or new is None:
        return header + ("" if before and after and before.id == after.id else "Binary files differ\n")
    # Only the part that differs goes to the diff, which would otherwise hash every line of a long note.
    head, tail = common_ends(old, new)
    start, stop = head, len(old) - tail
    for _ in range(_CONTEXT + 1):
        start = max(old.rfind(b"\n", 0, start), 0)
        stop = old.find(b"\n", stop) + 1 or len(old)
    start += old.count(b"\n", start, head) > _CONTEXT
    skipped = old.count(b"\n", 0, start)
    # The patch points into these buffers and does not keep them alive, so they need names until it has been read.
    old, new = old[start:stop], new[start : len(new) - len(old) + stop]
    text = pygit2.Patch.create_from(old, new, flag=pygit2.enums.DiffOption.FORCE_TEXT).data.decode()
    hunks = text[text.find("\n@@") + 1 :] if "\n@@" in text else ""
    return header + _HUNK.sub(
        lambda at: f"@@ -{int(at[1]) + skipped}{at[2] or ''} +{int(at[3]) + skipped}{at[4] or ''} @@", hunks
    )


def _as_utf8(data: bytes) -> bytes | None:
    if data.isascii() and b"\0" not in data:
        return data
    decoded = encoding.decode(data)
    return None if decoded is None else data if decoded[1] == encoding.UTF8 else decoded[0].encode()


def _entries(files: Files, spots: list[Spot]) -> dict[Spot, Entry]:
    return entries_at(files, [spot for spot in spots if block_at(files, spot).kind is Kind.ENTRY])


def _reading(entry: Entry) -> tuple[object, ...]:
    return entry.block.text, entry.block.pairs, entry.block.details


def _names(files: list[FileReport]) -> str:
    return " and ".join(file.path for file in files) if len(files) <= 2 else f"{len(files)} files"
