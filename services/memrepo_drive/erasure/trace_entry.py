"""Finds an entry's lineage in a drive's history. Only the commits that touch one of its wordings are compared."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache, cached_property

from memrepo_contracts.erasure import Lineage
from memrepo_drive.git import Commit, commits
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import Diff, KnownEdits, SaveRecord, compare
from memrepo_notes.erasure import EntryChanges, EntryTracker, ErasedEntry, Wording
from memrepo_notes.files import block_at, is_markdown, key_in, note_at
from memrepo_notes.markdown import Block, Kind
from memrepo_notes.text import content, likeness

# How many words an entry shares with the one that a dream put in its place, where that was not recorded.
_REPLACED_LIKENESS = 0.3
_MAX_OTHERS = 5_000

Key = str


class EntryTracer:
    def __init__(self, drive: OpenDrive, history: Sequence[Commit]) -> None:
        """`history` has the drive's own commits, by serial."""
        self._drive = drive
        self._history = history
        self._records: defaultdict[int, list[SaveRecord]] = defaultdict(list)
        self._touching: defaultdict[Key, set[int]] = defaultdict(set)
        self._linked: defaultdict[Key, set[Key]] = defaultdict(set)
        self._replaced = cache(self._replaced_by)
        for record in (record for ledger in drive.ledgers for record in ledger.save_records):
            self._records[record.serial].append(record)

    def trace(self, entry: str) -> tuple[ErasedEntry, Lineage]:
        """Return what goes with the entry. That is nothing if the history has no entry with this id."""
        self._index()
        keys = self._related(key_in(entry))
        serials = {serial for key in keys for serial in self._touching[key]}
        tracker = EntryTracker(keys)
        for serial, commit in enumerate(self._history):
            trailer = commit.trailer
            if serial in serials or (trailer.moves and any(place.path in trailer.moves for place in tracker.places)):
                sessions = [trailer.session, *trailer.ancestors] if trailer.session and not trailer.undoes else []
                diff, records = self._diff(commit), self._records[serial]
                tracker.follow(
                    EntryChanges(serial, diff, records, self._replaced(serial), sessions, bool(trailer.undoes))
                )
        tracker.finish(self._drive.repository.files)
        erased = tracker.erased(entry)
        if erased.wordings:
            erased.wordings += self._only_in_pushes({wording.key for wording in erased.wordings})
        return erased, self._lineage(erased, {place.key for place in tracker.places} if erased.wordings else set())

    def _index(self) -> None:
        """Record which commits touch each key, and which keys a commit or its save record links."""
        for serial, commit in enumerate(self._history[1:], 1):
            trailer = commit.trailer
            keys = trailer.keys if trailer.keys is not None else _keys_in(self._diff(commit))
            for key in keys:
                self._touching[key].add(serial)
            links = [(entry, successor) for entry, successors in trailer.revised.items() for successor in successors]
            for record in self._records.get(serial, ()):
                links += [*record.absorbed.items(), *record.replaced.items()]
                links += [(one.entry, successor) for one in record.tombstones if one.late for successor in one.heirs]
            for one, other in links:
                self._link(key_in(one), key_in(other))

    def _link(self, one: Key, other: Key) -> None:
        self._linked[one].add(other)
        self._linked[other].add(one)

    def _related(self, key: Key) -> set[Key]:
        """Return every key that may be of the same entry as this one."""
        found, waiting = set[Key](), [key]
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                for serial in self._touching[key]:
                    for entry, successor in self._replaced(serial).items():
                        self._link(key_in(entry), successor)
                waiting += self._linked[key]
        return found

    def _replaced_by(self, serial: int) -> dict[str, Key]:
        """Return the entries that a commit removed in favour of others, each with the key of that other.

        The first release did not record this, nor does an import, so for a dream it is otherwise judged by the words.
        """
        commit = self._history[serial]
        recorded = {entry: key for record in self._records.get(serial, ()) for entry, key in record.replaced.items()}
        if recorded or commit.trailer.actor != "dream":
            return recorded or self._reworded_in_push(commit)
        diff = self._diff(commit)
        added = {block.key: content(block.text) for block in (block_at(diff.new, spot) for spot in diff.added)}
        for spot in (spot for spot, outcome in diff.outcomes.items() if added and not outcome.successors):
            terms = content((block := block_at(diff.old, spot)).text)
            share, key = max((likeness(terms, other), key) for key, other in added.items())
            if share >= _REPLACED_LIKENESS:
                recorded[block.key] = key
        return recorded

    def _reworded_in_push(self, commit: Commit) -> dict[str, Key]:
        """Return the entries that a push reworded and also moved, each with its new key. Its net change hides that."""
        linked, keys = self._edits_in_pushes, commit.trailer.keys
        if not linked or (keys is not None and linked.keys().isdisjoint(keys)):
            return {}
        diff = self._diff(commit)
        added = {block_at(diff.new, spot).key for spot in diff.added}
        removed = (block_at(diff.old, spot).key for spot, outcome in diff.outcomes.items() if not outcome.successors)
        reworded = {}
        for key in removed:
            seen, waiting = {key}, [key]
            while waiting:
                following = {block.key for block in linked.get(waiting.pop(), ())} - seen
                seen |= following
                waiting += [one for one in following if not self._touching[one]]
            if successors := seen & added:
                reworded[key] = min(successors)
        return reworded

    @cached_property
    def _edits_in_pushes(self) -> dict[Key, list[Block]]:
        """By key, what an entry was reworded from or to in one of the commits of a push."""
        linked: dict[Key, list[Block]] = {}
        read = self._drive.objects.read
        for revision in self._drive.history_index.pushed:
            tree, parents = commits.tree_and_parents(read(bytes.fromhex(revision)))
            for parent in parents[:1]:
                before = commits.tree_and_parents(read(bytes.fromhex(parent)))[0]
                for old, new in _edits_in(self._compare(before, tree, KnownEdits())):
                    linked.setdefault(old.key, []).append(new)
                    linked.setdefault(new.key, []).append(old)
        return linked

    def _only_in_pushes(self, keys: set[Key]) -> list[Wording]:
        """Return the wordings that the entry had only between the commits of a push."""
        linked = self._edits_in_pushes
        found: dict[Key, Wording] = {}
        waiting = [block for key in keys for block in linked.get(key, ())]
        while waiting:
            if (block := waiting.pop()).key not in found and block.key not in keys and not self._touching[block.key]:
                found[block.key] = Wording(block.key, block.text)
                waiting += linked[block.key]
        return list(found.values())

    def _lineage(self, erased: ErasedEntry, live: Collection[Key]) -> Lineage:
        wordings = {wording.key: wording.text for wording in erased.wordings}
        teachers: dict[str, list[str]] = {}
        for wording in erased.wordings:
            for teacher in sorted(wording.teachers):
                teachers.setdefault(teacher, []).append(wording.text)
        terms = content(" ".join(wordings.values()))
        others = {twin.text: len(terms) + 1 for twin in erased.twins if twin.key in live}
        files = self._drive.repository.files
        for path in files if wordings else ():
            note = note_at(files, path)
            for other in (block for section in (note.sections if note else ()) for block in section.body):
                if other.kind is Kind.ENTRY and other.key not in wordings and (shared := terms & content(other.text)):
                    others[other.text] = len(shared)
        return Lineage(
            keys=list(wordings),
            wordings=list(wordings.values()),
            teachers=teachers,
            twins=sorted({entry for twin in erased.twins for entry in twin.ids}),
            others=sorted(others, key=others.__getitem__, reverse=True)[:_MAX_OTHERS],
        )

    def _diff(self, commit: Commit) -> Diff:
        trailer = commit.trailer
        return self._compare(self._history[max(trailer.serial - 1, 0)].tree, commit.tree, trailer.known_edits)

    def _compare(self, before: bytes, after: bytes, edits: KnownEdits) -> Diff:
        """Compare the notes that differ between two trees."""
        repository = self._drive.repository
        changes = repository.changes(before, after)
        changes = {path: pair for path, pair in changes.items() if is_markdown(path) or edits.moves}
        new = {path: repository.file(path, oid) for path, (_, oid) in changes.items() if oid}
        old = {path: repository.file(path, oid) for path, (oid, _) in changes.items() if oid}
        edits.moves = {was: now for was, now in edits.moves.items() if was in old and now in new}
        return compare(old, new, edits, changes.keys())


def _keys_in(diff: Diff) -> set[Key]:
    spots = [*diff.added, *(one.spot for outcome in diff.outcomes.values() for one in outcome.successors)]
    return {block_at(diff.old, spot).key for spot in diff.outcomes} | {block_at(diff.new, spot).key for spot in spots}


def _edits_in(diff: Diff) -> Iterator[tuple[Block, Block]]:
    """Yield each entry that was surely reworded, before and after."""
    for spot, outcome in diff.outcomes.items():
        for successor in outcome.successors:
            old, new = block_at(diff.old, spot), block_at(diff.new, successor.spot)
            if successor.sure and old.kind is Kind.ENTRY and old.key != new.key:
                yield old, new
