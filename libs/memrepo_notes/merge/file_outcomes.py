"""Merge step 2: decides what becomes of each file, and at which path.

Takes: both sides' diffs, and the verdicts on bullets from step 1.
Gives: `Merged`, the files of the result with the conflicts. A note that both sides changed goes through step 3.

    ours                  theirs                result
    moves a.md to b.md    adds an entry to it   b.md, with the new entry
    deletes a.md          adds an entry to it   a.md, with only the new entry
    changes q.sql         changes other lines   q.sql, merged by line
    changes q.sql         changes those lines   our q.sql, and theirs as q.conflict-1a2b3c4d.sql
"""

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from memrepo_notes.diff import Diff, FilePair, pair_sections
from memrepo_notes.files import MEMORY, NAME_BYTES, File, Files, Spot, links, note_at, same
from memrepo_notes.markdown import Block, Kind, Note, edit, parse, plain, usual_eol, with_eol
from memrepo_notes.merge.entry_verdicts import EntryVerdicts, MergeRules
from memrepo_notes.merge.note_layout import lay_out_note
from memrepo_notes.merge.prose_lines import Side
from memrepo_notes.remarks import Remark, conflict, leftover
from memrepo_notes.text import encoding, merge_text

_EMPTY = parse("")
_DELETED_AND_CHANGED = "The file was deleted by one writer and changed by another. It is kept."

Replacements = dict[tuple[int, int], list[Block]]


@dataclass
class Merged:
    """The result of a merge."""

    files: dict[str, File]
    conflicts: list[Remark]
    theirs: Diff  # what the later side did to the base
    moves: dict[str, str]  # from our paths to the result's
    paths: dict[str, str]  # from their paths to the result's
    keys: dict[str, str] = field(default_factory=dict)  # old key to new, for entries whose links were updated
    relinked: list[tuple[str, str]] = field(default_factory=list)  # (old id, new id) for such entries of ours


