"""Merges an imported folder into a drive.

Takes: the drive's tip and history, and the folder's files.
Gives: the drive's new files, and in `skipped` a reason for each file that was left out in whole or in part.

    the drive's a.md   removed earlier   imported a.md   result
    - Uses vim         - Likes tea       - Likes tea     - Uses vim
                                         - Runs zsh      - Runs zsh

Invariants: nothing of the drive is removed, since another import may have brought it, and nothing that was removed from
a file comes back into it.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from memrepo_notes.diff import HistoryIndex, outline
from memrepo_notes.files import MEMORY, NEW_MEMORY, File, Files, changed_paths, is_markdown, links, note_at, same
from memrepo_notes.imports import align_note
from memrepo_notes.imports.removed_content import Part, RemovedContent, frame_of, lines_under, parts_of, version_of
from memrepo_notes.lazy import lazy
from memrepo_notes.markdown import HEADING, Block, Kind, Note, Section, blocks, edit
from memrepo_notes.merge import merge
from memrepo_notes.projects import Projects
from memrepo_notes.remarks import conflict
from memrepo_notes.save import Saved

_GONE = "The drive had this file, and it was deleted. To have it back, revert that or write it again."
_OLDER = "The drive had this version of the file, and it was changed. To have it back, revert that or write it again."
_BOTH = "The imported note has other prose than the drive's. Both are kept in it, side by side."


@dataclass
class FolderMerge:
    """Merges one imported folder into a drive.

    `removed_from` reads the drive's history. It is given, for each imported file, every path that the file has had in
    the drive, and returns what was removed from each file.
    """

    tip: Files
    history: HistoryIndex
    undone_imports: Container[int]  # serials of commits that reverted an import; their removals may come back
    removed_from: Callable[[Mapping[str, set[str]]], Mapping[str, RemovedContent]]  # see the class
    skipped: dict[str, str] = field(default_factory=dict)

    def merge(self, files: Files, index: str) -> Saved:
        """Merge the files into the tip, and link new notes from the index.

        `index` is the path of the folder's own MEMORY.md. If the folder has that file, its other notes are not linked.
        """
        saved = Saved({})
        result, new = dict(self.tip), []
        for path, file in self._files_to_merge(files):
            ours = result.get(path)
            if ours is None or (path == MEMORY and ours.data == NEW_MEMORY and file is files.get(path)):
                result[path] = file
                new.append(path)
            elif not same(ours, file):
                merged = merge({}, {path: ours}, {path: file}, our_sources=self.history.sources)
                if changed := {at: one for at, one in merged.files.items() if not same(result.get(at), one)}:
                    result |= {at: one for at, one in changed.items() if at == path or at not in result}
                    is_mixed = _prose({path: ours}, path) and _prose(result, path) - _prose({path: ours}, path)
                    saved.conflicts += merged.conflicts or ([conflict(path, _BOTH)] if is_mixed else [])
        to_link = [path for path in new if path != MEMORY and (path == index or index not in files)]
        result[MEMORY] = _with_links(result, list(filter(is_markdown, to_link)))
        saved.files, saved.touched = result, changed_paths(self.tip, result)
        return saved

    def _files_to_merge(self, files: Files) -> Iterator[tuple[str, File]]:
        """Yield each imported file at the path that it now has in the drive, without removed content."""
        every_move = self.history.moves_since(0)
        moves = {old: to for old, to in every_move.items() if old in files and old not in self.tip}
        projects = Projects(self.tip)
        moves |= projects.moves_after_notes(files.keys() - self.tip.keys() - moves.keys(), moves.get)
        moves |= projects.moves_for(files)
        files = {**files, **(links.follow(files, moves) if moves else {})}
        paths = {source: moves.get(source, source) for source in sorted(files)}
        paths = {source: path for source, path in paths.items() if not same(self.tip.get(path), files[source])}
        moved = set(every_move.values())
        removed = self.removed_from(
            {
                source: set(self.history.former_paths(path) if path in moved else [path])
                for source, path in paths.items()
            }
        )
        added = {source: self._new_in(files[source], path, removed[source]) for source, path in paths.items()}
        gone = {source for source, file in added.items() if file is None and paths[source] not in self.tip}
        for source, file in added.items():
            if file:
                yield paths[source], _without_links(paths[source], file, gone) if gone else file

    def _new_in(self, file: File, path: str, removed: RemovedContent) -> File | None:
        """Return the part of an imported file that is to be merged, or None if there is none."""
        if path not in self.tip and not removed and not self.history.has_removals:
            # Nothing can be left out of it, so it need not be parsed.
            return file
        note, ours = note_at({path: file}, path), note_at(self.tip, path)
        if version_of(file) in removed and not (note and ours):
            self.skipped[path] = _OLDER if path in self.tip else _GONE
            return None
        if note is None or not (ours or removed or any(map(self._is_forgotten, _keys_of(note)))):
            return file
        in_place = parts_of(ours) if ours else set()
        laid_out, is_untouched = note, path == MEMORY and self.tip[path].data == NEW_MEMORY
        if ours and not is_untouched:
            laid_out = align_note.laid_out(path, note, ours, lambda part: part in in_place or part in removed)
        kept, left = self._without(laid_out, ours, in_place, removed)
        if left and ours is None and not kept.text.strip():
            self.skipped[path] = _GONE
            return None
        if left:
            self.skipped[path] = f"{left:,} of its lines were left out: they had been moved, changed or removed."
        added = align_note.new_content(ours, kept) if ours and not is_untouched else kept
        return None if added is None else file if added is note else File(added)

    def _without(self, note: Note, ours: Note | None, in_place: set[Part], removed: RemovedContent) -> tuple[Note, int]:
        """Return the note without the content that the drive has removed, and how many lines that was."""

        def has_left(part: Part) -> bool:
            return part not in in_place and part in removed

        replacements: dict[tuple[int, int], Sequence[Block]] = {}
        left, our_outline = 0, set(outline(ours.sections if ours else ()))
        for number, (name, section) in enumerate(zip(outline(note.sections), note.sections, strict=True)):
            key = section.key
            # The same title under another heading is another section.
            if section.heading and (key, key, "") in removed and name not in our_outline:
                replacements[number, HEADING], left = [], left + (not section.body)
            for at in _prose_that_left(section, has_left):
                replacements[number, at], left = [], left + 1
            for at, block in enumerate(section.body):
                if not block.is_bullet:
                    continue
                part, lines = (key, block.key, ""), lines_under(block)
                details = [line for line in lines if not (line.strip() and has_left((key, block.key, line)))]
                is_forgotten = part not in in_place and self._is_forgotten(block.key)
                if is_forgotten or (has_left(part) and not ("".join(details).strip() and block.key in self._keys)):
                    replacements[number, at], left = [], left + 1 + len(lines)
                elif details != lines:
                    replacements[number, at] = [block.with_details("".join(f"{line}\n" for line in details))]
                    left += len(lines) - len(details)
        front, tail = map(has_left, frame_of(note))
        if front and note.front:
            note, left = replace(note, front=ours.front if ours else ""), left + note.front.count("\n")
        if tail and note.tail.strip():
            note, left = replace(note, tail=ours.tail if ours else ""), left + note.tail.count("\n")
        return edit.rewrite(note, replacements) if replacements else note, left

    def _is_forgotten(self, key: str) -> bool:
        """Return whether an entry with this key was removed from the drive, and is nowhere in it now."""
        removal = self.history.tombstone(key)
        return removal is not None and removal[0].serial not in self.undone_imports and key not in self._keys

    @lazy
    def _keys(self) -> set[str]:
        notes = filter(None, (note_at(self.tip, path) for path in self.tip))
        return {key for note in notes for key in _keys_of(note)}


def _prose_that_left(section: Section, has_left: Callable[[Part], bool]) -> Iterator[int]:
    """Yield the positions of the section's prose that the drive has removed.

    A line without words, such as a rule or a table's border, counts only if its whole paragraph was removed.
    """
    paragraphs: list[list[int]] = []
    for at, block in enumerate(section.body):
        if not block.is_bullet:
            if block.gap or not paragraphs or paragraphs[-1][-1] != at - 1:
                paragraphs.append([])
            paragraphs[-1].append(at)
    for paragraph in paragraphs:
        gone = [at for at in paragraph if has_left((section.key, section.keys[at], ""))]
        yield from (at for at in gone if len(gone) == len(paragraph) or any(map(str.isalnum, section.keys[at])))


def _without_links(path: str, file: File, gone: set[str]) -> File:
    """Return the file without the lines of its index that link to the files in `gone`."""
    note = note_at({path: file}, path)
    dropped: dict[tuple[int, int], Sequence[Block]] = {
        (number, at): []
        for number, section in enumerate(note.sections if note else ())
        for at, block in enumerate(section.body)
        if block.kind is Kind.LINK and next(links.targets(path, block, gone), None) in gone
    }
    return File(edit.rewrite(note, dropped)) if note and dropped else file


def _with_links(files: Files, paths: list[str]) -> File:
    """Return MEMORY.md with a link to each of these paths that it does not link to yet."""
    memory = files[MEMORY].note
    if memory is None:
        return files[MEMORY]
    linked = {target for block in _blocks(memory) for target in links.targets(MEMORY, block, files)}
    lines = [blocks.bullet("", f"- {links.link_to(path)}\n", in_index=True) for path in paths if path not in linked]
    return File(align_note.indexed(memory, lines)) if lines else files[MEMORY]


def _prose(files: Files, path: str) -> set[str]:
    note = note_at(files, path)
    return {block.key for block in _blocks(note) if not block.is_bullet} if note else set()


def _keys_of(note: Note) -> Iterator[str]:
    return chain.from_iterable(section.keys for section in note.sections)


def _blocks(note: Note) -> list[Block]:
    return [block for section in note.sections for block in section.body]
