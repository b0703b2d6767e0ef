"""Rewrites a drive's history without what is erased.

Every commit keeps its place, its serial and its time. If any commit held erased content, a new epoch starts and all
commits get new ids, so that no earlier revision names anything. Only objects that the new tip reaches are kept.
Files and commits go into a pack on disk as they are rewritten, and only the trees stay in memory, as deltas.
"""

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import islice
from typing import IO, NamedTuple

from memrepo_contracts.erasure import Found, Target
from memrepo_contracts.problems import Problem
from memrepo_drive.erasure.erased_lines import ErasedLines
from memrepo_drive.erasure.redact import Redactor
from memrepo_drive.erasure.trace_entry import EntryTracer
from memrepo_drive.git import Commit, CommitTrailer, Delta, Objects, PackWriter, commits, delta_of, object_id, trees
from memrepo_drive.history import CommitPosition, FileRenames
from memrepo_drive.log import Ledger, Receipt
from memrepo_drive.open_drive import OpenDrive
from memrepo_notes.diff import ConflictRecord, Pushed, SaveRecord
from memrepo_notes.erasure import ErasedEntry, Place
from memrepo_notes.files import MEMORY, NEW_MEMORY, key_in, paths
from memrepo_notes.limits import Limits
from memrepo_notes.projects import Projects
from memrepo_notes.remarks import Remark
from memrepo_notes.text import encoding, normalised

_IDENTITY = re.compile(rb"^(author|committer) (.*) (\d+ [-+]\d+)$", re.MULTILINE)
_ENTRY_KEY = re.compile(r"\b[0-9a-f]{16}")
_SHORT_REVISION = re.compile(r"\b[0-9a-f]{12}\b")
_NO_MESSAGE = "Erased"
# Every so many versions, a tree is kept whole. Reading one applies every delta since then.
_MAX_DELTAS = 50

Changes = dict[str, trees.Item | None]


class RewrittenHistory(NamedTuple):
    tip: str
    ledger: Ledger
    size: int  # as `stored_bytes` counts it


