"""Merges a push like any other stale save: the change from the pusher's base to its head is applied to the tip."""

from dataclasses import dataclass
from itertools import islice, starmap
from typing import NamedTuple

from pydantic import ConfigDict, SkipValidation

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import WriteRequest
from memrepo_contracts.messages import Actor
from memrepo_contracts.problems import Problem, erased_history
from memrepo_drive.git import commits, trees
from memrepo_drive.open_drive import OpenDrive
from memrepo_drive.push import merge_base
from memrepo_drive.push.inspect import IncomingCommits
from memrepo_drive.push.retaught_entries import RetaughtEntries
from memrepo_drive.room import memory_to_compare
from memrepo_notes.context import write_back
from memrepo_notes.diff import Pushed
from memrepo_notes.files import MEMORY, File, Files, changed_paths, conflict_markers, same
from memrepo_notes.limits import Limits
from memrepo_notes.merge import merge
from memrepo_notes.projects import Projects, Scope
from memrepo_notes.save import Saved, Saver
from memrepo_notes.text import normalised

_MAX_BASES = 64
_MAX_SIBLINGS = 64
_SUMMARY_CHARS = 200


class CheckedPush(WriteRequest[Card]):
    """A push that has been unpacked and inspected, and is ready for the writer. It never crosses the bus."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    incoming: SkipValidation[IncomingCommits]


def place_of(drive: OpenDrive, revision: str) -> Pushed:
    """Return where a commit that the drive already has stands on the line of the service's own commits."""
    if pushed := drive.history_index.pushed.get(revision):
        return pushed
    serial = drive.repository.commit_at(revision).trailer.serial
    return Pushed(revision, serial, revision, serial)


class _CheckedOutTree(NamedTuple):
    files: Files
    executables: frozenset[str]


