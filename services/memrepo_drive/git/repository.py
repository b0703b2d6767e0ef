"""Presents a drive as a git repository, with the tip's files in memory and any other revision on request."""

import re
from collections import OrderedDict
from collections.abc import Collection, Container, Iterator

from memrepo_drive.git import commits, trees
from memrepo_drive.git.commits import Commit, CommitTrailer
from memrepo_drive.git.objects import Delta, Kind, Objects, WholeObjects, object_id
from memrepo_drive.room import MEDIUM, UNLIMITED, memory_to_compare
from memrepo_notes.files import File, Files

_REVISION = re.compile(r"[0-9a-f]{40}")
# Versions that have just left the tip are the likeliest bases of the next saves, so they keep their parse.
_FORMER_FILES = 64
_FORMER_BYTES = 1 << 20

Changes = dict[str, tuple[bytes | None, bytes | None]]  # the blob before and after, by path


class Repository:
    tip: Commit

    def __init__(self, objects: Objects, tip: str | None, pushed: Container[str] = (), only: str | None = None) -> None:
        """Check out `tip`. `pushed` holds the ids of commits that came from a push or an import.

        With `only`, just that top-level file is checked out, and the repository must be used for nothing else.
        """
        self.pushed = pushed
        self.objects = objects
        self.files: Files = {}
        self.executables: frozenset[str] = frozenset()
        self.offered: dict[str, None] = {}  # the latest tips that were shown to a fetch
        self.size = 0
        self.room = UNLIMITED  # that of the request which is being served
        self.unlogged: dict[bytes, Delta] = {}
        self._folders: dict[str, tuple[bytes, bytes]] = {}  # the id and content of the tip's trees
        self._mainline: list[str] = []
        self._former: OrderedDict[bytes, File] = OrderedDict()
        self.former_bytes = 0
        if tip:
            self.tip = self.commit_at(tip)
            found = list(self._check_out("", self.tip.tree, only))
            self.files = {path: file for path, _, file in found}
            self.executables = frozenset(path for path, mode, _ in found if mode == trees.EXECUTABLE)
            self.size = sum(len(file.data) for file in self.files.values())

    def frozen(self, objects: Objects, pushed: Container[str]) -> "Repository":
        """Return a copy that another thread can read. It shares the files, which never change."""
        other = Repository(objects, None, pushed)
        other.tip, other.files, other.size, other._mainline = self.tip, self.files, self.size, list(self._mainline)
        return other

    def commit_at(self, revision: str) -> Commit:
        return commits.decode(revision, self.objects.read(bytes.fromhex(revision)))

    def find(self, revision: str) -> Commit | None:
        """Return the commit that a caller names, or None unless it is one of the service's own."""
        if revision == self.tip.id:
            return self.tip
        if (
            revision not in self.pushed
            and _REVISION.fullmatch(revision)
            and self.objects.kind_of(bytes.fromhex(revision)) == "commit"
        ):
            return self.commit_at(revision)
        return None

    def back_from(self, commit: Commit) -> Iterator[Commit]:
        """Yield a commit and its first-parent ancestors, except the initial commit, which is no save."""
        while commit.parent:
            yield commit
            commit = self.commit_at(commit.parent)

    def revision_before(self, commit: Commit) -> str:
        """Return the revision that reverting a commit goes back to.

        That is its parent, unless it ends an import that replayed a history: then all those commits are reverted.
        """
        return self.mainline()[0] if commit.trailer.replayed else commit.parent or commit.id

    def files_at(self, commit: Commit) -> Files:
        if commit.tree == self.tip.tree:
            return self.files
        files, changes = dict(self.files), self.changes(self.tip.tree, commit.tree)
        self.require_room_for(changes)
        for path, (_, oid) in changes.items():
            if oid:
                files[path] = self.file(path, oid)
            else:
                del files[path]
        return files

    def file_at(self, commit: Commit, path: str) -> File | None:
        if commit.tree == self.tip.tree:
            return self.files.get(path)
        item: trees.Item | None = (trees.FOLDER, commit.tree)
        for name in path.encode().split(b"/"):
            item = trees.items_of(self.objects.read(item[1])).get(name) if item and item[0] == trees.FOLDER else None
        return self.file(path, item[1]) if item and item[0] != trees.FOLDER else None

    def file(self, path: str, oid: bytes, like: File | None = None) -> File:
        """Return the file with this blob id, reusing its parse if possible. `like` is a similar version."""
        newest = self.files.get(path)
        if newest and newest.id == oid:
            return newest
        file = self._former.get(oid) or File(self.objects.read(oid), like=like or newest)
        self._remember(oid, file)
        return file

    def changes(self, old: bytes, new: bytes) -> Changes:
        """Return the files whose content differs between two trees."""
        found = trees.differences(self.objects.read, old, new).items()
        blobs = {path: (was and was[1], now and now[1]) for path, (was, now) in found}
        return {path: (was, now) for path, (was, now) in blobs.items() if was != now}

    def require_room_for(self, changes: Changes) -> None:
        """Raise `NeedsRoom` if the request has too little room to compare these versions."""
        needed = 0
        for path, oids in changes.items() if self.room is not UNLIMITED else ():
            old, new = (self.file(path, oid) if oid else None for oid in oids)
            if (needed := needed + memory_to_compare(path, old, new)) > MEDIUM.size:
                break
        self.room.require(needed)

    def tip_objects(self, only: str | None = None) -> WholeObjects:
        """Return the tip's commit, trees and blobs; with `only`, just those needed to read that file."""
        commit = bytes.fromhex(self.tip.id)
        found: WholeObjects = {commit: ("commit", self.objects.read(commit))}
        found |= {oid: ("tree", tree) for folder, (oid, tree) in self._folders.items() if not (only and folder)}
        return found | {file.id: ("blob", file.data) for path, file in self.files.items() if only in (None, path)}

    def mainline(self) -> list[str]:
        """Return the ids of the service's own commits, indexed by serial."""
        newer, commit = [], self.tip
        while commit.trailer.serial >= len(self._mainline):
            newer.append(commit.id)
            if commit.parent is None:
                break
            commit = self.commit_at(commit.parent)
        self._mainline += reversed(newer)
        return self._mainline

    def paths_of(self, commit: Commit) -> Collection[str]:
        """Return the paths that a commit changed."""
        return commit.trailer.paths or self.changes(self.commit_at(commit.parent or commit.id).tree, commit.tree)

    def commit(
        self,
        files: Files,
        paths: Collection[str],
        message: str,
        trailer: CommitTrailer,
        push: str | None = None,
        executables: frozenset[str] | None = None,
    ) -> Commit:
        """Commit `files`, of which `paths` differ from the tip, and return the new tip.

        `push` becomes the second parent. The new objects wait in `unlogged` until the writer appends them to the log.
        """
        if executables is None:
            executables = frozenset(to for path in self.executables if (to := trailer.moves.get(path, path)) in files)
        paths, self.executables = {*paths, *(executables ^ self.executables)}, executables
        by_folder: dict[str, dict[bytes, tuple[bytes | None, trees.Item | None]]] = {"": {}}
        for path in paths:
            old, new = self.files.get(path), files.get(path)
            self.size += (len(new.data) if new else 0) - (len(old.data) if old else 0)
            if old:
                self._remember(old.id, old)
            if new:
                self.add(new.id, "blob", new.data, (old.id, old.data) if old else None)
            folder, _, name = path.rpartition("/")
            by_folder.setdefault(folder, {})[name.encode()] = (
                old.id if old else None,
                (trees.EXECUTABLE if path in executables else trees.FILE, new.id) if new else None,
            )
            while folder := folder.rpartition("/")[0]:
                by_folder.setdefault(folder, {})
        # A folder's name is longer than its parent's, so this goes from the leaves to the root.
        for folder in sorted(by_folder, key=len, reverse=True):
            before = self._folders.pop(folder, None)
            tree = trees.with_items(before[1] if before else b"", by_folder[folder])
            oid = object_id("tree", tree)
            if tree:
                self._folders[folder] = oid, tree
                self.add(oid, "tree", tree, before)
            parent, _, name = folder.rpartition("/")
            # A file may have taken the name of a folder that is now empty.
            if folder and (tree or folder not in files):
                by_folder[parent][name.encode()] = (
                    before[0] if before else None,
                    (trees.FOLDER, oid) if tree else None,
                )
        root, parent_id = self._folders[""][0], self.tip.id if self.files else None
        data = commits.encode(root, [parent for parent in (parent_id, push) if parent], message, trailer)
        oid = object_id("commit", data)
        self.add(oid, "commit", data)
        self.tip, self.files = Commit(oid.hex(), root, parent_id, message, trailer), files
        return self.tip

    def add(self, oid: bytes, kind: Kind, data: bytes, like: tuple[bytes, bytes] | None = None) -> None:
        """Store an object, and queue it for the log if it is new."""
        if delta := self.objects.add(oid, kind, data, like):
            self.unlogged[oid] = delta

    def _check_out(self, folder: str, oid: bytes, only: str | None = None) -> Iterator[tuple[str, bytes, File]]:
        """Yield the path, mode and content of each file under a tree."""
        tree = self.objects.read(oid)
        self._folders[folder] = oid, tree
        for name, (mode, child) in trees.items_of(tree).items():
            path = f"{folder}/{name.decode()}" if folder else name.decode()
            if only not in (None, path):
                continue
            if mode == trees.FOLDER:
                yield from self._check_out(path, child)
            else:
                yield path, mode, File(self.objects.read(child))

    def _remember(self, oid: bytes, file: File) -> None:
        """Keep a former version of a file in the least-recently-used cache."""
        if self._former.pop(oid, None) is None:
            self.former_bytes += len(file.data)
        self._former[oid] = file
        while len(self._former) > _FORMER_FILES or (self.former_bytes > _FORMER_BYTES and len(self._former) > 2):
            self.former_bytes -= len(self._former.popitem(last=False)[1].data)