class Rewriter:
    """Rewrites one drive for one erasure. Call either `find` or `rewrite`, once. The drive is not changed."""

    def __init__(
        self, drive: OpenDrive, target: Target, limits: Limits, lines: IO[bytes], pack: PackWriter | None = None
    ) -> None:
        """`lines` is an empty file for the lines that go. Only `rewrite` needs a `pack`."""
        if target.path is not None:
            target = target.model_copy(update={"path": paths.clean(target.path.removesuffix("/"), limits)})
        if target.path == MEMORY:
            raise Problem("invalid", f"{MEMORY} cannot be erased as a whole. Erase its entries, or erase 'all'.")
        self._drive = drive
        self._path, self._is_all = target.path, target.all
        self._read = drive.objects.read
        self._epoch = drive.repository.tip.trailer.epoch
        self._serials = {revision: serial for serial, revision in enumerate(drive.repository.mainline())}
        renames = FileRenames(drive, target.path) if target.path else None
        entry = ErasedEntry()
        if target.entry:
            # Traced again for the rewriting, since the entry may have been revised after it was found.
            entry, lineage = EntryTracer(drive).trace(target.entry)
            lineage.details = target.lineage.details if target.lineage else []
            target = target.model_copy(update={"lineage": lineage})
        self._lineage = target.lineage
        self._lines = ErasedLines(lines)
        files, tip = drive.repository.files, _at(len(self._serials) - 1)
        emptied = Projects(files).notes_left(partial(renames.has, when=tip)) if renames else {}
        self._redactor = Redactor(target, renames, emptied, entry, self._epoch + 1, files, self._lines)
        self._pack = pack
        self._sizes: dict[bytes, int] = {}  # of the new blobs
        self._objects = Objects()
        self._latest: dict[str, tuple[bytes, bytes]] = {}  # the id and content of the tree last written at a path
        self._latest_blobs: dict[str, tuple[bytes, Callable[[], bytes]]] = {}  # and of the blob, to be read again
        redactor, read = self._redactor, self._read
        self._content = lru_cache(4)(lambda path, oid, when: redactor.content(path, oid, read(oid), when))
        self._versions = Counter[str]()
        self._blobs: dict[tuple[str, bytes, frozenset[Place]], bytes] = {}
        self._trees: dict[str, bytes] = {}  # the new tree of each commit
        self._ids: dict[str, str] = {}
        self._held: set[str] = set()  # the commits that held erased content
        self._changed_entry: set[str] = set()  # the commits that added, changed, moved or removed an erased entry
        # Entry keys must go too, because a hash of a short text can be guessed.
        self._keys: Container[str | None] = ()

    def find(self, *, lines_after: int | None = None) -> Found:
        """Report what the erasure would remove. For `all`, lines are collected only after a given serial."""
        if self._is_all:
            for revision in () if lines_after is None else self._in_order(lines_after + 1):
                self._redact(revision)
            self._lines.flush()
            files = self._drive.repository.files
            names = sorted(path for path in files if path != MEMORY or files[path].data != NEW_MEMORY)
            return Found(commits=len(self._serials) - 1, files=len(names), paths=names)
        redactor, note, lineage = self._redactor, f"{self._path}.md", self._lineage
        if lineage and not lineage.keys:
            raise Problem(
                "not_found",
                "The drive has never had an entry with this id, or it has been erased. Read the note for its id.",
            )
        for revision in self._in_order():
            self._redact(revision)
        self._hold_quoting()
        self._lines.flush()
        if lineage:
            wordings = set(lineage.wordings)
            lineage.details = [text for lines in self._lines.parts() for text in lines if text not in wordings]
        # Unlike a save, this does not add ".md": a folder's erasure, sent twice, would then erase the note too.
        if self._path and not redactor.names and note in self._drive.repository.files:
            raise Problem("not_found", f"There is no file or folder '{self._path}'. To erase the note, name '{note}'.")
        return Found(
            commits=len(self._changed_entry or self._held),
            files=len(redactor.paths),
            paths=sorted(redactor.names | redactor.names_with_text),
            blobs=list(redactor.blobs),
            keys=sorted(redactor.entry_keys),
            quoted=redactor.learn_quotes(self._texts_beside_files) if self._path else [],
            copied_in=sorted(redactor.copied_in),
            lineage=lineage,
        )

    def rewrite(self) -> RewrittenHistory:
        """Write the new history into the pack, and return its tip, its receipts and its save records."""
        pack = self._pack
        assert pack is not None
        for revision in self._in_order():
            parent, changes = self._redact(revision)
            self._trees[revision] = self._tree("", self._trees.get(parent), changes) or self._add_tree(b"", "")
        pack.add_recent(self._objects)
        self._keys = self._redactor.entry_keys if self._lineage else self._lines.keys
        if self._path:
            self._redactor.learn_quotes(self._texts_beside_files)
        self._hold_quoting()
        self._epoch += bool(self._held)
        for revision in self._trees:
            data = self._commit(revision) if self._held else self._read(bytes.fromhex(revision))
            pack.add(oid := object_id("commit", data), Delta("commit", data), partial(bytes, data))
            self._ids[revision] = oid.hex()
        ledger = Ledger(
            format=1,
            receipts=[self._receipt(receipt) for receipt in self._drive.receipts.values()],
            save_records=[
                self._save_record(save_record) for ledger in self._drive.ledgers for save_record in ledger.save_records
            ],
        )
        tip = self._drive.repository.tip
        files = trees.differences(self._objects.read, None, self._trees[tip.id]).values() if tip.parent else ()
        return RewrittenHistory(self._ids[tip.id], ledger, sum(self._sizes[item[1]] for _, item in files if item))

    def _in_order(self, first: int = 0) -> Iterator[str]:
        """Yield every commit from the serial `first`, pushed ones included, each after its parents."""
        pushed: dict[int, list[str]] = {}
        for commit in self._drive.history_index.pushed.values():
            pushed.setdefault(commit.merged, []).append(commit.revision)
        for revision, serial in islice(self._serials.items(), first, None):
            yield from pushed.get(serial, ())
            yield revision

    def _own(self, revision: str, data: bytes) -> Commit | None:
        """Parse a commit if it is one of the service's own."""
        return commits.decode(revision, data) if revision in self._serials else None

    def _redact(self, revision: str) -> tuple[str, Changes]:
        """Return a commit's first parent, if any, and its changes since then without what is erased."""
        data = self._read(bytes.fromhex(revision))
        tree, parents = commits.tree_and_parents(data)
        own_commit, redactor = self._own(revision, data), self._redactor
        pushed = self._drive.history_index.pushed
        when = (
            _at(own_commit.trailer.serial)
            if own_commit
            else CommitPosition(pushed[revision].serial, pushed[revision].merged)
        )
        before = commits.tree_and_parents(self._read(bytes.fromhex(parents[0])))[0] if parents else None
        changes: Changes = {}
        for path, (old, item) in trees.differences(self._read, before, tree).items():
            # A file that is removed had its name in the commit before.
            name = redactor.path(path, when) if item else redactor.path(path, when._replace(base=when.base - 1))
            oid = self._blob(path, name, item[1], when) if item else None
            changes[name or path] = (item[0], oid) if item and oid else None
            if item and (name != path or oid != item[1]):
                redactor.paths.add(normalised("NFC", path))
                self._held.add(revision)
            if redactor.changes_entry(old and old[1], item and item[1]):
                self._changed_entry.add(revision)
        return next(iter(parents), ""), changes

    def _hold_quoting(self) -> None:
        found_in = self._redactor.erased_text.found_in
        self._held |= {one for one in self._in_order() if one not in self._held and found_in(self._text_of(one))}

    def _text_of(self, revision: str) -> str:
        """Return all of a commit that may quote what is erased."""
        data = self._read(bytes.fromhex(revision))
        if not (own_commit := self._own(revision, data)):
            return _free_text(data)
        trailer = own_commit.trailer
        return "\n".join([own_commit.message, *(trailer.paths or ()), *map(_remark_text, trailer.remarks)])

    def _texts_beside_files(self) -> Iterator[str]:
        yield from map(self._text_of, self._in_order())
        yield from (_remark_text(remark) for receipt in self._drive.receipts.values() for remark in receipt.remarks)
        yield from {record.source or "" for ledger in self._drive.ledgers for record in ledger.save_records}

    def _blob(self, path: str, name: str | None, oid: bytes, when: CommitPosition) -> bytes | None:
        if name is None:
            self._redactor.drop(oid, self._read(oid))
            return None
        version = path, oid, self._redactor.spared(when)
        if version not in self._blobs:
            data = (content := partial(self._content, path, oid, when))()
            new = self._blobs[version] = object_id("blob", data)
            if self._pack:
                latest, self._sizes[new] = self._latest_blobs.get(name), len(data)
                self._pack.add(new, delta_of("blob", data, latest and (latest[0], latest[1]())), content)
                self._latest_blobs[name] = new, partial(self._read, oid) if new == oid else content
        return self._blobs[version]

    def _tree(self, prefix: str, old: bytes | None, changes: Changes) -> bytes | None:
        """Apply changes to a tree, and return the new tree's id, or None if it is empty."""
        if not changes:
            return old
        latest = self._latest.get(prefix)
        data = latest[1] if latest and latest[0] == old else self._objects.read(old) if old else b""
        item_named = cache(partial(trees.item_named, data))
        below: dict[bytes, Changes] = {}
        own: dict[bytes, trees.Item | None] = {}
        for path, item in changes.items():
            name, slash, rest = path.partition("/")
            if slash:
                below.setdefault(name.encode(), {})[rest] = item
            elif item or (item_named(name.encode()) or (b"", b""))[0] != trees.FOLDER:
                own[name.encode()] = item
        for folder, inner in below.items():
            mode, was = item_named(folder) or (None, None)
            if oid := self._tree(f"{prefix}{folder.decode()}/", was if mode == trees.FOLDER else None, inner):
                own[folder] = trees.FOLDER, oid
            elif mode == trees.FOLDER:
                own.setdefault(folder, None)
        data = trees.with_items(
            data, {name: ((item_named(name) or (None, None))[1], item) for name, item in own.items()}
        )
        return self._add_tree(data, prefix) if data else None

    def _add_tree(self, data: bytes, path: str) -> bytes:
        oid = object_id("tree", data)
        self._versions[path] += 1
        self._objects.add(oid, "tree", data, self._latest.get(path) if self._versions[path] % _MAX_DELTAS else None)
        self._latest[path] = oid, data
        return oid

    def _commit(self, revision: str) -> bytes:
        """Return a raw commit with its new tree and parents, and with its message redacted."""
        data, erased_text = self._read(bytes.fromhex(revision)), self._redactor.erased_text
        parents = [self._ids[parent] for parent in commits.tree_and_parents(data)[1]]
        is_about_it = revision in self._changed_entry
        if own_commit := self._own(revision, data):
            message = self._redactor.message(own_commit.message, is_about_it=is_about_it).strip() or _NO_MESSAGE
            if undone := self._ids.get(own_commit.trailer.undoes or ""):
                # The old id is a hash of what was erased, and names no commit any more.
                message = _SHORT_REVISION.sub(undone[:12], message)
            return commits.encode(self._trees[revision], parents, message, self._trailer(own_commit.trailer))
        # A signature would no longer hold, and the trailer of an imported commit has hashes of entries.
        head, _, body = commits.without_trailer(data).partition(b"\n\n")
        lines = [b"tree " + self._trees[revision].hex().encode(), *(b"parent " + parent.encode() for parent in parents)]
        for role, who, when in _IDENTITY.findall(head)[:2]:
            lines.append(
                b" ".join((role, b"erased <>" if not self._lineage and erased_text.split_file(who)[1] else who, when))
            )
        if self._lineage:
            text = body.decode(errors="surrogateescape")
            body = self._redactor.message(text, is_about_it=is_about_it).encode(errors="surrogateescape")
        else:
            body = erased_text.split_file(body)[0]
        return b"\n".join([*lines, b"", body or f"{_NO_MESSAGE}\n".encode()])

    def _trailer(self, trailer: CommitTrailer) -> CommitTrailer:
        serial = trailer.serial
        revised = {
            entry: self._kept(successors) for entry, successors in trailer.revised.items() if self._kept([entry])
        }
        names = filter(
            None, (self._redactor.path(path, CommitPosition(serial - 1, serial)) for path in trailer.paths or ())
        )
        return trailer.model_copy(
            update={
                "epoch": self._epoch,
                "undoes": self._ids.get(trailer.undoes or ""),
                "revised": {entry: successors for entry, successors in revised.items() if successors},
                "moves": self._moves(trailer.moves, serial),
                "learned": {key: trailer.learned[key] for key in self._kept(trailer.learned)},
                "remarks": self._remarks(trailer.remarks),
                "paths": sorted(names) or None,
                "keys": trailer.keys and self._kept(trailer.keys),
            }
        )

    def _receipt(self, receipt: Receipt) -> Receipt:
        """Return a receipt for the new history. Without it, a retry would bring the erased text back.

        Its fingerprint is a hash of what was saved, so that is cleared unless the commit held nothing erased.
        """
        is_clean = receipt.unchanged_at is None and receipt.revision not in self._held
        return receipt._replace(
            fingerprint=receipt.fingerprint if is_clean else "",
            revision=self._ids[receipt.revision],
            remarks=tuple(self._remarks(receipt.remarks)),
        )

    def _save_record(self, save_record: SaveRecord) -> SaveRecord:
        ids = self._ids
        return replace(
            save_record,
            parent=ids[save_record.parent],
            tombstones=tuple(
                replace(
                    tombstone,
                    heirs={successor: tombstone.heirs[successor] for successor in self._kept(tombstone.heirs)},
                )
                for tombstone in save_record.tombstones
                if self._kept([tombstone.entry])
            ),
            moves=self._moves(save_record.moves, save_record.serial),
            source=None
            if not self._lineage and self._redactor.erased_text.found_in(save_record.source or "")
            else save_record.source,
            taught=tuple(self._kept(save_record.taught)),
            seconded=tuple(self._kept(save_record.seconded)),
            repeated=tuple(self._kept(save_record.repeated)),
            absorbed={
                entry: successor
                for entry, successor in save_record.absorbed.items()
                if len(self._kept([entry, successor])) == 2
            },
            replaced={entry: key for entry, key in save_record.replaced.items() if len(self._kept([entry, key])) == 2},
            conflicts=tuple(self._conflicts(save_record.conflicts)),
            pushed=tuple(
                Pushed(ids[one.revision], one.merged, one.base and ids[one.base], one.serial)
                for one in save_record.pushed
            ),
        )

    def _conflicts(self, conflicts: Iterable[ConflictRecord]) -> Iterator[ConflictRecord]:
        """Yield the conflicts without their erased entries. An id that stayed could lead to an erased entry's twin."""
        keys, twins = (self._lineage.keys, self._lineage.twins) if self._lineage else ([], [])
        for conflict in conflicts:
            entries = [entry for entry in self._kept(conflict.entries) if key_in(entry) not in keys or entry in twins]
            if len(entries) > 1:
                yield ConflictRecord(conflict.kind, tuple(entries))

    def _kept(self, entries: Iterable[str]) -> list[str]:
        """Return the entry ids that are not erased."""
        return [entry for entry in entries if key_in(entry) not in self._keys]

    def _moves(self, moves: dict[str, str], serial: int) -> dict[str, str]:
        pairs = (
            (self._redactor.path(old, _at(serial - 1)), self._redactor.path(new, _at(serial)))
            for old, new in moves.items()
        )
        return {old: new for old, new in pairs if old and new}

    def _remarks(self, remarks: Iterable[Remark]) -> list[Remark]:
        return [
            remark
            for remark in remarks
            if remark.entry not in self._keys
            # A warning may name another entry by its id, which begins with its key.
            and not any(key in self._keys for key in _ENTRY_KEY.findall(remark.detail))
            and (self._lineage or not self._redactor.erased_text.found_in(_remark_text(remark)))
        ]


def _at(serial: int) -> CommitPosition:
    return CommitPosition(serial, serial)


def _remark_text(remark: Remark) -> str:
    return f"{remark.path}\n{remark.detail}"


def _free_text(commit: bytes) -> str:
    """Return all the text of a pushed commit except its tree and parent ids."""
    head, _, body = commit.partition(b"\n\n")
    # The message and each name may be in an encoding of its own.
    own = filter(None, map(encoding.decode, (body, *(who for _, who, _ in _IDENTITY.findall(head)))))
    text = "\n".join([commit.decode(errors="replace"), commit.decode("latin-1"), *(text for text, _ in own)])
    return re.sub(r"(?m)^(?:tree|parent) [0-9a-f]{40}$", "", text)