@dataclass
class PushMerger:
    """Merges one inspected push into an open drive."""

    drive: OpenDrive
    incoming: IncomingCommits
    actor: Actor
    limits: Limits

    def __post_init__(self) -> None:
        self._repository = self.drive.repository
        if self.incoming.epoch != self._repository.tip.trailer.epoch:
            raise erased_history()
        # Another push may have brought some of them since they were checked.
        pushed = self.drive.history_index.pushed
        self._parents = {revision: own for revision, own in self.incoming.parents.items() if revision not in pushed}
        self._placed = merge_base.place_all(self._parents, self._repository.tip.trailer.serial + 1, self._place)
        self.executables = self._repository.executables

    @property
    def head(self) -> str | None:
        """The pushed head commit, or None if the drive already has it."""
        return self.incoming.head if self._parents else None

    @property
    def places(self) -> tuple[Pushed, ...]:
        """Where each of the new commits stands in the drive's history."""
        return tuple(self._placed.values())

    @property
    def message(self) -> str:
        return commits.summary_of(self._read(bytes.fromhex(self.incoming.head)), _SUMMARY_CHARS)

    def merge(self, saver: Saver) -> Saved:
        """Return the drive's files with the push merged in, and set `executables`. The drive is not changed."""
        if self.head is None:
            return Saved(self._repository.files)
        known = {parent for own in self._parents.values() for parent in own} - self._parents.keys()
        start = merge_base.start_of(
            map(self._place, known), lambda revision: [*map(self._place, self._links(revision)[1])]
        )
        for one in start.bases[:_MAX_BASES]:
            self._repository.require_room_for(
                self._repository.changes(self._links(one.revision)[0], self._repository.tip.tree)
            )
        base, theirs = self._base(start.bases), self._check_out(self.head)
        versions = (
            (path, base.files.get(path), theirs.files.get(path)) for path in changed_paths(base.files, theirs.files)
        )
        self._repository.room.require(sum(starmap(memory_to_compare, versions)))
        self._check(base.files, theirs.files)
        serial = start.bases[0].serial if start.bases else 0
        retaught = RetaughtEntries(self.drive.history_index, self._read, self.actor, self._placed, start.own)
        oldest = retaught.oldest(start.oldest)
        had = {**base.files, **self._pushed_before(known, base.files, theirs.files)}
        files = write_back.restore_files(theirs.files, Scope(Projects(base.files), self.actor.project))
        saved = saver.push(had, files, serial, oldest=oldest, own=start.own, taught=retaught.taught(oldest))
        kept = {saved.edits.moves.get(path, path) for path in self.executables}
        cleared = (base.executables - theirs.executables) & theirs.files.keys()
        self.executables = frozenset((kept - cleared | (theirs.executables - base.executables)) & saved.files.keys())
        return saved

    def keep(self) -> None:
        """Add the pushed objects to the drive.

        Nothing may refuse the push after this, or its next attempt would find no new commit, and pass for applied.
        """
        self.incoming.objects.add_to(self._repository)

    def _pushed_before(self, parents: set[str], base: Files, theirs: Files) -> Files:
        """Return the files that this session has already pushed unchanged, in a commit that it has since amended."""
        repository, found = self._repository, {}
        for earlier in islice(reversed(self.drive.history_index.pushed.values()), _MAX_SIBLINGS):
            tree, own = self._links(earlier.revision)
            if own and own[0] in parents and earlier.revision not in parents:
                if repository.commit_at(repository.mainline()[earlier.merged]).trailer.session != self.actor.session:
                    continue
                for path, (_, oid) in repository.changes(self._links(own[0])[0], tree).items():
                    if path in theirs and theirs[path].id == oid and not same(base.get(path), theirs[path]):
                        found[path] = theirs[path]
        return found

    def _base(self, bases: list[Pushed]) -> _CheckedOutTree:
        """Return the files to merge from. If the push has several bases, these are merged first."""
        if len(bases) > _MAX_BASES:
            raise Problem("invalid", "The push merges too many earlier pushes. Rebase it on origin/main.")
        base = self._check_out(bases[0].revision if bases else None)
        for other in bases[1:]:
            more = self._check_out(other.revision)
            files = merge(self._check_out(other.base).files, base.files, more.files).files
            base = _CheckedOutTree(files, base.executables | more.executables)
        return base

    def _check(self, base: Files, theirs: Files) -> None:
        """Refuse a push that removes MEMORY.md, makes it binary, or adds conflict markers."""
        memory = theirs.get(MEMORY)
        if memory.note is None if memory else MEMORY in base:
            raise Problem(
                "invalid",
                f"{MEMORY} must stay, as text. Run `git checkout origin/main -- {MEMORY}`, commit, and push.",
            )
        remedy = "commit, and push again. Next time push before you pull: a push is merged for you."
        conflict_markers.check(theirs, base, remedy)

    def _check_out(self, revision: str | None) -> _CheckedOutTree:
        """Return a commit's files. Refuse the pushed head if it is over the drive's limits."""
        files: dict[str, File] = {}
        executables = set()
        by_id: dict[bytes, File] = {}
        size = folders = 0
        pending = [("", self._links(revision)[0])] if revision else []
        # A drive that is over a limit may still shrink.
        max_files = max(self.limits.drive_files, len(self._repository.files))
        max_bytes = max(self.limits.drive_bytes, self._repository.size)
        while pending:
            prefix, tree = pending.pop()
            for name, (mode, oid) in trees.items_of(self._read(tree)).items():
                path = normalised("NFC", prefix + name.decode())
                if mode == trees.FOLDER:
                    pending.append((f"{path}/", oid))
                    folders += 1
                else:
                    files[path] = by_id[oid] = self._file(path, oid, by_id)
                    size += len(files[path].data)
                    executables |= {path} if mode == trees.EXECUTABLE else set()
            is_over = len(files) > max_files or size > max_bytes or folders > max_files * self.limits.path_levels
            if is_over and revision == self.head:
                detail = f"The drive would be over {max_files:,} files or {max_bytes:,} bytes. Remove some, and push."
                raise Problem("too_large", detail)
        return _CheckedOutTree(files, frozenset(executables))

    def _file(self, path: str, oid: bytes, seen: dict[bytes, File]) -> File:
        newest = self._repository.files.get(path)
        if newest and newest.id == oid:
            return newest
        is_new = oid in self.incoming.objects
        return seen.get(oid) or (File(self._read(oid), like=newest) if is_new else self._repository.file(path, oid))

    def _place(self, revision: str) -> Pushed:
        return place_of(self.drive, revision)

    def _links(self, revision: str) -> tuple[bytes, list[str]]:
        return commits.tree_and_parents(self._read(bytes.fromhex(revision)))

    def _read(self, oid: bytes) -> bytes:
        return self.incoming.objects.read(oid, self._repository.objects)
