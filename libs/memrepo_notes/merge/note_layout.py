"""Merge step 3: writes out one note that both sides changed.

Takes: the note in the base, in ours and in theirs, and the verdicts on bullets from step 1.
Gives: the merged note, which is ours with their changes brought in section by section.

    base         ours          theirs         merged
    ## Editor    ## Editors    ## Editor      ## Editors
    - Uses vim   - Uses vim    - Uses vim     - Uses vim
                 - Uses tabs   - Dark theme   - Uses tabs
                                              - Dark theme

Bullets follow the verdicts. Prose is merged by line. If any of the prose conflicts, none of theirs is taken, and the
caller keeps their version as a conflict copy.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from memrepo_notes.diff import SectionPair, outline
from memrepo_notes.files import Spot
from memrepo_notes.markdown import Block, Note, Section, edit, parse, plain, with_eol
from memrepo_notes.merge.entry_verdicts import EntryVerdicts, MergeRules
from memrepo_notes.merge.prose_lines import ProseConflict, ProseVerdicts, Side, decide_prose
from memrepo_notes.text import Hunk, hunks, kept, merge_text, new_position

_NOTHING = Section.of(None, [], in_index=False)


class _MergedRow(NamedTuple):
    """A block of the result, with where it came from."""

    block: Block
    follows_bullet: bool  # in the note that it came from; this decides whether its empty line above is kept
    theirs: bool


@dataclass(eq=False)
class _MergedSection:
    """A section of the result: our section, and the changes to make to it."""

    heading: Block | None
    ours: Section = _NOTHING
    hunks: list[Hunk] = field(default_factory=list)  # from the base to ours
    new: bool = False  # only we have it
    number: int | None = None  # its number in our note
    optional: bool = False  # one side removed it, so it stays only if something is in it
    replacements: dict[int, list[Block]] = field(default_factory=dict)  # by position in our section
    before: dict[int, list[_MergedRow]] = field(default_factory=dict)  # their rows, to insert before that position


def lay_out_note(base: Note, ours: Side, theirs: Side, verdicts: EntryVerdicts, rules: MergeRules) -> tuple[Note, bool]:
    """Return the merged note, and whether their prose could be merged into it."""
    try:
        return _NoteLayout(base, ours, theirs, verdicts, rules, decide_prose(base, ours, theirs)).note(), True
    except ProseConflict:
        return _NoteLayout(base, ours, theirs, verdicts, rules, None).note(), False


@dataclass
class _NoteLayout:
    base: Note
    ours: Side
    theirs: Side
    verdicts: EntryVerdicts
    rules: MergeRules
    prose: ProseVerdicts | None  # None to leave their prose out

    def note(self) -> Note:
        ours, theirs = self.ours.note, self.theirs.note
        converted = theirs.eol != self.base.eol and theirs.text == with_eol(theirs.text, theirs.eol)
        eol = theirs.eol if converted and self.base.text else ours.eol
        content: list[Block] = []
        for part in self._parts():
            rows = self._fold(list(_rows(part)))
            if part.heading and (rows or not part.optional):
                content.append(_with_gap_above(part.heading) if content and part.ours is _NOTHING else part.heading)
            content += _spaced(rows)
        # Our own lines stay byte for byte, even in a file with mixed line ends.
        own = {block.raw for section in ours.sections for block in (section.heading, *section.body) if block}
        content = [block if eol == ours.eol and block.raw in own else block.with_eol(eol) for block in content]
        front = self._merge_frame(self.base.front, ours.front, theirs.front, eol)
        tail = self._merge_frame(self.base.tail, ours.tail, theirs.tail, eol)
        # Of two fences that were never closed, one would close the other.
        if ours.tail.strip() and theirs.tail.strip() and parse(tail).tail != tail:
            raise ProseConflict
        bom = theirs.bom if ours.bom == self.base.bom else ours.bom
        # Without a base, a missing final line end in theirs is not a change that they made.
        bare = theirs.ends_bare if self.base.text and ours.ends_bare == self.base.ends_bare else ours.ends_bare
        return edit.compose(replace(ours, front=front, tail=tail, eol=eol, bom=bom, ends_bare=bare), content)

    def _merge_frame(self, base: str, ours: str, theirs: str, eol: str) -> str:
        """Merge the front matter, or the tail, line by line. Raise `ProseConflict` if that fails."""
        merged = merge_text(plain(base), plain(ours), plain(theirs)) if self.prose else plain(ours)
        if merged is None and (ours + theirs).strip():
            raise ProseConflict
        if merged is None or merged == plain(ours):
            return ours if eol == self.ours.note.eol else with_eol(ours, eol)
        return with_eol(merged, eol)

    def _parts(self) -> list[_MergedSection]:
        """Return the sections of the result in order: ours, with theirs matched to them or inserted."""
        parts: list[_MergedSection] = []
        by_base: dict[int, _MergedSection] = {}
        for pair in self.ours.sections:
            if pair.new is not None:
                section = self.ours.note.sections[pair.new]
                parts.append(
                    _MergedSection(section.heading, section, pair.hunks, new=pair.old is None, number=pair.new)
                )
                if pair.old is not None:
                    by_base[pair.old] = parts[-1]
        for spot, blocks in self.verdicts.replace.items():
            if spot.path == self.ours.path:
                parts[spot.section].replacements[spot.position] = blocks
        for (number, at), blocks in self.prose.replace.items() if self.prose else ():
            parts[number].replacements[at] = blocks
        our_names, their_names = outline(self.ours.note.sections), outline(self.theirs.note.sections)
        unclaimed = {name: part for name, part in zip(our_names[::-1], parts[::-1], strict=True) if part.new}
        last = parts[0]
        for pair in self.theirs.sections:
            old = _NOTHING if pair.old is None else self.base.sections[pair.old]
            new = _NOTHING if pair.new is None else self.theirs.note.sections[pair.new]
            part = None if pair.old is None else by_base.get(pair.old)
            if part is not None:
                self._merge_heading(part, old, new)
                if pair.reordered:
                    parts.remove(part)
                    _place(parts, part, last)
            elif pair.new is not None and their_names[pair.new] in unclaimed:
                part = unclaimed.pop(their_names[pair.new])
                part.new, part.hunks = False, [Hunk(0, len(old.body), 0, len(part.ours.body))]
            else:
                part = _MergedSection(new.heading, hunks=[Hunk(0, len(old.body), 0, 0)])
                part.optional = pair.old is not None or self.prose is None
                if pair.new is not None:
                    _place(parts, part, last)
            self._bring(part, pair, old, new)
            last = part
        return parts

    def _merge_heading(self, part: _MergedSection, old: Section, new: Section) -> None:
        """Apply their renaming or removal of a heading. Two different renamings are a conflict."""
        if not (self.prose and old.heading and part.heading):
            return
        if new.heading is None:
            part.optional = True
        elif plain(part.heading.raw) == plain(old.heading.raw):
            unchanged = plain(new.opening) == plain(old.opening)
            part.heading = part.heading if unchanged else new.heading
        elif plain(new.heading.raw) not in (plain(old.heading.raw), plain(part.heading.raw)):
            raise ProseConflict

    def _bring(self, part: _MergedSection, pair: SectionPair, old: Section, new: Section) -> None:
        """Record in `part` which blocks they added to the section, and where in ours each one goes.

        `old` is the section in the base, and `new` is the section in theirs.
        """
        if not pair.hunks:
            return
        stayed = dict(kept(part.hunks, len(old.body)))
        present = self._present(part, pair, new)
        for at, to in kept(pair.hunks, pair.window[1], pair.window[0]):
            if at in stayed and plain(old.body[at].gap) != plain(new.body[to].gap):
                ours = part.replacements.get(stayed[at], [part.ours.body[stayed[at]]])
                if ours and ours[0].gap == old.body[at].gap:
                    part.replacements[stayed[at]] = [
                        ours[0]._replace(gap=with_eol(new.body[to].gap, self.ours.note.eol)),
                        *ours[1:],
                    ]
        for hunk in pair.hunks:
            run = range(hunk.new_start, hunk.new_stop)
            place = new_position(part.hunks, hunk.start)
            if run and not new.body[run[0]].is_bullet and not new.body[run[0]].gap and hunk.start - 1 in stayed:
                # A row stays with its table, and a line with its paragraph, whatever else we put after them.
                follows = stayed[hunk.start - 1] + 1
                while follows < place and not part.ours.body[follows].gap and not part.ours.body[follows].is_bullet:
                    follows += 1
                place = follows
            shared = [present[at] for at in run if at in present]
            place = min([place, *shared[:1]])
            for at in run:
                spot = Spot(self.theirs.path, pair.new or 0, at)
                if at in present:
                    place = max(place, present[at] + 1)
                    continue
                if spot in self.verdicts.anchors:
                    place = max(place, new_position(part.hunks, self.verdicts.anchors[spot]))
                block = new.body[at]
                blocks = self._carried(spot, block)
                follows_bullet = at > 0 and new.body[at - 1].is_bullet
                part.before.setdefault(place, []).extend(_MergedRow(block, follows_bullet, True) for block in blocks)
                if spot in self.verdicts.anchors:
                    place = max(place, new_position(part.hunks, self.verdicts.anchors[spot] + 1))

    def _present(self, part: _MergedSection, pair: SectionPair, new: Section) -> dict[int, int]:
        """Return {their position: our position} for prose that they added and our section already has."""
        if self.prose is None:
            return {}
        verdicts = {at: self.prose.present.get((pair.new or 0, at)) for at in _prose_in(pair.hunks, new)}
        present = {at: place[1] for at, place in verdicts.items() if place and place[0] == part.number}
        taken = set(present.values())
        mine = [at for at in _prose_in(part.hunks, part.ours) if at not in taken and at not in part.replacements]
        others = [at for at, place in verdicts.items() if place is None and (pair.new, at) not in self.prose.carry]
        differences = hunks([part.ours.keys[at] for at in mine], [new.keys[at] for at in others])
        return present | {others[to]: mine[at] for at, to in kept(differences, len(mine))}

    def _carried(self, spot: Spot, block: Block) -> list[Block]:
        """Return the blocks to bring in for one block of theirs, according to the verdicts."""
        if block.is_bullet:
            return self.verdicts.carry.get(spot, [])
        return [] if self.prose is None or spot[1:] in self.prose.present else self.prose.carry.get(spot[1:], [block])

    def _fold(self, rows: list[_MergedRow]) -> list[_MergedRow]:
        """Combine each bullet of theirs with a bullet of ours in the same section that has the same text."""
        brought = {row.block.key for row in rows if row.theirs and row.block.is_bullet}
        standing = {row.block.key: at for at, row in enumerate(rows) if not row.theirs and row.block.key in brought}
        for row in rows if standing else ():
            if row.theirs and (at := standing.get(row.block.key)) is not None:
                rows[at] = rows[at]._replace(block=self.rules.fold(rows[at].block, row.block))
        return [row for row in rows if not (row.theirs and row.block.key in standing)]


def _place(parts: list[_MergedSection], part: _MergedSection, after: _MergedSection) -> None:
    """Insert their section after the one that it follows in their note, and after any that we added there."""
    at = next(at for at in range(len(parts), 0, -1) if parts[at - 1] is after)
    level = part.heading.level if part.heading else 0
    while at < len(parts) and parts[at].new and not parts[at].ours.in_index:
        heading = parts[at].heading
        if heading and heading.level < level:
            break
        at += 1
    parts.insert(at, part)


def _prose_in(differences: list[Hunk], section: Section) -> list[int]:
    """Return the positions of the section's new or changed blocks that are not bullets."""
    return [at for hunk in differences for at in range(hunk.new_start, hunk.new_stop) if not section.body[at].is_bullet]


