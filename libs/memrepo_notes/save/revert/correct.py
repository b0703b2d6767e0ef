"""Makes the result of a revert's merge agree with the teachings that hold, and changes no other line."""

from collections.abc import Collection

from memrepo_notes.diff import HistoryIndex, Reports, compare_in_parts, report
from memrepo_notes.files import MEMORY, File, Files, Spot, block_at, changed_paths, links, note_at
from memrepo_notes.markdown import Block, metadata
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.changes import DeleteChange
from memrepo_notes.save.draft import Draft, Stamp
from memrepo_notes.save.revert.leftovers import leftovers
from memrepo_notes.save.revert.lines import EndsWith, Teaching, TrackedLine
from memrepo_notes.save.revert.note_edits import NoteEdits
from memrepo_notes.save.revert.past_saves import PastSave
from memrepo_notes.save.revert.teachings import Teachings


def correct(saved: Saved, tip: Files, teachings: Teachings, reverted: set[int]) -> None:
    """Correct `saved`, a revert's merge into `tip`, in place. `reverted` has the commits that are so after it."""
    _look_up_all(teachings, tip)
    lines = teachings.lines
    held = {one for line in lines for one in teachings.holding(line)}
    # An old release's revert may have left the notes in another state than the teachings. The merge decides there.
    unsure = {
        one
        for line in lines
        if line.is_present != bool(teachings.holding(line)) and not _is_annotated(line, teachings.reverted)
        for one in line.teachings
    }
    teachings.reverted = reverted
    if teachings.keys:
        teachings.follow(_merge_as_save(saved, tip, teachings.keys))
        _look_up_all(teachings, saved.files)
        sure = [line for line in lines if line.teachings and unsure.isdisjoint(line.teachings)]
        _Corrector(saved, tip, teachings, held).apply(sure)
        _look_up_all(teachings, saved.files)
    saved.conflicts = leftovers(saved, teachings)


def _look_up_all(teachings: Teachings, files: Files) -> None:
    for key, path in dict.fromkeys(line.address[:2] for line in teachings.lines):
        teachings.look_up(key, path, files)


def _merge_as_save(saved: Saved, tip: Files, keys: Collection[str]) -> PastSave:
    reports = Reports(keys)
    for diff in compare_in_parts(tip, saved.files, saved.edits, changed_paths(tip, saved.files)):
        reports.add(report(diff))
    revised = {one.entry: [heir for heir, is_sure in one.heirs.items() if is_sure] for one in saved.edits.all()}
    return PastSave(0, "", reports.files, tip, saved.files, saved.edits.moves, revised, is_revert=True)


def _is_annotated(line: TrackedLine, reverted: set[int]) -> bool:
    """Return whether a save that is in effect has given the line nested lines or metadata."""
    block = line.entry.block
    has_more = bool(block.details) or any(key not in metadata.STAMP for key, _ in block.pairs)
    return line.is_present and has_more and any(one.annotated_by - reverted for one in line.teachings)


