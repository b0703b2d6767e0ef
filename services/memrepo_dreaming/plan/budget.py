"""Brings MEMORY.md within what a session loads, by moving topics into notes. Nothing is removed.

Facts go before preferences, and the old before the new. New notes are at the root, where relative links still hold.
"""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import NamedTuple

from memrepo_dreaming.plan.checks import DeclinedAction, InvalidAction
from memrepo_dreaming.plan.index import INDEX, MORE, index_of, index_room, lines_of
from memrepo_dreaming.plan.items import Item, is_general, is_preference
from memrepo_dreaming.plan.plan import Plan, Rationale
from memrepo_dreaming.plan.topics import by_topic
from memrepo_dreaming.rules import Reason
from memrepo_notes.context import without_sources
from memrepo_notes.files import MEMORY, note_at, paths
from memrepo_notes.markdown import HEADING, Block, Note, edit
from memrepo_notes.projects import FOLDER, is_archived
from memrepo_notes.save import Ref, block_hashes
from memrepo_notes.text import words

# MEMORY.md is cut to this share of its budget, so that the next few saves do not put it over again.
_TARGET = 0.8
_LINK_BYTES = 24
_SLUG_CHARS = 48
_TOO_LONG = f"{MEMORY} was longer than a session loads."


class _HeadedPart(NamedTuple):
    """A heading with all that is under it."""

    title: str
    lines: list[Ref]
    items: list[Item]
    size: int
    listed: set[Ref]  # the lines of those of its sections that hold only bullets


def keep_within_budget(plan: Plan) -> None:
    note = note_at(plan.files, MEMORY)
    if note is None:
        return
    size, budget = len(without_sources(note.text).encode()), plan.inputs.limits.context_bytes
    if size > budget:
        _Mover(plan, note, size - int(budget * _TARGET)).run()


