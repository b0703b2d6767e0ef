"""Finds an entry's lineage in a drive's history. Only the commits that touch one of its wordings are compared."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator
from functools import cache, cached_property

from memrepo_contracts.erasure import Lineage
from memrepo_drive.git import Changes, Commit, commits
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import Diff, KnownEdits, SaveRecord, compare
from memrepo_notes.erasure import EntryChanges, EntryTracker, ErasedEntry, Wording
from memrepo_notes.files import block_at, is_markdown, key_in, note_at
from memrepo_notes.markdown import Block, Kind, metadata
from memrepo_notes.text import content, likeness

# How many words an entry shares with the one that a dream put in its place, where that was not recorded.
_REPLACED_LIKENESS = 0.3
_MAX_OTHERS, _MAX_ALSO_TAUGHT = 5_000, 50
# A commit whose notes have more lines is looked at note by note, and only in the notes that have a wording.
_MANY_LINES = 20_000

Key = str


class EntryTracer:
    def __init__(self, drive: OpenDrive) -> None:
        self._drive = drive
        self._revisions = drive.repository.mainline()
        self._moving: set[int] = set()
        # What large commits touch and link is held as text, which takes a twentieth of the memory.
        self._large: dict[int, dict[str, str]] = {}  # by serial and path, the keys of the entries that changed
        self._large_links: list[str] = []  # two keys on each line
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
        serials = {serial for key in keys for serial in self._commits_with(key)}
        tracker = EntryTracker(keys)
        for serial in sorted(serials | self._moving):
            trailer = (commit := self._commit(serial)).trailer
            if serial in serials or (trailer.moves and any(place.path in trailer.moves for place in tracker.places)):
                sessions = [trailer.session, *trailer.ancestors] if trailer.session and not trailer.undoes else []
                diff, records = self._diff(commit, keys), self._records[serial]
                saved_at = dict.fromkeys(sessions, trailer.at)
                tracker.follow(
                    EntryChanges(serial, diff, records, self._replaced(serial), saved_at, bool(trailer.undoes))
                )
        tracker.finish(self._drive.repository.files)
        erased = tracker.erased(entry)
        if erased.wordings:
            erased.wordings += self._only_in_pushes({wording.key for wording in erased.wordings})
        return erased, self._lineage(erased, {place.key for place in tracker.places} if erased.wordings else set())

    def _index(self) -> None:
        """Record which commits touch each key, and which keys a commit or its save record links."""
        for serial in range(1, len(self._revisions)):
            trailer = (commit := self._commit(serial)).trailer
            self._moving |= {serial} if trailer.moves else set()
            for key in trailer.keys if trailer.keys is not None else self._keys_of(commit):
                self._touching[key].add(serial)
            links = [(entry, successor) for entry, successors in trailer.revised.items() for successor in successors]
            for record in self._records.get(serial, ()):
                links += [*record.absorbed.items(), *record.replaced.items()]
                links += [(one.entry, successor) for one in record.tombstones if one.late for successor in one.heirs]
            if serial in self._large:
                self._large_links.append("".join(f"{key_in(one)} {key_in(other)}\n" for one, other in links))
                continue
            for one, other in links:
                self._link(key_in(one), key_in(other))

    def _keys_of(self, commit: Commit) -> Iterable[Key]:
        """Return the keys that a commit touches. Those of a large commit go into `_large` instead."""
        changes, file = self._changes(commit), self._drive.repository.file
        if sum(file(path, oid).lines for path, oids in changes.items() for oid in oids if oid) <= _MANY_LINES:
            return _keys_in(self._diff(commit))
        self._large[commit.trailer.serial] = {
            path: " ".join(_keys_in(self._compare({path: oids}, KnownEdits(complete=True))))
            for path, oids in changes.items()
            if is_markdown(path)
        }
        return ()

    def _commits_with(self, key: Key) -> set[int]:
        """Return the serials of the commits that touch a key."""
        large = (serial for serial, notes in self._large.items() if any(key in keys for keys in notes.values()))
        return {*self._touching.get(key, ()), *large}

    def _linked_by_large(self, key: Key) -> Iterator[Key]:
        for links in self._large_links:
            at = -1
            while (at := links.find(key, at + 1)) >= 0:
                yield from links[links.rfind("\n", 0, at) + 1 : links.index("\n", at)].split()

    def _link(self, one: Key, other: Key) -> None:
        self._linked[one].add(other)
        self._linked[other].add(one)

    def _related(self, key: Key) -> set[Key]:
        """Return every key that may be of the same entry as this one."""
        found, waiting = set[Key](), [key]
        while waiting:
            if (key := waiting.pop()) not in found:
                found.add(key)
                for serial in self._commits_with(key):
                    for entry, successor in self._replaced(serial).items():
                        self._link(key_in(entry), successor)
                waiting += [*self._linked[key], *self._linked_by_large(key)]
        return found

    def _replaced_by(self, serial: int) -> dict[str, Key]:
        """Return the entries that a commit removed in favour of others, each with the key of that other.

        The first release did not record this, nor does an import, so for a dream it is otherwise judged by the words.
        """
        commit = self._commit(serial)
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
        diff = self._diff(commit, linked)
        added = {block_at(diff.new, spot).key for spot in diff.added}
        removed = (block_at(diff.old, spot).key for spot, outcome in diff.outcomes.items() if not outcome.successors)
        reworded = {}
        for key in removed:
            seen, waiting = {key}, [key]
            while waiting:
                following = {block.key for block in linked.get(waiting.pop(), ())} - seen
                seen |= following
                waiting += [one for one in following if not self._commits_with(one)]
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
                changes = self._drive.repository.changes(before, tree)
                # A commit that only adds files has reworded nothing.
                for old, new in (
                    _edits_in(self._compare(changes, KnownEdits())) if any(was for was, _ in changes.values()) else ()
                ):
                    linked.setdefault(old.key, []).append(new)
                    linked.setdefault(new.key, []).append(old)
        return linked

    def _only_in_pushes(self, keys: set[Key]) -> list[Wording]:
        """Return the wordings that the entry had only between the commits of a push."""
        linked = self._edits_in_pushes
        found: dict[Key, Wording] = {}
        waiting = [block for key in keys for block in linked.get(key, ())]
        while waiting:
            if (
                (block := waiting.pop()).key not in found
                and block.key not in keys
                and not self._commits_with(block.key)
            ):
                found[block.key] = Wording(block.key, block.text)
                waiting += linked[block.key]
        return list(found.values())

    def _lineage(self, erased: ErasedEntry, live: Collection[Key]) -> Lineage:
        wordings = {wording.key: wording.text for wording in erased.wordings}
        teachers: dict[str, list[str]] = {}
        saved_at: dict[str, dict[str, float]] = {}
        also_taught: dict[str, list[str]] = {}
        for wording in erased.wordings:
            for session, at in wording.saved_at.items():
                saved_at.setdefault(session, {}).setdefault(wording.text, at)
            for teacher in sorted(wording.teachers):
                teachers.setdefault(teacher, []).append(wording.text)
        terms = content(" ".join(wordings.values()))
        others = {twin.text: len(terms) + 1 for twin in erased.twins if twin.key in live}
        files = self._drive.repository.files
        for path in files if wordings else ():
            note = note_at(files, path)
            for other in (block for section in (note.sections if note else ()) for block in section.body):
                if other.kind is not Kind.ENTRY or other.key in wordings:
                    continue
                if shared := terms & content(other.text):
                    others[other.text] = len(shared)
                for source in teachers.keys() & metadata.sources(other.pairs):
                    also_taught.setdefault(source, []).append(other.text)
        return Lineage(
            keys=list(wordings),
            wordings=list(wordings.values()),
            paths=sorted(erased.paths),
            teachers=teachers,
            saved_at=saved_at,
            also_taught={source: texts[:_MAX_ALSO_TAUGHT] for source, texts in also_taught.items()},
            twins=sorted({entry for twin in erased.twins for entry in twin.ids}),
            others=sorted(others, key=others.__getitem__, reverse=True)[:_MAX_OTHERS],
        )

    def _commit(self, serial: int) -> Commit:
        return self._drive.repository.commit_at(self._revisions[serial])

    def _changes(self, commit: Commit) -> Changes:
        before = commits.tree_and_parents(self._drive.objects.read(bytes.fromhex(commit.parent or commit.id)))[0]
        return self._drive.repository.changes(before, commit.tree)

    def _diff(self, commit: Commit, keys: Container[Key] | None = None) -> Diff:
        """Compare a commit with its parent: a large one only in the notes that changed or moved one of the `keys`."""
        trailer, changes = commit.trailer, self._changes(commit)
        if keys is not None and (notes := self._large.get(trailer.serial)):
            wanted = {path for path, changed in notes.items() if any(key in keys for key in changed.split())}
            wanted |= {path for move in trailer.moves.items() if not wanted.isdisjoint(move) for path in move}
            changes = {path: oids for path, oids in changes.items() if path in wanted}
            trailer = trailer.model_copy(
                update={"revised": {old: new for old, new in trailer.revised.items() if key_in(old) in keys}}
            )
        return self._compare(changes, trailer.known_edits)

    def _compare(self, changes: Changes, edits: KnownEdits) -> Diff:
        """Compare the versions of the notes among these files."""
        repository = self._drive.repository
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
