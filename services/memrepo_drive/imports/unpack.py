"""Unpacks an import and checks it for credentials, erased text and size. This blocks, so run it in a thread."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import IO, NamedTuple

from memrepo_contracts.cards import Advice
from memrepo_contracts.drive import Import
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import CommitTrailer, PackSize, check_size, commits, program
from memrepo_drive.imports import beside_git, bundle_reader
from memrepo_drive.imports.other_products import HIDDEN_NAME, OR_SKIP, FactReader
from memrepo_drive.push import CommitInspector, IncomingCommits, Read
from memrepo_notes.erasure import ErasedFingerprints
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, is_markdown, paths
from memrepo_notes.imports import ArchiveMember, Fact, FoundFacts, ImportedFolder, find_user_export, zip_reader
from memrepo_notes.imports import folder as folders
from memrepo_notes.limits import Limits

_MAX_COMMITS = 100_000
# A note that has grown to 1 MiB in 10,000 saves has 5 GiB in all of its versions.
_MAX_RATIO = 128
# A pack of real text inflates to less than this many times its size. One that goes beyond that is refused early.
_MAX_INFLATION, _MAX_INFLATED = 16, 2 << 30
# A history is measured in our own deltas. It is not inspected if git's are this many times over the limit.
_BEYOND_DOUBT = 2
_TOO_LARGE = "It is too large."
_UNKNOWN = (
    "The body is neither a git bundle nor a zip, nor mem0's JSON, which starts with [ or {. Send one as it is, not in "
    "a form. For a CLAUDE.md, name its 'project' or format=claude-code."
)


@dataclass
class UnpackedImport:
    """The files and history of an import that has passed its checks."""

    epoch: int  # the drive's epoch when the import was checked
    folder: ImportedFolder = field(default_factory=ImportedFolder)
    facts: list[Fact] | None = None  # in place of the folder's files, if it comes from another product
    index: str = MEMORY  # where the folder's own MEMORY.md goes
    content_hash: str = ""  # of its files, by which a second import of them is known
    is_export: bool = False
    history: IncomingCommits | None = None
    beside: beside_git.BesideGit = field(default_factory=lambda: beside_git.BesideGit(format=1))
    warnings: list[Advice] = field(default_factory=list)


class _MeasuredBundle(NamedTuple):
    header: bundle_reader.Bundle
    file: IO[bytes]
    size: PackSize


@dataclass
class Unpacker:
    """Call `measure`, which holds little in memory, and then `unpack`."""

    request: Import
    archive: IO[bytes]
    spare: IO[bytes]  # an empty file, for the bundle in a user's export
    limits: Limits
    guard: CredentialGuard
    max_bytes: int  # of the newest files
    max_history_bytes: int

    def __post_init__(self) -> None:
        self._members: list[ArchiveMember] | None = None
        self._skipped: dict[str, str] = {}
        self._pack: _MeasuredBundle | None = None

    @cached_property
    def _erased(self) -> ErasedFingerprints:
        return ErasedFingerprints(self.request.mark_keys, self.request.marks)

    def measure(self) -> int:
        """Read the archive's headers, and return how many bytes it unpacks to, or raise `Problem`."""
        start = self.archive.read(bundle_reader.MAX_HEADER_BYTES)
        if bundle_reader.is_bundle(start):
            return self._measure_bundle(self.archive)
        if not zip_reader.is_zip(start):
            return self.archive.seek(0, os.SEEK_END)
        with self._refusals():
            members = zip_reader.members_of(self.archive, self.limits)
            # Of a user's export, only the bundle is unpacked.
            bundle, self._members, self._skipped = find_user_export(members) or (None, members, {})
            if bundle is None or bundle.chunks is None:
                return sum(member.size for member in self._members)
            # A bundle is compressed already, so a real one is hardly larger than the zip.
            if bundle.size > max(self.max_bytes, 2 * self.archive.seek(0, os.SEEK_END)):
                raise self._too_large()
            self.spare.writelines(bundle.chunks())
        return self._measure_bundle(self.spare)

    def _measure_bundle(self, file: IO[bytes]) -> int:
        inflated = min(self.max_history_bytes + _MAX_INFLATION * file.seek(0, os.SEEK_END), _MAX_INFLATED)
        file.seek(0)
        header = bundle_reader.parse(file.read(bundle_reader.MAX_HEADER_BYTES))
        file.seek(header.pack_at)
        with self._bundle_errors():
            self._pack = _MeasuredBundle(header, file, check_size(file, self.max_bytes, _MAX_RATIO, inflated))
        return self._pack.size.inflated

    def unpack(self, scratch: program.ScratchRepo) -> UnpackedImport:
        """Return the checked content of the request's archive, or raise `Problem`."""
        with self._refusals():
            return self._unpack(scratch)

    @contextmanager
    def _refusals(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self.guard.check_text(refusal.detail, "A file's name")
            raise Problem(refusal.code, refusal.detail) from refusal

    def _unpack(self, scratch: program.ScratchRepo) -> UnpackedImport:
        limits, unpacked = self.limits, UnpackedImport(self.request.epoch)
        if found := FactReader(self.request, self.archive, limits, self.guard, self._erased, self.max_bytes).read():
            return self._of_facts(unpacked, found)
        if prefix := self.request.prefix.removesuffix("/"):
            self.guard.check_text(prefix, "The prefix")
            unpacked.index = paths.clean(f"{prefix}/{MEMORY}", limits)
            paths.check_new(unpacked.index)
        if self._pack:
            self._bundle(unpacked, scratch, self._pack)
        elif self._members is not None:
            self._zip(unpacked, self._members)
        elif self.archive.seek(0, os.SEEK_END):
            raise Problem("invalid", _UNKNOWN)
        else:
            raise Problem("invalid", "The import is empty. Check the file, or export it again.")
        unpacked.folder.skipped |= self._skipped
        self._screen_skipped(unpacked.folder)
        if prefix:
            unpacked.folder = folders.under(prefix, unpacked.folder, limits)
        files, content_hash = unpacked.folder.files, blake2b(digest_size=12)
        for path in sorted(files):
            content_hash.update(path.encode() + b"\0" + files[path].id)
            if is_markdown(path) and not files[path].is_text:
                detail = f"'{path}' is not text (it has a NUL byte), so it is kept as a file without entries."
                unpacked.warnings.append(Advice(code="not_text", path=path, detail=detail))
        unpacked.content_hash = content_hash.hexdigest()
        unpacked.warnings += [
            Advice(code="converted", path=path, detail=f"'{path}' was in {was} and is now in UTF-8.")
            for path, was in unpacked.folder.converted.items()
            if path in files
        ]
        return unpacked

    def _of_facts(self, unpacked: UnpackedImport, found: FoundFacts) -> UnpackedImport:
        unpacked.facts, unpacked.folder.skipped = found.facts, found.skipped
        # This is the hash of the list's `repr`, which as one string could take four times the import's size.
        hashed = blake2b(b"[", digest_size=12)
        for at, fact in enumerate(found.facts):
            hashed.update(f"{', ' if at else ''}{fact!r}".encode())
        hashed.update(b"]")
        unpacked.content_hash = hashed.hexdigest()
        self._screen_skipped(unpacked.folder)
        if found.missing:
            detail = f"mem0 counts {found.missing:,} more memories than the export has. Import its other pages too."
            unpacked.warnings.append(Advice(code="partial_export", path=MEMORY, detail=detail))
        return unpacked

    def _zip(self, unpacked: UnpackedImport, members: list[ArchiveMember]) -> None:
        unpacked.folder = folders.unpack(members, self.limits, self.max_bytes, is_zip=True, verbatim=False)
        self._screen(unpacked.folder)

    def _bundle(self, unpacked: UnpackedImport, scratch: program.ScratchRepo, measured: _MeasuredBundle) -> None:
        """Unpack a bundle's newest files, and its history if that can be kept."""
        bundle, file, size = measured
        file.seek(bundle.pack_at)
        if any(scratch.objects.kind_of(bytes.fromhex(one)) != "commit" for one in bundle.prerequisites):
            raise Problem(
                "invalid",
                "The bundle builds on commits that this drive does not have (its prerequisites). Make a whole one "
                "with `git bundle create memory.bundle HEAD`.",
            )
        with ExitStack() as stack:
            with self._bundle_errors():
                read = stack.enter_context(program.unpacked(scratch._replace(epoch=0), file if size.objects else None))
                kind, head = read(bytes.fromhex(bundle.head))
                if kind != "commit":
                    raise bundle_reader.damaged()
                listed = read(bytes.fromhex(bundle.sources))[1] if bundle.sources else b""
                starts = list(_starts(scratch, read, bundle.head))
            own = (self.request.drive, scratch.started)
            if any((start.drive, start.at) == own and start.epoch < scratch.epoch for start in starts):
                raise Problem(
                    "unknown_base",
                    "This bundle is from before something was erased from the drive, and would bring it back. "
                    "Export the drive again.",
                )
            members = bundle_reader.members_of(commits.tree_and_parents(head)[0], read, self.limits, self.max_bytes)
            unpacked.is_export = is_export = commits.claimed_trailer(head) is not None
            unpacked.folder = folders.unpack(members, self.limits, self.max_bytes, is_zip=False, verbatim=is_export)
            self._screen(unpacked.folder)
            beside = beside_git.decode(listed)
            self.guard.check_text("\n".join(beside.sources), "The bundle's list of sources")
            unpacked.beside = beside.without(set(filter(self._erased.found_in, beside.sources)))
            is_too_large = size.inflated > _BEYOND_DOUBT * self.max_history_bytes
            if why := _TOO_LARGE if is_too_large else self._history(unpacked, scratch, read, bundle.head):
                detail = f"The files are imported without the bundle's history. {why}"
                unpacked.warnings.append(Advice(code="history_dropped", path=unpacked.index, detail=detail.strip()))

    def _history(self, unpacked: UnpackedImport, scratch: program.ScratchRepo, read: Read, head: str) -> str | None:
        """Inspect the bundle's history and keep it in `unpacked`. If it cannot be kept, return the reason."""

        def screen(path: str, oid: bytes, changed: bytes) -> None:
            if self._erased.holds(path, oid, changed) if path else self._erased.split_file(changed)[1]:
                raise Problem("unknown_base", "It contains text that was erased from the drive.")

        inspector = CommitInspector(
            scratch.objects, read, self.limits, self.guard, self.max_history_bytes, "", _MAX_COMMITS, _MAX_RATIO
        )
        inspector.allows_any_name = unpacked.is_export
        if self.request.marks:
            inspector.screen = screen
        try:
            history = inspector.inspect(head, 0)
        except Problem as problem:
            if problem.code == "secret_detected" and not self.request.skip_secrets:
                raise Problem(problem.code, f"In the bundle's history: {problem.detail} {OR_SKIP}") from problem
            return _TOO_LARGE if problem.code == "too_large" else problem.detail
        if unpacked.folder.is_moved or unpacked.index != MEMORY:
            return "They have other paths there, under which an erasure would not find them."
        unpacked.history = history
        return None

    def _screen(self, folder: ImportedFolder) -> None:
        """Remove erased text, and refuse a file with a credential, or skip it if the request says so."""
        if self.request.marks:
            self._erased.remove_from(folder)
        for path, file in list(folder.files.items()):
            try:
                self.guard.check_text(path, "A file's name")
                self.guard.check_file(file.data, b"", f"'{path}'")
            except Problem as problem:
                if not self.request.skip_secrets:
                    raise Problem(problem.code, f"{problem.detail} {OR_SKIP}") from problem
                del folder.files[path]
                folder.skipped[path] = problem.detail

    def _screen_skipped(self, folder: ImportedFolder) -> None:
        """Hide the name of a skipped file if the name itself contains a credential."""
        for path in list(folder.skipped):
            try:
                self.guard.check_text(path, "Its name")
            except Problem as problem:
                del folder.skipped[path]
                folder.skipped[HIDDEN_NAME] = problem.detail

    @contextmanager
    def _bundle_errors(self) -> Iterator[None]:
        """Reword the errors of the pack readers, which speak of a push, for a bundle."""
        try:
            yield
        except Problem as problem:
            if problem.code == "too_large":
                raise self._too_large() from problem
            # git's words for a sound pack that names an object which it lacks.
            if b"did not receive expected object" in getattr(problem.__cause__, "stderr", b""):
                raise bundle_reader.shallow() from problem
            raise bundle_reader.damaged() from problem

    def _too_large(self) -> Problem:
        detail = "The bundle is too large once it is unpacked. Import its newest files as a zip."
        return Problem("too_large", detail)


def _starts(scratch: program.ScratchRepo, read: Read, head: str) -> Iterator[CommitTrailer]:
    """Yield the trailers of the initial commits behind `head` that this drive does not have."""
    seen, pending = {head}, [head]
    while pending:
        oid = bytes.fromhex(pending.pop())
        if scratch.objects.kind_of(oid) is None:
            data = read(oid)[1]
            parents = set(commits.tree_and_parents(data)[1])
            if not parents and (trailer := commits.claimed_trailer(data)):
                yield trailer
            pending += parents - seen
            seen |= parents
