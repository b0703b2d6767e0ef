"""Merges an imported folder into a drive, with which it shares no base.

Nothing of the drive is removed, and nothing that has left it comes back.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, field

from memrepo_notes import blocks, edit, links
from memrepo_notes.blocks import Block, Kind
from memrepo_notes.files import MEMORY, NEW_MEMORY, File, Files, changed_paths, is_markdown, note_at, same
from memrepo_notes.lazy import lazy
from memrepo_notes.merge import merge
from memrepo_notes.note import Note
from memrepo_notes.past import Past
from memrepo_notes.remarks import conflict
from memrepo_notes.save import Saved

_GONE = "The drive had this file, and it was deleted. To have it back, revert that or write it again."
_BOTH = "The imported note has other prose than the drive's. Both are kept in it, side by side."


@dataclass
class Adoption:
    tip: Files
    past: Past
    written: Container[str]  # every path that the drive has had
    undoings: Container[int]  # the serials of commits that took an import back, and so forgot nothing
    has_had: Callable[[File], bool]
    skipped: dict[str, str] = field(default_factory=dict)

    def adopt(self, files: Files, index: str) -> Saved:
        """`index` is the path of the folder's own MEMORY.md, if it has one."""
        moves = {old: to for old, to in self.past.moves_since(0).items() if old in files and old not in self.tip}
        relinked = links.follow(files, moves) if moves else {}
        known = {path for path, file in files.items() if path in self.written and self.has_had(file)}
        gone = {path for path in known if moves.get(path, path) not in self.tip}
        self.skipped |= dict.fromkeys(sorted(gone), _GONE)
        saved = Saved({})
        result, new = dict(self.tip), []
        for source in sorted(files.keys() - known):
            path = moves.get(source, source)
            file = self._news(source, path, relinked.get(source, files[source]), gone)
            ours = result.get(path)
            if ours is None or (path == MEMORY and ours.data == NEW_MEMORY):
                result[path] = file
                new.append(path)
            elif not same(ours, file):
                merged = merge({}, {path: ours}, {path: file}, our_sources=self.past.sources)
                if changed := {at: one for at, one in merged.files.items() if not same(result.get(at), one)}:
                    result |= {at: one for at, one in changed.items() if at == path or at not in result}
                    is_mixed = _prose({path: ours}, path) and _prose(result, path) - _prose({path: ours}, path)
                    saved.conflicts += merged.conflicts or ([conflict(path, _BOTH)] if is_mixed else [])
        to_link = [path for path in new if path != MEMORY and (path == index or index not in files)]
        result[MEMORY] = _with_links(result, list(filter(is_markdown, to_link)))
        saved.files, saved.touched = result, changed_paths(self.tip, result)
        return saved

    def _news(self, source: str, path: str, file: File, gone: set[str]) -> File:
        """Without the entries that have left the drive, or that it keeps in another place by now."""
        note, ours = note_at({path: file}, path), note_at(self.tip, path)
        if note is None:
            return file
        in_place = {(section.key, key) for section in (ours.sections if ours else ()) for key in section.keys}
        is_familiar = ours is not None or source in self.written
        dropped: dict[tuple[int, int], list[Block]] = {}
        left = 0
        for number, section in enumerate(note.sections):
            for at, block in enumerate(section.body):
                if not block.is_bullet or (section.key, block.key) in in_place:
                    continue
                if block.key in self._bullets:
                    if is_familiar and block.details in ("", self._bullets[block.key].details):
                        dropped[number, at] = []
                elif self._has_left(block.key):
                    dropped[number, at], left = [], left + 1
                elif block.kind is Kind.LINK and next(links.targets(path, block, gone), None) in gone:
                    dropped[number, at] = []
        if left:
            self.skipped[path] = f"{left:,} of its entries had been forgotten or revised here, and stay so."
        return File(edit.rewrite(note, dropped)) if dropped else file

    def _has_left(self, key: str) -> bool:
        grave = self.past.tombstone(key)
        return grave is not None and grave[0].serial not in self.undoings

    @lazy
    def _bullets(self) -> dict[str, Block]:
        notes = filter(None, (note_at(self.tip, path) for path in self.tip))
        return {block.key: block for note in notes for block in _blocks(note) if block.is_bullet}


def _with_links(files: Files, paths: list[str]) -> File:
    memory = files[MEMORY].note
    assert memory is not None
    linked = {target for block in _blocks(memory) for target in links.targets(MEMORY, block, files)}
    lines = [f"- {links.link_to(path)}\n" for path in paths if path not in linked]
    if not lines:
        return files[MEMORY]
    memory, number = edit.with_section(memory, "Index")
    memory = edit.append(memory, number, lines[0][2:-1])
    return File(edit.extend(memory, {number: [blocks.bullet("", line, in_index=True) for line in lines[1:]]}))


def _prose(files: Files, path: str) -> set[str]:
    note = note_at(files, path)
    return {block.key for block in _blocks(note) if not block.is_bullet} if note else set()


def _blocks(note: Note) -> list[Block]:
    return [block for section in note.sections for block in section.body]
