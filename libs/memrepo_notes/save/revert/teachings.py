"""Follows who taught which wording through the history, so that it is known what holds without any of the commits.

A save that adds an entry, or a source to one, makes a teaching. So does another session's repeating it. A save that
removes or revises an entry ends its teachings, and also those of its earlier wordings. A revert makes and ends nothing:
it takes a commit out of effect.

    1: Ada teaches "At 9"     2: Bob teaches "At 9"     3: Eve revises it to "At 10"

    reverted    1        3              1, 3      1, 2, 3
    holds       At 10    At 9: A, B     At 9: B   nothing

Invariant: which teachings hold depends only on which commits are reverted, and not on the order of the reverts.
"""

from collections.abc import Callable, Container, Iterable, Sequence

from memrepo_notes.diff import SaveRecord, guess_edits
from memrepo_notes.files import Files, NoteEntry, entry_at, key_in, links
from memrepo_notes.markdown import metadata
from memrepo_notes.save.draft import day_of
from memrepo_notes.save.revert.lines import Address, EndsWith, Teaching, TrackedLine, TrackedLines
from memrepo_notes.save.revert.past_saves import EntryEdits, PastSave

_NO_COMMIT = -1  # the serial for a save that changed no file, and so cannot be reverted

Earlier = dict[Teaching, EndsWith]


