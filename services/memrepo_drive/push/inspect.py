"""Checks every commit of a push or a bundle for credentials, bad paths and size.

The commits are stored as they came, so each must pass, and not only the newest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from memrepo_contracts.problems import Problem, erased_history
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import Kind, Objects, check_total, commits, trees
from memrepo_drive.push.incoming_objects import IncomingObjects
from memrepo_notes.errors import Refused
from memrepo_notes.files import paths
from memrepo_notes.limits import Limits
from memrepo_notes.text import common_ends

_MAX_COMMITS = 10_000
# A few trees that name each other many times make a checkout of any size.
_MAX_VISITS = 20_000_000
_PER_CHANGE = 100
# The bytes scanned around a change, for a credential that starts or ends outside it.
_AROUND = 4 << 10
_REWRITE = (
    "Every commit is kept, so a later one cannot put it right: run `git fetch`, then "
    "`git reset --soft $(git merge-base HEAD origin/main)`, mend it, commit, and push again."
)

Read = Callable[[bytes], tuple[Kind, bytes]]


@dataclass
class IncomingCommits:
    """The new commits of a push or a bundle, with their objects, once they have passed inspection."""

    head: str
    epoch: int  # the drive's epoch when the commits were checked
    parents: dict[str, list[str]] = field(default_factory=dict)  # of the new commits, each after its parents
    objects: IncomingObjects = field(default_factory=IncomingObjects)


@dataclass
class CommitInspector:
    known: Objects
    read: Read  # from the pack and the drive
    limits: Limits
    guard: CredentialGuard
    max_bytes: int
    remedy: str = _REWRITE
    max_commits: int = _MAX_COMMITS
    max_ratio: int = 1  # how many times `max_bytes` it may have with every version counted whole
    # An extra check of each file's path, blob id and changed part. A commit is passed with an empty path.
    screen: Callable[[str, bytes, bytes], None] = lambda path, oid, changed: None
    allows_any_name: bool = False  # a drive's own export may have names that are no longer accepted
    _visits: int = 0
    _size: int = 0

    def inspect(self, head: str, epoch: int) -> IncomingCommits:
        """Check each commit up to `head` that the drive lacks. Raise `Problem` at the first fault."""
        self._incoming = incoming = IncomingCommits(head, epoch)
        for revision in self._new_commits(head):
            data = self.read(bytes.fromhex(revision))[1]
            tree, parents = commits.tree_and_parents(data)
            try:
                self.guard.check_file(data, b"", "Its message")
                self.screen("", b"", data)
                self._folder(
                    "", tree, [commits.tree_and_parents(self.read(bytes.fromhex(one))[1])[0] for one in parents]
                )
            except (Refused, Problem) as refusal:
                if self._counted > self.max_bytes:
                    raise
                raise Problem(
                    refusal.code, f"Commit {revision[:12]}: {refusal.detail} {self.remedy}".strip()
                ) from refusal
            incoming.parents[revision] = parents
            incoming.objects.add(bytes.fromhex(revision), "commit", data, None)
        return incoming

    @property
    def _counted(self) -> int:
        return max(self._size // self.max_ratio, self._incoming.objects.size)

    def _new_commits(self, head: str) -> Iterator[str]:
        """Yield the commits that the drive lacks, each after its parents."""
        seen: set[str] = set()
        pending = [(head, False)]
        while pending:
            revision, is_ready = pending.pop()
            if is_ready:
                yield revision
            elif revision not in seen and self.known.kind_of(bytes.fromhex(revision)) != "commit":
                seen.add(revision)
                kind, data = self.read(bytes.fromhex(revision))
                if kind != "commit":
                    raise Problem("invalid", "What was pushed is not a commit. Run `git push origin HEAD:main`.")
                if len(seen) > self.max_commits:
                    raise Problem("too_large", f"The push has over {self.max_commits:,} commits. Push fewer at a time.")
                # After an erasure, a history with a start of its own can only be the old one, or a copy of its files.
                claimed = commits.claimed_trailer(data)
                if self._incoming.epoch and (
                    (claimed and claimed.epoch != self._incoming.epoch) or not commits.tree_and_parents(data)[1]
                ):
                    raise erased_history()
                pending += [(revision, True), *((parent, False) for parent in commits.tree_and_parents(data)[1])]

    def _folder(self, prefix: str, oid: bytes, olds: list[bytes]) -> None:
        """Check a tree, skipping what a parent commit has at the same path: that was checked with the parent."""
        if oid in olds:
            return
        items = trees.items_of(self._take(oid, olds))
        before = [trees.items_of(self.read(old)[1]) for old in olds]
        self._visits += len(items) + sum(map(len, before))
        if self._visits > _MAX_VISITS * min(self.max_ratio, 5):
            raise Refused("too_large", "The push changes too many files.")
        for name, (mode, child) in items.items():
            earlier = [old[name] for old in before if name in old]
            if (mode, child) in earlier:
                continue
            self._visits += _PER_CHANGE
            path = self._path(prefix, name)
            if not earlier and not self.allows_any_name:
                paths.check_new(path.rpartition("/")[2])
            if mode == trees.FOLDER:
                self._folder(f"{path}/", child, [old for kind, old in earlier if kind == mode])
            elif mode in trees.FILES:
                self._file(path, child, [old for kind, old in earlier if kind in trees.FILES])
            else:
                raise Refused("invalid", f"'{path}' is a symlink or a submodule, and a drive holds only files.")
        if not any(items.keys() <= old.keys() for old in before):
            names = [prefix + name.decode() for name in items]
            paths.check_room(names, ())

    def _path(self, prefix: str, name: bytes) -> str:
        try:
            path = prefix + name.decode()
        except UnicodeError as error:
            raise Refused("invalid", "A file's name is not UTF-8.") from error
        self.guard.check_text(path, "A file's name")
        return paths.clean(path, self.limits)

    def _file(self, path: str, oid: bytes, olds: list[bytes]) -> None:
        is_new = self._is_new(oid)
        data = self._take(oid, olds)
        old = self.read(olds[0])[1] if olds else b""
        if len(data) > max(self.limits.file_bytes, len(old)):
            raise Refused("too_large", f"'{path}' is over {self.limits.file_bytes:,} bytes.")
        self._visits += len(data) >> 8
        paths.check_content(path, data)
        # A note that grows line by line would otherwise take time with the square of its length.
        changed = _changed_part(old, data)
        self.screen(path, oid, changed)
        if is_new:
            try:
                self.guard.check_file(changed, b"", "")
            except Problem:
                self.guard.check_file(data, old, f"'{path}'")

    def _is_new(self, oid: bytes) -> bool:
        return oid not in self._incoming.objects and self.known.kind_of(oid) is None

    def _take(self, oid: bytes, olds: list[bytes]) -> bytes:
        """Return an object's content. If it is new, also keep it and count it toward the size limit."""
        kind, data = self.read(oid)
        if self._is_new(oid):
            self._size += len(data)
            self._incoming.objects.add(oid, kind, data, (olds[0], self.read(olds[0])[1]) if olds else None)
            check_total(self._counted, self.max_bytes)
        return data


def _changed_part(old: bytes, data: bytes) -> bytes:
    """Return the part of `data` that differs from `old`, with some whole lines around it.

    If either has a NUL byte, return all of `data`, since a part might be decoded differently from the whole.
    """
    if b"\0" in data or b"\0" in old:
        return data
    head, tail = common_ends(old, data)
    start = data.rfind(b"\n", 0, max(head - _AROUND, 0)) + 1
    return data[start : data.find(b"\n", len(data) - tail + _AROUND) + 1 or None]
