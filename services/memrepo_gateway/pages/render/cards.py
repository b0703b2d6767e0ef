"""Chooses what a card shows of its commit: which files, and of each the entries and other lines that changed.

A card knows whether it leaves anything out, since a revert reaches the whole commit and must then ask first.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from memrepo_contracts.cards import Card, Conflict, Entry, FileChange, Revised
from memrepo_gateway.pages.render.diffs import changed_lines
from memrepo_notes.files import MEMORY, is_markdown, key_in
from memrepo_notes.markdown import metadata

_BULLET = re.compile(r"\s*(?:[-*+]|\d{1,9}[.)])\s+")
_LINKED = re.compile(r"\[\[([^\[\]|#]+)")
_MAX_CHARS = 4_000

Sign = Literal["added", "removed", "kept"]


class CardRow(NamedTuple):
    sign: Sign
    text: str
    kind: Literal["entry", "nested", "bullet", "prose", "code"] = "entry"
    # What happened to an entry that kept its words.
    note: Literal["taught", "untaught", "moved", "restamped"] | None = None
    is_revision: bool = False
    removed: str | None = None  # the id of an entry that went, whose page can still erase it


class CardWindow(NamedTuple):
    """How many files a card shows, and how many rows of each."""

    files: int
    rows: int
    first_file: int = 0
    first_row: int = 0


BRIEF, WHOLE, ONE_FILE = CardWindow(4, 12), CardWindow(50, 300), CardWindow(1, 1_000)


@dataclass(frozen=True)
class ShownFile:
    change: FileChange
    rows: list[CardRow]
    next_row: int
    more_rows: int


@dataclass(frozen=True)
class ShownCard:
    card: Card
    files: list[ShownFile]
    conflicts: list[Conflict]
    next_file: int
    more_files: int
    all_files: int  # without an index that only follows the others
    is_narrowed: bool  # to one entry or file, though the commit changed more
    is_partial: bool
    has_diffs: bool

    @property
    def counts(self) -> tuple[int, int, int]:
        """The numbers of entries that the whole commit added, reworded and removed."""
        files = self.card.files
        reworded = sum(pair.before.text != pair.after.text for file in files for pair in file.revised)
        return sum(len(file.added) for file in files), reworded, sum(len(file.removed) for file in files)

    @property
    def is_counted(self) -> bool:
        return not any(file.truncated for file in self.card.files)


def show_card(
    card: Card, window: CardWindow = BRIEF, *, path: str | None = None, keys: Collection[str] | None = None
) -> ShownCard:
    """Return what to show of a card: of all of it, of the file at `path`, or of the entries with these `keys`."""
    placed = {name for file in card.files if file.status != "modified" for name in (file.path, file.old_path) if name}
    files = [file for file in card.files if file.path != MEMORY or not _only_follows(file, placed)]
    chosen = files
    if path is not None:
        chosen = [file for file in card.files if path in (file.path, file.old_path)]
    elif keys is not None:
        chosen = [file for file in files if any(_entry_rows(file, keys))]
    is_narrowed = not {file.path for file in chosen}.issuperset(file.path for file in files)
    shown, stop = [], window.first_file + window.files
    for file in chosen[window.first_file : stop]:
        rows = [*_entry_rows(file, None), *_other_rows(file, placed if path is None else ())]
        if keys is not None:
            own = list(_entry_rows(file, keys))
            is_narrowed, rows = is_narrowed or own != rows or file.truncated, own
        last = window.first_row + window.rows
        shown.append(ShownFile(file, rows[window.first_row : last], last, len(rows[last:])))
    is_cut = chosen[stop:] or any(file.more_rows or file.change.truncated for file in shown)
    paths = {file.path for file in chosen}
    return ShownCard(
        card,
        shown,
        [conflict for conflict in card.conflicts if not is_narrowed or conflict.path in paths],
        stop,
        len(chosen[stop:]),
        len(files),
        is_narrowed,
        bool(is_narrowed or is_cut or window.first_file or window.first_row),
        has_diffs=keys is None,
    )


def show_file_cards(cards: Iterable[Card], path: str) -> tuple[list[ShownCard], str]:
    """Narrow a file's cards, newest first, to that file. Also return the path that it had before them."""
    shown = []
    for card in cards:
        shown.append(show_card(card, path=path))
        path = next((file.old_path for file in card.files if file.path == path and file.old_path), path)
    return shown, path


