"""Builds a session's context: MEMORY.md and its project's note, without source links, within a budget of bytes."""

import re
from collections.abc import Callable, Container, Iterable
from functools import cache
from typing import NamedTuple

from memrepo_notes.files import MEMORY, Files, links, note_at
from memrepo_notes.markdown import BULLET, Block, Kind, Note, metadata
from memrepo_notes.projects import FOLDER, Scope

# The beginnings of the label lines that we add to a context.
PROJECT_NOTE = "[This project's note: "
RECALLED = "[Recalled from "
TOO_LONG = "[Too long to load whole: "

_MAX_PROJECT_NOTES = 4
_LINE = re.compile(r"([ \t]*)([^\r]*)")
_BARE_LINK = re.compile(r"\[\[(?:\.?/)?([^\[\]|#/\n]+)[\]|#]")
_SOURCE = re.compile(rb"source: [^\s;\]]+(?:; )?")
_MOST_SOURCES = 20  # source links are assumed to make a note at most this many times longer
_ADDED = re.compile(r"\badded: ?(\d{4}-\d\d-\d\d)")


class Context(NamedTuple):
    text: str
    truncated: bool
    keys: list[str]  # the keys of the entries that the text holds


def context_of(scope: Scope, budget: int) -> Context:
    """Return the context for a session in this scope, in at most `budget` bytes.

    Each note gets an equal share of the budget, and what a short note does not need goes to the others.
    """
    paths = [MEMORY, *scope.notes[:_MAX_PROJECT_NOTES]]
    parts = [_NotePart(path, note, scope) for path in paths if (note := note_at(scope.projects.files, path))]
    shown: dict[_NotePart, Context] = {}
    for done, part in enumerate(sorted(parts, key=lambda part: part.size_up_to(budget))):
        shown[part] = part.within(budget // (len(parts) - done))
        budget -= len(shown[part].text.encode())
    return Context(
        "".join(shown[part].text for part in parts),
        any(one.truncated for one in shown.values()),
        [key for one in shown.values() for key in one.keys],
    )


def names_projects(files: Files, top_level: Container[str] | None = None) -> bool:
    """Return whether MEMORY.md may link to a project's note. If not, a context with no project depends on it alone.

    `top_level` has the names in the drive's root, for when `files` holds only some of them.
    """
    return _may_link_to_project(files[MEMORY].text, files if top_level is None else top_level)


def _may_link_to_project(text: str, top_level: Container[str]) -> bool:
    """A link without a folder, such as `[[web]]`, may lead into any folder unless the root has that file."""
    bare = (name.strip() for name in _BARE_LINK.findall(text))
    return FOLDER in text.lower() or any(f"{name}.md" not in top_level and name not in top_level for name in bare)


def _describes_foreign(path: str, block: Block, scope: Scope) -> bool:
    """Return whether a line of the index is about a file of another project."""
    files = scope.projects.files
    if not (scope.project or _may_link_to_project(block.text, files)):
        return False
    target = next(links.targets(path, block, files), None)
    if target is None or target in files or "/" in target:
        return bool(target and scope.is_foreign(target))
    # The bare name fits several files, or fits only in another case.
    name = f"/{target}".casefold()
    meant = [other for other in files if f"/{other}".casefold().endswith(name)]
    return any(map(scope.is_foreign, meant)) and not any(map(scope.is_own, meant))


def as_shown(path: str, block: Block, scope: Scope) -> str:
    """Return a block's lines as they appear in a context."""
    if block.kind is Kind.LINK and _describes_foreign(path, block, scope):
        # The description of another project's note is one of that project's facts.
        return block.marker + links.leading_link(block.text) + block.raw[len(block.head) :].partition("\n")[0] + "\n"
    return without_sources(block.raw) if block.is_bullet else block.raw


def without_sources(lines: str) -> str:
    """Take the source links out of a bullet and of the bullets under it. Dates and other metadata stay."""

    def shorter(line: re.Match[str]) -> str:
        bullet = BULLET.match(line[2])
        text, pairs = metadata.split(line[2][bullet.end() :]) if bullet else ("", ())
        kept = tuple(pair for pair in pairs if pair[0] != metadata.SOURCE)
        return line[1] + bullet[0] + metadata.join(text, kept) if bullet and kept != pairs else line[0]

    return "\n".join([_LINE.sub(shorter, line, 1) if "source:" in line else line for line in lines.split("\n")])


def is_longer(note: Note, budget: int) -> bool:
    """Return whether the note, without its source links, is over the budget.

    This is an estimate, quick enough to run on every save.
    """
    data, removed = note.text[: budget * _MOST_SOURCES].encode(), len(note.bom.encode())
    for source in _SOURCE.finditer(data) if len(data) > budget else ():
        if source.start() - removed > budget:
            break
        removed += source.end() - source.start()
    return len(data) - removed > budget


def introduces(block: Block) -> bool:
    """Return whether this is a line such as "Never do this:", without which the list under it would mislead."""
    return block.kind is Kind.PROSE and block.raw.rstrip().rstrip("*_").endswith((":", "："))


class _Row(NamedTuple):
    block: Block
    in_index: bool
    under: tuple[int, ...]  # the rows of its headings, and of the line that introduces its list


class _NotePart:
    """Renders one note of a context."""

    def __init__(self, path: str, note: Note, scope: Scope) -> None:
        self._path, self._note = path, note
        self._rows = rows = _rows_of(note)
        self._head = note.front if path == MEMORY else ""
        self._title = "" if path == MEMORY else f"\n{PROJECT_NOTE}{path}]\n"
        # Most of a long note is left out, so each row is rendered only when it is needed.
        self._text: Callable[[int], str] = cache(lambda at: rows[at].block.gap + as_shown(path, rows[at].block, scope))

    def size_up_to(self, most: int) -> int:
        """Return the rendered size in bytes, but stop counting once it is over `most`."""
        size = len((self._title + self._head + self._note.tail).encode())
        for at in range(len(self._rows)):
            if (size := size + len(self._text(at).encode())) > most:
                break
        return size

    def within(self, budget: int) -> Context:
        """Render the note in at most `budget` bytes.

        If it does not fit, keep the index, the top of the note and the newest entries, and end with a notice of what
        was left out. No entry or code fence is ever cut in two.
        """
        rows = self._rows
        if self.size_up_to(budget) <= budget:
            return self._context(range(len(rows)), self._head, self._note.tail, truncated=False)
        most = self._note.lines
        room = budget - len((self._title + self._notice(most, most, most)).encode())
        if room < 0:
            return Context("", True, [])
        index = [at for at, row in enumerate(rows) if row.in_index]
        rest = [at for at, row in enumerate(rows) if not row.in_index]
        kept: set[int] = set()
        room -= self._fill(kept, index, room * 3 // 4)
        room -= self._fill(kept, rest, room // 3)
        for order in (_newest_first(rows, rest), index, rest):
            room -= self._fill(kept, order, room)
        left = [row.block for at, row in enumerate(rows) if at not in kept]
        lines = sum(block.raw.count("\n") for block in left)
        lines += self._head.count("\n") + len(self._note.tail.strip().splitlines())
        kinds = [block.kind for block in left]
        notice = self._notice(lines, kinds.count(Kind.ENTRY), kinds.count(Kind.LINK))
        return self._context(sorted(kept), "", notice, truncated=True)

    def _fill(self, kept: set[int], order: list[int], room: int) -> int:
        """Add rows to `kept` in this order while they fit, and return the bytes that they take."""
        used = 0
        for at in order:
            new = [one for one in (*self._rows[at].under, at) if one not in kept]
            size = sum(len(self._text(one).encode()) for one in new)
            if used + size <= room:
                kept.update(new)
                used += size
            elif size * 4 <= room:
                # Only a huge block is skipped, so that it does not hide all that follows it.
                break
        return used

    def _context(self, kept: Iterable[int], head: str, tail: str, *, truncated: bool) -> Context:
        rows = [(self._rows[at].block, self._text(at)) for at in kept]
        text = self._title + head + "".join([text for _, text in rows]) + tail
        if self._note.ends_bare and self._path == MEMORY and not truncated:
            text = text.removesuffix("\n").removesuffix("\r")
        return Context(text, truncated, [block.key for block, _ in rows if block.kind is Kind.ENTRY])

    def _notice(self, lines: int, entries: int, links: int) -> str:
        index = f" and {links} links of the index" if links else ""
        note = MEMORY if self._path == MEMORY else "the note"
        return (
            f"\n{TOO_LONG}{lines} lines were left out, with {entries} entries{index}. "
            f"Search memory or read {note} for them.]\n"
        )


def _rows_of(note: Note) -> list[_Row]:
    rows: list[_Row] = []
    headings: tuple[int, ...] = ()
    for section in note.sections:
        if heading := section.heading:
            headings = tuple(at for at in headings if rows[at].block.level < heading.level)
            rows.append(_Row(heading, section.in_index, headings))
            headings += (len(rows) - 1,)
        under = headings
        for block in section.body:
            if not block.is_bullet:
                under = headings
            rows.append(_Row(block, section.in_index, under))
            if introduces(block):
                under += (len(rows) - 1,)
    return rows


def _newest_first(rows: list[_Row], among: list[int]) -> list[int]:
    """Return the entries among these rows, newest first.

    Entries are added at the end of their section, so one without a date takes the date of the entry above it.
    """
    dated, day = [], ""
    for at in among:
        block = rows[at].block
        if block.kind is Kind.HEADING:
            day = ""
        elif block.kind is Kind.ENTRY:
            day = found[1] if (found := _ADDED.search(block.raw)) else day
            dated.append((day, at))
    return [at for _, at in sorted(dated, reverse=True)]