@dataclass
class FileMerger:
    """Builds the merged files. It starts from ours, and visits each file that they changed."""

    our: Diff
    their: Diff
    verdicts: EntryVerdicts
    rules: MergeRules
    join: Callable[[Files, Files], Merged]  # merges two files that have no common base
    beside: list[tuple[str, File]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.replaced = _by_path(self.verdicts.replace)
        self.carried = _by_path(self.verdicts.carry)

    def merged(self) -> Merged:
        result = Merged(dict(self.our.new), self.verdicts.conflicts, self.their, {}, self.our.moves)
        made = {pair.new: pair for pair in self.our.files if pair.old is None}
        placed: list[tuple[str, File]] = []
        survivors = []
        for their in self.their.files:
            our = self.our.by_old_path.get(their.old) if their.old else made.get(their.new)
            our = our or FilePair(their.old, their.old, [])
            path = (their.new if their.new != their.old else None) or our.new or their.new
            if our.new:
                del result.files[our.new]
            if path and (file := self._file(path, our, their)):
                placed.append((path, file))
                if our.new and our.new != path:
                    result.moves[our.new] = path
                if their.new:
                    result.paths[their.new] = path
                if their.old and not (our.new and their.new):
                    survivors.append((their.old, path))
        for path in self.replaced.keys() & result.files.keys():
            result.files[path] = _rewritten(self.our.new, path, self.replaced)
        for path, file in placed:
            self._place(result, path, file)
        for path, file in self.beside:
            result.files.setdefault(path, file)
        for old, path in survivors:
            # The side that deleted the file also removed its link from the index, so the link is put back.
            if links.in_index(self.their.old, old) and MEMORY in result.files:
                result.files[MEMORY] = links.add_to_index(result.files, path)
        result.conflicts = [
            *dict.fromkeys(
                remark if remark.path in result.files else remark._replace(path=self._final(result, remark.path))
                for remark in result.conflicts
            )
        ]
        return result

    @staticmethod
    def _final(result: Merged, path: str) -> str:
        """Return the path in the result of a file that either side had at `path`."""
        return result.moves.get(path) or result.paths.get(path, path)

    def _place(self, result: Merged, path: str, file: File) -> None:
        """Put the file into the result. If another file already has that path, merge the two."""
        if path in result.files:
            both = self.join({path: result.files[path]}, {path: file})
            detail = "Two files were given this path at once. It has the content of both."
            result.conflicts += both.conflicts or [conflict(path, detail)]
            result.files.update(both.files)
        else:
            result.files[path] = file

    def _file(self, path: str, our: FilePair, their: FilePair) -> File | None:
        """Return the merged content of one file, or None if it ends up deleted."""
        trees = ((self.their.old, their.old), (self.our.new, our.new), (self.their.new, their.new))
        base, ours, theirs = (files[at] if at else None for files, at in trees)
        if same(base, ours):
            return _rewritten(self.their.new, their.new, self.carried) if their.new else None
        if same(base, theirs):
            return _rewritten(self.our.new, our.new, self.replaced) if our.new else None
        old, mine, other = (note_at(files, at) for files, at in trees)
        if (base and not old) or (ours and not mine) or (theirs and not other):
            ours = _rewritten(self.our.new, our.new, self.replaced) if our.new else None
            theirs = _rewritten(self.their.new, their.new, self.carried) if their.new else None
            return self._other_file(path, base, ours, theirs)
        if our.new and mine and their.new and other:
            sides = [
                Side(at, note, pair.sections if old else pair_sections(_EMPTY, note))
                for at, note, pair in ((our.new, mine, our), (their.new, other, their))
            ]
            note, whole = lay_out_note(old or _EMPTY, sides[0], sides[1], self.verdicts, self.rules)
            if not whole:
                self._keep_beside(path, File(_without_bullets(other)))
            return ours if note.text == mine.text else File(note)
        if our.new and mine:
            return self._remains(path, old or _EMPTY, Side(our.new, mine, our.sections), ours=True)
        if their.new and other:
            return self._remains(path, old or _EMPTY, Side(their.new, other, their.sections), ours=False)
        return None

    def _remains(self, path: str, old: Note, side: Side, *, ours: bool) -> File | None:
        """Return what is left of a note that one side deleted and the other `side` changed.

        That is what `side` added or edited, or None if there is no such thing. `ours` says whether `side` is ours.
        """
        replacements = (self.replaced if ours else self.carried).get(side.path, {})
        hunks = [(pair, hunk) for pair in side.sections for hunk in pair.hunks]
        written = {
            (pair.new, at)
            for pair, hunk in hunks
            for at in range(hunk.new_start, hunk.new_stop)
            if not side.note.sections[pair.new or 0].body[at].is_bullet
        }
        edited = bool(written) and any(
            not old.sections[pair.old or 0].body[at].is_bullet for pair, hunk in hunks for at in range(*hunk[:2])
        )
        edited |= plain(old.front + old.tail).strip() != plain(side.note.front + side.note.tail).strip()
        if self.rules.is_undo and not ours and (edited or written):
            self.verdicts.conflicts.append(leftover("removed_since", path))
            edited, written = False, set()
        content: list[Block] = []
        for number, section in enumerate(side.note.sections):
            body = edit.close_gaps(
                (block, replacements.get((number, at), [block] if ours else []))
                if block.is_bullet
                else (block, [block] if edited or (number, at) in written else [])
                for at, block in enumerate(section.body)
            )
            is_title = number == 1 and section.heading is not None and section.heading.level == 1
            content += [section.heading, *body] if section.heading and (body or is_title) else body
        if not edited and all(block.kind is Kind.HEADING for block in content):
            return None
        if edited:
            self._report(path, _DELETED_AND_CHANGED)
        return File(edit.compose(side.note if edited else replace(side.note, tail=""), content))

    def _other_file(self, path: str, base: File | None, ours: File | None, theirs: File | None) -> File | None:
        """Merge a file that is not a note, line by line. If that fails, keep ours and a copy of theirs."""
        if same(ours, theirs):
            return ours
        if ours is None and self.rules.is_undo:
            self.verdicts.conflicts.append(leftover("removed_since", path))
            return None
        if ours is None or theirs is None:
            self._report(path, _DELETED_AND_CHANGED)
            return ours or theirs
        merged = _merge_lines(base.data if base else b"", ours.data, theirs.data)
        if merged is None:
            self._keep_beside(path, theirs)
        return ours if merged is None else File(merged)

    def _keep_beside(self, path: str, file: File) -> None:
        """Keep their version as a conflict copy next to `path`, and report the conflict. An undo gives way instead."""
        # Named by content, so that the same save sent again makes no second conflict copy.
        stem, extension = posixpath.splitext(path)
        mark = f".conflict-{file.id.hex()[:8]}"
        if len(posixpath.basename(path).encode()) + len(mark) > NAME_BYTES:
            stem, extension = stem[: max(len(stem) - len(mark), stem.rfind("/") + 1)], extension[:32]
        sibling = f"{stem}{mark}{extension}"
        self.beside += [] if self.rules.is_undo else [(sibling, file)]
        detail = f"The same lines were changed in two ways at once. The later version is kept as '{sibling}'."
        self._report(path, detail)

    def _report(self, path: str, detail: str) -> None:
        remark = leftover("edited_since", path) if self.rules.is_undo else conflict(path, detail)
        self.verdicts.conflicts.append(remark)


def _merge_lines(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Merge three files line by line. Return None if one is binary, or if the changes conflict."""
    old, mine, other = (encoding.decode(data) for data in (base, ours, theirs))
    if not (old and mine and other):
        return None
    merged = merge_text(old[0], mine[0], other[0])
    # A side that converted the line ends seems to have changed every line, so try again with LF everywhere.
    if merged is None and (merged := merge_text(plain(old[0]), plain(mine[0]), plain(other[0]))) is not None:
        merged = with_eol(merged, usual_eol(other[0] if usual_eol(old[0]) == usual_eol(mine[0]) else mine[0]))
    return None if merged is None else encoding.encode(merged, mine[1] if mine[1] == other[1] else encoding.UTF8)


def _without_bullets(note: Note) -> Note:
    """Return the note without its bullets, for use as a conflict copy.

    The bullets are merged into the note itself, and a second copy of an entry would survive when it is forgotten.
    """
    return edit.rewrite(
        note,
        {
            (number, at): []
            for number, section in enumerate(note.sections)
            for at, block in enumerate(section.body)
            if block.is_bullet
        },
    )


def _by_path(verdicts: dict[Spot, list[Block]]) -> dict[str, Replacements]:
    found: dict[str, Replacements] = {}
    for spot, blocks in verdicts.items():
        found.setdefault(spot.path, {})[spot.section, spot.position] = blocks
    return found


def _rewritten(files: Files, path: str, verdicts: dict[str, Replacements]) -> File:
    """Return one side's file with the verdicts on its bullets applied."""
    note = note_at(files, path) if path in verdicts else None
    replacements = {
        (number, at): [block.with_eol(note.eol) for block in blocks]
        for (number, at), blocks in verdicts.get(path, {}).items()
        if note and blocks != [note.sections[number].body[at]]
    }
    return File(edit.rewrite(note, replacements)) if note and replacements else files[path]