class Teachings:
    """Takes the commits that changed some entries, oldest first.

    `keys` are those entries. `target` is the commit that is being reverted or restored, and `revertible` has it and
    every other that ever was. `implied` returns the sources of an entry whose line names none, and `owner` the project
    of a path.
    """

    def __init__(
        self,
        keys: set[str],
        target: Container[int],
        revertible: Container[int],
        implied: Callable[[str], tuple[str, ...]],
        owner: Callable[[str], str | None],
    ) -> None:
        self.keys, self.implied, self.target = keys, implied, target
        self.lines = TrackedLines()
        self.reverted: set[int] = set()  # the caller keeps this as it was at the time of the next commit
        self.made_by: dict[str, int] = {}  # the commit that made each note
        # What the target did, each with the entry as it saw it.
        self.taught: dict[Teaching, NoteEntry] = {}
        self.ended: dict[Teaching, NoteEntry] = {}
        self._revertible, self._owner = revertible, owner
        self._sessions: dict[int, str | None] = {}  # by the serial of a commit
        self._merged: dict[str, Earlier] = {}  # what dreams merged into the entry with each key

    def holds(self, teaching: Teaching) -> bool:
        return self.reverted.isdisjoint(teaching.needs) and teaching.ended_by <= self.reverted

    def holding(self, line: TrackedLine) -> list[Teaching]:
        return [teaching for teaching in line.teachings if self.holds(teaching)]

    def follow(self, save: PastSave) -> None:
        edits, self._sessions[save.serial] = save.edits(self.keys), save.session
        befores = [*edits.removed, *(before for before, _ in edits.changed)]
        for key, path in {(entry.key, entry.path) for entry in befores}:
            self.look_up(key, path, save.before)
        old = {entry.id: self.lines.at(entry, save.before) for entry in befores}
        for line in old.values():
            if not (line.teachings if save.is_revert else self.holding(line)):
                # It is older than the first commit that is followed, or was brought back by a revert of an old release.
                self._teach(line, self._sources(line.entry), (), line.entry.stamp()[1], {})
        self.lines.move_files(save.moves)
        self.made_by = {save.moves.get(path, path): serial for path, serial in self.made_by.items()}
        moved = {old[before.id]: Address.of(after) for before, after in edits.changed if _is_same(before, after, save)}
        self.keys.update(address.key for address in moved.values())
        self.lines.move(moved)
        for line in old.values():
            line.is_present = line in moved
        if save.is_revert:
            self._restore(save, edits)
        else:
            self.made_by.update((file.path, save.serial) for file in save.reports if file.status == "added")
            self._learn(save, edits, old)

    def look_up(self, key: str, path: str, files: Files) -> None:
        """Find an entry in a note. If nothing holds there, it is the one that holds elsewhere and is missing."""
        self.lines.look_up(key, path, files)
        lines = self.lines.saying(key)
        strays = [line for line in lines if line.is_present and line.address.path == path and not self.holding(line)]
        missing = [line for line in lines if not line.is_present and self.holding(line)] if strays else []
        if missing:
            self.lines.move({line: stray.address for line, stray in zip(missing, strays, strict=False)})
            self.lines.look_up(key, path, files)

    def follow_unchanged(self, record: SaveRecord) -> None:
        """Follow a save that changed no file, since another had done the same before."""
        self._end_late(record, _NO_COMMIT)
        self._second(record, (), day_of(record.at))

    def _restore(self, save: PastSave, edits: EntryEdits) -> None:
        """Note where a revert has put entries, which for an old wording is where its successor stood."""
        for entry in (*edits.added, *(after for _, after in edits.changed)):
            self.keys.add(entry.key)
            self.lines.at(entry, save.after).is_present = True
            self.look_up(entry.key, entry.path, save.after)

    def _learn(self, save: PastSave, edits: EntryEdits, old: dict[str, TrackedLine]) -> None:
        serial, record = save.serial, save.record or SaveRecord(save.serial, "", 0)
        replaced = self._end_late(record, serial)
        successors = _guessed_successors(edits) | record.replaced
        absorbed: dict[str, list[Teaching]] = {}
        for entry in edits.removed:
            line = old[entry.id]
            if into := record.absorbed.get(entry.id):
                absorbed.setdefault(key_in(into), []).extend(self.holding(line))
                ended = self._end(line, serial, EndsWith.REMOVAL, entry)
                self._merged.setdefault(key_in(into), {}).update(_only(ended, ~EndsWith.REPETITION))
            elif key := successors.get(entry.id):
                ended = self._end(line, serial, EndsWith.REVISION, entry)
                replaced.setdefault(key, {}).update(_only(ended, ~EndsWith.REMOVAL))
            else:
                self._end(line, serial, EndsWith.REMOVAL, entry)
        arrivals = list(edits.added)
        for before, after in edits.changed:
            if not _is_same(before, after, save):
                replaced.setdefault(after.key, {}).update(self._end(old[before.id], serial, EndsWith.REVISION, before))
                arrivals.append(after)
        for entry in arrivals:
            self._arrive(save, entry, replaced.get(entry.key, {}))
            absorbed.pop(entry.key, None)
        for key, teachings in absorbed.items():
            self._carry(teachings, key, serial)
        for before, after in edits.changed:
            if _is_same(before, after, save):
                self._restamp(save, before, after, replaced.get(after.key, {}))
        self._second(record, (serial,), save.day)

    def _arrive(self, save: PastSave, entry: NoteEntry, earlier: Earlier) -> None:
        line = self.lines.at(entry, save.after)
        if line.is_present:
            self.lines.ambiguous.add(entry.key)
        # What seems to hold there was removed by a revert of an old release.
        self._end_all(self.holding(line), save.serial)
        for other in self.lines.saying(entry.key):
            # A fact lives in one place, so a copy that was removed from another note does not come back there.
            if (
                other is not line
                and not other.is_present
                and self._owner(other.address.path) == self._owner(entry.path)
            ):
                earlier = earlier | self._earlier(other) | self._inherited(other.teachings)
        line.is_present = True
        made = self._repeat(line, self._sources(entry), save, entry.stamp()[1], earlier)
        if save.serial in self.target:
            self.taught.update(dict.fromkeys(made, entry))

    def _restamp(self, save: PastSave, before: NoteEntry, after: NoteEntry, earlier: Earlier) -> None:
        """Follow a change to an entry's sources, nested lines or metadata."""
        line, had, has = self.lines.at(after, save.after), before.stamp()[0], after.stamp()[0]
        held = self.holding(line)
        if has and not had:
            # A line that named no source is given its first teacher's along with the second's.
            first = next((source for source in self.implied(before.id) if source in has), None)
            for teaching in held:
                teaching.source = teaching.source or first
        known = {*had, *(teaching.source for teaching in held)}
        made = self._repeat(line, [source for source in has if source not in known], save, save.day, earlier)
        lost = [teaching for teaching in held if teaching.source in had and teaching.source not in has]
        if lost and not (made or len(lost) < len(held)):
            self._teach(line, has or [None], (save.serial,), save.day, self._earlier(line))
        self._end_all(lost, save.serial)
        if (before.block.details, before.stamp()[2]) != (after.block.details, after.stamp()[2]):
            for teaching in (*line.teachings, *self._earlier(line)):
                teaching.annotated_by.add(save.serial)

    def _second(self, record: SaveRecord, needs: tuple[int, ...], day: str | None) -> None:
        """Follow a save that added entries again without changing their lines, which name its source or none."""
        for entry in (entry for entry in record.repeated if key_in(entry) in self.keys):
            for line in (line for line in self.lines.saying(key_in(entry)) if line.is_present and _has_id(line, entry)):
                if record.session not in {self._sessions[one.needs[0]] for one in self.holding(line) if one.needs}:
                    source = record.source if record.source in line.entry.stamp()[0] else None
                    self._teach(line, [source], needs, day, self._earlier(line))
        for key in (key for key in record.seconded if key in self.keys):
            for line in self.lines.saying(key):
                if line.is_present and line.teachings and not line.entry.stamp()[0]:
                    self._teach(line, [record.source], needs, day, self._earlier(line))

    def _carry(self, teachings: list[Teaching], key: str, serial: int) -> None:
        """Give the entry that a dream kept the teachings of those that it merged into it."""
        for line in [line for line in self.lines.saying(key) if line.is_present][:1]:
            for one in teachings:
                self._teach(line, [one.source], (*one.needs, serial), one.day, {})

    def _repeat(
        self, line: TrackedLine, sources: Sequence[str | None], save: PastSave, day: str | None, earlier: Earlier
    ) -> list[Teaching]:
        """Teach a line's wording, after which nothing that it replaced, or was replaced by, can stand beside it."""
        earlier = self._earlier(line) | earlier
        if sources:
            ended = [one for one, ends in earlier.items() if EndsWith.REPETITION in ends]
            rivals = self._reverted_successors([*line.teachings, *ended])
            rivals = {one: ends for one, ends in rivals.items() if one.line.address.key != line.address.key}
            self._end_all([*ended, *rivals], save.serial)
            earlier |= rivals
        return self._teach(line, sources, (save.serial,), day, earlier)

    def _teach(
        self,
        line: TrackedLine,
        sources: Iterable[str | None],
        needs: tuple[int, ...],
        day: str | None,
        earlier: Earlier,
    ) -> list[Teaching]:
        made = [Teaching(line, source, day, needs, earlier) for source in sources]
        line.teachings = [*filter(self._matters, line.teachings), *made]
        for teaching in earlier if any(serial in self._revertible for serial in needs) else ():
            teaching.later += made
        return made

    def _end(self, line: TrackedLine, serial: int, how: EndsWith, entry: NoteEntry) -> Earlier:
        """End a line's teachings and those that end with them. Return all that a successor of the line stands for."""
        if serial in self.target:
            self.ended.update(dict.fromkeys(self.holding(line), entry))
        earlier = self._earlier(line)
        ended = [*line.teachings, *(teaching for teaching, ends in earlier.items() if how in ends)]
        rivals = self._reverted_successors(ended)
        self._end_all([*ended, *rivals], serial)
        return earlier | rivals | self._inherited(line.teachings)

    def _end_late(self, record: SaveRecord, serial: int) -> dict[str, Earlier]:
        """End what a stale save removed or revised after another save had. Return that by its successors' keys."""
        replaced: dict[str, Earlier] = {}
        for tombstone in (one for one in record.tombstones if one.late and key_in(one.entry) in self.keys):
            lines = [line for line in self.lines.saying(key_in(tombstone.entry)) if not line.is_present]
            for line in [line for line in lines if line.entry.id == tombstone.entry] or lines:
                ended = self._earlier(line) | self._inherited(line.teachings)
                self._end_all(ended, serial)
                for heir in (heir for heir, is_sure in tombstone.heirs.items() if is_sure):
                    replaced.setdefault(key_in(heir), {}).update(ended)
        return replaced

    def _reverted_successors(self, teachings: Iterable[Teaching]) -> Earlier:
        later = (one for teaching in teachings for one in teaching.later)
        return self._inherited(one for one in later if not self.reverted.isdisjoint(one.needs))

    @staticmethod
    def _end_all(teachings: Iterable[Teaching], serial: int) -> None:
        for teaching in teachings:
            teaching.ended_by.add(serial)

    def _earlier(self, line: TrackedLine) -> Earlier:
        """Return what a line stands for, beside its own teachings."""
        found: Earlier = {}
        for earlier in (*(teaching.earlier for teaching in line.teachings), self._merged.get(line.address.key, {})):
            found |= earlier
        return {one: found[one] for one in self._inherited(found) if one.line is not line}

    def _inherited(self, teachings: Iterable[Teaching]) -> Earlier:
        """Return the teachings that a successor has to know of. One that stands on a line of its own is not such."""
        return {
            one: EndsWith.ANYTHING
            for one in teachings
            if self._matters(one) and not (one.line.is_present and self.holds(one))
        }

    def _matters(self, teaching: Teaching) -> bool:
        """Return False for a teaching that can never hold again, so that an entry's many revisions cost little."""
        is_watched = teaching in self.taught or teaching in self.ended
        return is_watched or all(serial in self._revertible for serial in teaching.ended_by)

    @staticmethod
    def _sources(entry: NoteEntry) -> Sequence[str | None]:
        return metadata.sources(entry.block.pairs) or [None]


def _is_same(before: NoteEntry, after: NoteEntry, save: PastSave) -> bool:
    """Return whether an entry still says the same, if perhaps with links that have followed a note."""
    if before.key == after.key:
        return True
    if links.without_links(before.block.text) != links.without_links(after.block.text):
        return False
    return any(one.relinked for one in save.record.tombstones) if save.record else bool(save.moves)


def _has_id(line: TrackedLine, entry: str) -> bool:
    """Return whether a line has this id where it stands now, which may not be where it was last seen."""
    note = line.file.note
    return bool(note and any(entry_at(line.address.path, note, *at).id == entry for at in note.find(key_in(entry))))


def _only(earlier: Earlier, ends: EndsWith) -> Earlier:
    return {teaching: own & ends for teaching, own in earlier.items()}


def _guessed_successors(edits: EntryEdits) -> dict[str, str]:
    """Return {id: key} for the entries that one save has forgotten and then remembered in other words."""
    olds, news = ([entry.block.text for entry in entries] for entries in (edits.removed, edits.added))
    pairs = ((edits.removed[at], edits.added[to]) for at, to in guess_edits.alike(olds, news))
    return {old.id: new.key for old, new in pairs if old.path == new.path}