def show_entry_cards(cards: Iterable[Card], keys: set[str], path: str) -> tuple[list[ShownCard], set[str]]:
    """Narrow an entry's cards, newest first, to that entry. Also return `keys` with those of its other wordings."""
    shown = []
    for card in cards:
        pairs = [{key_in(pair.before.id), key_in(pair.after.id)} for file in card.files for pair in file.revised]
        keys = keys.union(*(pair for pair in pairs if pair & keys))
        # A very large commit does not list all its entries.
        choices = (show_card(card, keys=keys), show_card(card, path=path))
        shown.append(next((one for one in choices if one.files), None) or show_card(card))
    return shown, keys


def _only_follows(index: FileChange, placed: Collection[str]) -> bool:
    """Return whether MEMORY.md has changed only in its links to files that were made, moved or deleted."""
    return bool(placed) and not (any(_entry_rows(index, None)) or any(_other_rows(index, placed)) or index.truncated)


def _entry_rows(file: FileChange, keys: Collection[str] | None) -> Iterator[CardRow]:
    def is_wanted(*entries: Entry) -> bool:
        return keys is None or any(key_in(entry.id) in keys for entry in entries)

    for pair in (pair for pair in file.revised if is_wanted(pair.before, pair.after)):
        yield from _revision(pair)
    groups: list[tuple[Sign, list[Entry]]] = [("removed", file.removed), ("added", file.added)]
    for sign, entries in groups:
        for entry in filter(is_wanted, entries):
            yield CardRow(sign, entry.text, removed=entry.id if sign == "removed" else None)
            yield from (CardRow(sign, line, "nested") for line in _nested(entry))


def _revision(pair: Revised) -> Iterator[CardRow]:
    before, after = pair.before, pair.after
    old, new = _nested(before, with_meta=True), _nested(after, with_meta=True)
    if before.text != after.text:
        yield CardRow("removed", before.text, is_revision=True)
        yield CardRow("added", after.text, is_revision=True)
    elif set(before.sources) != set(after.sources):
        yield CardRow("kept", after.text, note="taught" if set(after.sources) - set(before.sources) else "untaught")
    elif before.section != after.section:
        yield CardRow("kept", after.text, note="moved")
    else:
        yield CardRow("kept", after.text, note="restamped" if old == new else None)
    # Lines that have only changed their order are all shown.
    same = set(old) & set(new) if old == new or set(old) != set(new) else set()
    yield from (CardRow("removed", line, "nested") for line in old if line not in same)
    yield from (CardRow("added", line, "nested") for line in new if line not in same)


def _nested(entry: Entry, *, with_meta: bool = False) -> list[str]:
    lines = [_words(line)[0] for line in entry.details.split("\n") if line.strip()]
    return [*lines, *(f"{name}: {value}" for name, value in entry.meta.items() if with_meta)]


def _other_rows(file: FileChange, placed: Collection[str]) -> Iterator[CardRow]:
    """Yield the changed lines that belong to no entry, except the index's links to the files in `placed`."""
    befores, afters = (pair.before for pair in file.revised), (pair.after for pair in file.revised)
    covered = {"removed": _lines_of(*file.removed, *befores), "added": _lines_of(*file.added, *afters)}
    is_note, is_whole = is_markdown(file.path), file.status in ("added", "deleted")
    for sign, number, line in changed_lines(file.diff):
        if number in covered[sign] or not line.strip():
            continue
        text, is_bullet = _words(line)
        linked = _LINKED.match(text) if is_bullet and file.path == MEMORY else None
        if not is_note:
            yield CardRow(sign, line[:_MAX_CHARS], "code")
        elif linked and (linked[1] in placed or f"{linked[1]}.md" in placed):
            continue
        elif not (is_whole and (line.startswith("# ") or text == "---") and (file.added or file.removed)):
            yield CardRow(sign, text, "bullet" if is_bullet else "prose")


def _lines_of(*entries: Entry) -> set[int]:
    return {line for entry in entries for line in range(entry.line, entry.line + entry.details.count("\n") + 1)}


def _words(line: str) -> tuple[str, bool]:
    """Return a line without its bullet and its stamp, and whether it had a bullet."""
    bullet = _BULLET.match(line)
    text = metadata.text_of(line[bullet.end() :]) if bullet else line.strip()
    return text[:_MAX_CHARS], bool(bullet)