class _Mover:
    def __init__(self, plan: Plan, note: Note, excess: int) -> None:
        self._plan = plan
        self._note = note
        self._excess = excess
        self._has_moved = False
        self._sizes = {path: len(file.data) for path, file in plan.files.items()}
        self._taken = {path.partition("/")[0].casefold() for path in plan.files}
        self._by_name: dict[str, list[str]] = {}
        for path in plan.files.keys() - {MEMORY, MORE}:
            # What every session has had must not end up where only one project's sessions find it, or none.
            if is_archived(path) or plan.scope(None).is_foreign(path) or path.lower().startswith(FOLDER):
                continue
            self._by_name.setdefault(posixpath.basename(path), []).append(path)

    def run(self) -> None:
        self._move_links()
        parts = sorted(self._parts(), key=lambda part: -part.size)
        held = {ref for part in parts for ref in part.lines}
        loose = [
            item for item in self._plan.items(MEMORY) if item.ref not in held and not item.subject and not item.is_step
        ]
        liked = {item.ref for item in self._plan.items(MEMORY) if is_preference(item.text)}
        for part in parts:
            if self._excess > 0 and liked.isdisjoint(part.lines) and part.size <= 2 * self._excess:
                self._move_whole(part)
            else:
                self._move_some(part, [item for item in part.items if item.ref not in liked])
        self._move_entries([item for item in loose if item.ref not in liked], preferences=False)
        # The next pass goes on from what this one leaves.
        if self._fits or self._has_moved:
            return
        for part in sorted(parts, key=lambda part: len(liked.intersection(part.lines)) / part.size):
            if self._excess > 0 and not (part.size > 2 * self._excess and self._move_some(part, part.items)):
                self._move_whole(part)
        self._move_entries([item for item in loose if item.ref in liked], preferences=True)
        if not self._fits:
            self._move_rest(held | {item.ref for item in loose})

    @property
    def _fits(self) -> bool:
        """Whether it is within the budget. Preferences are not moved only to leave room to spare."""
        return self._excess <= self._plan.inputs.limits.context_bytes * (1 - _TARGET)

    def _move_links(self) -> None:
        over, moved = -index_room(self._plan), []
        for ref, block, targets in reversed(list(index_of(self._plan.files, MEMORY))):
            if over > 0 and MORE not in targets:
                over, self._excess = over - _size(block), self._excess - _size(block)
                moved.append(ref)
        if moved:
            with suppress(InvalidAction):
                why = Rationale(
                    Reason(f"{_TOO_LONG} The end of its index is now in '{MORE}'.", "index_too_long", path=MORE)
                )
                self._plan.move([], MORE, INDEX, why, moved[::-1])

    def _move_whole(self, part: _HeadedPart) -> None:
        self._move(part.title, part.items, part.lines, part.size, f"The section '{part.title}'")

    def _move_some(self, part: _HeadedPart, items: list[Item]) -> bool:
        """Move the oldest of these entries that stand in plain lists, and return whether there were any."""
        by_section: dict[str | None, list[Item]] = {}
        for item in self._oldest([item for item in items if item.ref in part.listed and not item.is_step]):
            by_section.setdefault(item.entry.section, []).append(item)
        for section, own in by_section.items():
            size = sum(_size(item.entry.block) for item in own)
            under = None if section == part.title else section
            self._move(part.title, own, (), size, f"What was oldest under '{section}'", under)
        return bool(by_section)

    def _oldest(self, items: list[Item]) -> list[Item]:
        """Return as many of the oldest entries as must go, in the note's order."""
        chosen, excess = set(), self._excess
        for item in sorted(items, key=lambda item: item.taught.earliest):
            if excess > 0:
                chosen.add(item.ref)
                excess -= _size(item.entry.block)
        return [item for item in items if item.ref in chosen]

    def _move_entries(self, items: list[Item], *, preferences: bool) -> None:
        for topic, own in by_topic(self._oldest(items), items).items():
            what = f"What it said about '{topic}'" if topic else "What was oldest in it"
            size = sum(_size(item.entry.block) for item in own)
            self._move(topic or ("preferences" if preferences else "more notes"), own, (), size, what)

    def _move_rest(self, others: set[Ref]) -> None:
        """Move prose, tables and the lists that they introduce, from the end up to an empty line."""
        indexed = {ref for ref, _, _ in index_of(self._plan.files, MEMORY)}
        lines: list[Ref] = []
        size = 0
        for ref, block in reversed(list(lines_of(self._plan.files, MEMORY))):
            if ref not in others and ref not in indexed:
                lines.append(ref)
                size += _size(block)
                if size >= self._excess and block.gap and not block.is_bullet:
                    break
        if moved := set(lines):
            items = [item for item in self._plan.items(MEMORY) if item.ref in moved]
            self._move("background", items, lines[::-1], size, "The end of its text")

    def _move(
        self, title: str, items: Sequence[Item], lines: Sequence[Ref], size: int, what: str, section: str | None = None
    ) -> None:
        is_portable = not lines and not any("](" in item.entry.block.raw for item in items)
        path = self._note_for(title, size, is_portable=is_portable)
        why = Rationale(Reason(f"{_TOO_LONG} {what} is now in '{path}'.", "too_long", path=path))
        with suppress(InvalidAction):
            # What the user has moved back counts as moved, or its neighbours would go in its place.
            with suppress(DeclinedAction):
                self._plan.move(items, path, section, why, lines)
            self._excess -= size - _LINK_BYTES
            self._has_moved = True
            if path not in self._sizes:
                self._by_name.setdefault(path, []).append(path)
            self._sizes[path] = self._sizes.get(path, 0) + size
            self._taken.add(path.casefold())

    def _note_for(self, title: str, size: int, *, is_portable: bool) -> str:
        """Return the note to move to: an existing one of the topic's name if it has room, or else a new one."""
        slug = "-".join(words(title) if title.isascii() else "".join(c if c.isalnum() else " " for c in title).split())
        slug = slug.replace("#", "-sharp").lower()[:_SLUG_CHARS].strip("-") or "notes"
        for name in (f"{slug}.md" if number == 1 else f"{slug}-{number}.md" for number in count(1)):
            found = self._by_name.get(name, []) if is_portable else []
            has_room = len(found) == 1 and self._sizes[found[0]] + size < self._plan.inputs.limits.file_bytes // 2
            if has_room and ("/" not in found[0] or not is_general(title)):
                return found[0]
            if name.casefold() not in self._taken and not paths.windows_fault(name):
                return name
        raise AssertionError

    def _parts(self) -> Iterator[_HeadedPart]:
        """Yield the sections that have a subject of their own, which one titled "Notes" has not."""
        note, marks = self._note, block_hashes(self._note)
        items = {item.ref: item for item in self._plan.items(MEMORY)}
        runs: list[list[int]] = []
        level = None
        for number, section in enumerate(note.sections):
            heading = section.heading
            if heading is None or section.in_index or number <= edit.top_section(note):
                level = None
            elif level and heading.level > level:
                runs[-1].append(number)
            elif is_general(heading.text) and all(block.is_bullet for block in section.body):
                level = None
            else:
                level = heading.level
                runs.append([number])
        for run in runs:
            sections = [note.sections[number] for number in run]
            lines = [
                Ref(MEMORY, marks[number, at])
                for number in run
                for at in range(HEADING, len(note.sections[number].body))
            ]
            if any(section.body for section in sections):
                size = sum(len((section.opening + without_sources(section.text)).encode()) for section in sections)
                listed = {
                    Ref(MEMORY, marks[number, at])
                    for number in run
                    if all(block.is_bullet for block in note.sections[number].body)
                    for at in range(len(note.sections[number].body))
                }
                own = [items[ref] for ref in lines if ref in items]
                yield _HeadedPart(sections[0].title or "", lines, own, size, listed)


def _size(block: Block) -> int:
    return len(without_sources(block.raw).encode())
