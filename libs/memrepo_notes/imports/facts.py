"""Lays out the facts that were read from another product's memory as notes, which `merge_folder.py` then merges.

A fact goes into the note that its sessions load: MEMORY.md or its project's. One with a topic goes into a note of its
own, which that note links to. No fact of a project ever goes into a note outside that project.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from memrepo_notes.files import MEMORY, File, Files, links, new_note, note_at
from memrepo_notes.markdown import Block, Kind, edit, key_of, metadata
from memrepo_notes.projects import FOLDER, Projects, Scope, projects
from memrepo_notes.projects import ids as project_ids

_COLOUR_CODE = re.compile("\x1b\\[[0-9;]*m")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], " ") | dict.fromkeys(range(0xD800, 0xE000), "\ufffd")


class Owner(NamedTuple):
    """Whose facts these are. With neither field they are the person's, and hold everywhere."""

    project: str | None = None
    name: str | None = None  # of a project whose id is not known


class Topic(NamedTuple):
    name: str
    description: str


@dataclass
class Fact:
    text: str
    details: str = ""  # the nested lines, indented
    pairs: metadata.Pairs = ()
    section: str | None = None
    origin: str = ""  # the file or record that it is from, for messages
    owner: Owner = field(default_factory=Owner)
    topic: Topic | None = None
    expires: str | None = None  # the last day on which it holds

    @property
    def last_changed(self) -> str:
        """Return the later of the days on which it was added and updated, or "" if it has neither."""
        days = (_DAY.match(value) for key, value in self.pairs if key in (metadata.ADDED, "updated"))
        return max((day[0] for day in days if day), default="")

    @property
    def bullet(self) -> str:
        return f"- {metadata.join(self.text, self.pairs)}\n{self.details}"


@dataclass
class FoundFacts:
    facts: list[Fact] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # the reasons, by file or record
    missing: int = 0  # how many more records the export says there are


def uncoloured(text: str) -> str:
    return _COLOUR_CODE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(uncoloured(text).translate(_CONTROLS).split())


class FactLayout:
    """The notes that hold the facts which the drive does not have yet."""

    def __init__(self, facts: Iterable[Fact], tip: Files) -> None:
        self._tip, self._projects = tip, Projects(tip)
        self._bullets: dict[str, dict[str | None, dict[tuple[str, str], str]]] = {MEMORY: {}}
        self._indexes: dict[str, dict[str, str]] = {}
        self.main_notes: dict[Owner, str] = {Owner(): MEMORY}
        by_owner: dict[Owner, list[Fact]] = {}
        for fact in facts:
            by_owner.setdefault(fact.owner, []).append(fact)
        # Projects with an id come first, so that no other takes the name of their note.
        for owner in sorted(by_owner, key=lambda owner: owner.project is None):
            self.main_notes.setdefault(owner, self._main_note(owner))
            self._add(owner, by_owner[owner])

    @property
    def files(self) -> dict[str, File]:
        return {path: File(self._text(path).encode()) for path in self._bullets}

    def named(self, merged: Files) -> Files:
        """Return the merged drive, with each project's note naming its project."""
        notes = [(owner.project, path, note_at(merged, path)) for owner, path in self.main_notes.items()]
        return dict(merged) | {
            path: File(projects.naming(note, project))
            for project, path, note in notes
            if project and note and not project_ids.named_in(note.front)
        }

    def _main_note(self, owner: Owner) -> str:
        """Return the owner's note, which is none that another owner of this import has."""
        name = owner.project or owner.name
        if name is None:
            return MEMORY
        others = (f"{FOLDER}{project_ids.new_names(name)[0]}{f'-{at}' if at > 1 else ''}.md" for at in count(1))
        if owner.project and (own := self._projects.note_of(name)) not in self.main_notes.values():
            return own
        return next(path for path in others if path not in self.main_notes.values() and not self._projects.owner(path))

    def _add(self, owner: Owner, facts: list[Fact]) -> None:
        main = self.main_notes[owner]
        folder = "" if main == MEMORY else f"{posixpath.splitext(main)[0]}/"
        scope = Scope(self._projects, owner.project)
        own = [at for at in self._tip if (at == main or at.startswith(folder)) and not scope.is_foreign(at)]
        known = {(entry.key, details) for entry in self._entries(own) for details in (entry.details, "")}
        for fact in facts:
            if (identity := (key_of(fact.text), fact.details)) in known:
                continue
            path = f"{folder}{fact.topic.name}.md" if fact.topic else main
            self._bullets.setdefault(path, {}).setdefault(fact.section, {}).setdefault(identity, fact.bullet)
            if fact.topic:
                self._link(main, path, fact.topic.description)
            if main != MEMORY:
                self._link(MEMORY, main, "")

    def _link(self, index: str, path: str, description: str) -> None:
        self._bullets.setdefault(index, {})
        self._indexes.setdefault(index, {})[path] = description

    def _entries(self, paths: list[str]) -> Iterator[Block]:
        return (block for path in paths for block in self._blocks(path) if block.kind is Kind.ENTRY)

    def _blocks(self, path: str) -> Iterator[Block]:
        note = note_at(self._tip, path)
        return (block for section in (note.sections if note else ()) for block in section.body)

    def _text(self, path: str) -> str:
        """Return a note with the front matter and title that it has in the drive, so that they do not conflict."""
        ours = note_at(self._tip, path) or new_note(path)
        title = ours.sections[edit.top_section(ours)].heading
        parts = [title.raw] if title else []
        for section, bullets in sorted(self._bullets[path].items(), key=lambda one: one[0] is not None):
            parts += [*([f"## {section}\n"] if section else []), "".join(bullets.values())]
        linked = {to for block in self._blocks(path) for to in links.targets(path, block, self._tip)}
        index = [
            f"- {links.link_to(to)}{': ' if about else ''}{metadata.join(about, ())}\n"
            for to, about in self._indexes.get(path, {}).items()
            if to not in linked
        ]
        if index or any(section.in_index for section in ours.sections):
            parts.append("## Index\n" + "".join(index))
        return ours.front + "\n".join(parts)