def _rows(part: _MergedSection) -> Iterator[_MergedRow]:
    """Yield the section's blocks in their final order, with the insertions and replacements made."""
    body = part.ours.body
    spare_gap = ""
    for at in range(len(body) + 1):
        rows = part.before.get(at, [])
        if at < len(body):
            follows_bullet = at > 0 and body[at - 1].is_bullet
            blocks = part.replacements.get(at, [body[at]])
            rows = [*rows, *(_MergedRow(block, follows_bullet, block.key != body[at].key) for block in blocks)]
        for row in rows:
            yield row._replace(block=row.block._replace(gap=spare_gap)) if spare_gap and not row.block.gap else row
            spare_gap = ""
        if at < len(body) and not blocks and not rows:
            spare_gap = spare_gap or body[at].gap


def _spaced(rows: list[_MergedRow]) -> Iterator[Block]:
    """Fix the empty lines where the two sides' blocks meet: none inside a list, and one between a list and prose."""
    after_bullet = False
    for block, follows_bullet, _ in rows:
        if after_bullet and not follows_bullet:
            block = block._replace(gap="") if block.is_bullet else _with_gap_above(block)
        after_bullet = block.is_bullet
        yield block


def _with_gap_above(block: Block) -> Block:
    return block if block.gap else block._replace(gap="\r\n" if block.raw.endswith("\r\n") else "\n")