class _Corrector:
    def __init__(self, saved: Saved, tip: Files, teachings: Teachings, held: set[Teaching]) -> None:
        """`held` has the teachings that held before the revert."""
        self._saved, self._tip, self._teachings, self._held = saved, tip, teachings, held
        self._edits: dict[str, NoteEdits] = {}

    def apply(self, lines: list[TrackedLine]) -> None:
        teachings = self._teachings
        leaving = {line: None for line in lines if line.is_present and not teachings.holding(line)}
        successors = {earlier: line for line in leaving for one in line.teachings for earlier in _wordings(one)}
        for line in sorted((line for line in lines if teachings.holding(line)), key=lambda line: line.entry.line):
            block, holding = self._stamped(line), teachings.holding(line)
            related = (
                other
                for one in (holding if not line.is_present else ())
                for other in (successors.get(one), *(earlier.line for earlier in _wordings(one)))
            )
            if line.is_present:
                if block != line.entry.block:
                    self._note(line).replace(line.entry, block)
            elif other := next((other for other in related if other and other in leaving), None):
                del leaving[other]
                self._swap(other, line, block)
            else:
                self._note(line).insert(block, line.address.section, line.file, line.entry.line)
        for line in leaving:
            if not _is_annotated(line, teachings.reverted):
                self._note(line).replace(line.entry, None)
        self._write()

    def _swap(self, leaving: TrackedLine, arriving: TrackedLine, block: Block) -> None:
        """Put one wording of an entry in the place of another."""
        if _is_annotated(leaving, self._teachings.reverted):
            block = block.with_details(leaving.entry.block.details)
        self._note(leaving).replace(leaving.entry, block)
        self._teachings.lines.move({arriving: leaving.address._replace(key=arriving.address.key)})

    def _stamped(self, line: TrackedLine) -> Block:
        """Return the line with the sources of the teachings that hold, and the date of the first."""
        block, holding = line.entry.block, self._teachings.holding(line)
        named, day, _ = line.entry.stamp()
        sources = tuple(dict.fromkeys(one.source for one in holding if one.source))[: metadata.MAX_SOURCES]
        is_implied = any(one.source is None for one in holding) or set(sources) == set(self._implied(line))
        pairs = block.pairs
        if set(sources) != set(named) and (named or not is_implied):
            others = (pair for pair in pairs if pair[0] != metadata.SOURCE)
            pairs = (*((metadata.SOURCE, source) for source in sources), *others)
        days = [one.day for one in holding if one.day]
        is_other_day = day not in days or any(
            one.day and one not in self._held for one in holding if len(one.needs) < 2
        )
        if day and days and is_other_day and day in {one.day for one in line.teachings}:
            pairs = tuple((key, min(days) if key == metadata.ADDED else value) for key, value in pairs)
        return block if pairs == block.pairs else block.with_head(block.marker + metadata.join(block.text, pairs))

    def _implied(self, line: TrackedLine) -> tuple[str, ...]:
        return self._teachings.implied(line.entry.id)

    def _note(self, line: TrackedLine) -> NoteEdits:
        path = line.address.path
        if path not in self._edits:
            self._edits[path] = NoteEdits(note_at(self._saved.files, path), line.file)
        return self._edits[path]

    def _write(self) -> None:
        saved, teachings = self._saved, self._teachings
        draft = Draft(saved.files, Stamp(None, ""), HistoryIndex(), {})
        made = [path for path in self._edits if path not in saved.files]
        for path, edits in self._edits.items():
            if note := edits.result():
                draft.files[path] = File(note)
                is_empty = not any(section.body for section in note.sections)
                if is_empty and path != MEMORY and teachings.made_by.get(path) in teachings.reverted:
                    draft.apply(DeleteChange(path))
        for path in made:
            draft.files[MEMORY] = self._with_link(draft.files, path)
        saved.touched |= changed_paths(saved.files, draft.files)
        saved.files = draft.files

    def _with_link(self, files: Files, path: str) -> File:
        """Return MEMORY.md with a link to a note that is back. If the merge took that out, it is put where it was."""
        places, memory = links.in_index(self._tip, path), note_at(self._tip, MEMORY)
        if not (places and memory) or links.in_index(files, path):
            return files[MEMORY] if path in self._tip else links.add_to_index(files, path)
        section, edits = memory.sections[places[0][0]], NoteEdits(note_at(files, MEMORY), self._tip[MEMORY])
        link = block_at(self._tip, Spot(MEMORY, *places[0]))
        line = memory.first_lines[places[0][0]] + section.lines_above(places[0][1]) + link.gap.count("\n")
        edits.insert(link, section.title, self._tip[MEMORY], line)
        return File(note) if (note := edits.result()) else files[MEMORY]


def _wordings(teaching: Teaching) -> list[Teaching]:
    return [earlier for earlier, ends in teaching.earlier.items() if ends is EndsWith.ANYTHING]
