"""Unpacks an import and checks it for credentials, erased text and size. This blocks, so run it in a thread."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b

from memrepo_contracts.cards import Advice
from memrepo_contracts.drive import Import
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import CredentialGuard
from memrepo_drive.git import CommitTrailer, check_size, commits, program
from memrepo_drive.imports import bundle_reader
from memrepo_drive.imports import source_links as sources
from memrepo_drive.push import CommitInspector, IncomingCommits, Read
from memrepo_notes.erasure import ErasedFingerprints
from memrepo_notes.errors import Refused
from memrepo_notes.files import MEMORY, is_markdown, paths
from memrepo_notes.imports import ArchiveMember, ImportedFolder, find_user_export, zip_reader
from memrepo_notes.imports import folder as folders
from memrepo_notes.limits import Limits

_MAX_COMMITS = 100_000
# A note that has grown to 1 MiB in 10,000 saves has 5 GiB in all of its versions.
_MAX_RATIO = 128
_OR_SKIP = "Or import with on_secret=skip, which leaves it out."
_HIDDEN = "(a name that holds a credential)"


@dataclass
class UnpackedImport:
    """The files and history of an import that has passed its checks."""

    epoch: int  # the drive's epoch when the import was checked
    folder: ImportedFolder = field(default_factory=ImportedFolder)
    index: str = MEMORY  # where the folder's own MEMORY.md goes
    content_hash: str = ""  # of its files, by which a second import of them is known
    is_export: bool = False
    history: IncomingCommits | None = None
    sources: dict[str, str] = field(default_factory=dict)  # the source link of each commit
    warnings: list[Advice] = field(default_factory=list)


@dataclass
class Unpacker:
    request: Import
    limits: Limits
    guard: CredentialGuard
    max_bytes: int

    def __post_init__(self) -> None:
        self._erased = ErasedFingerprints(self.request.mark_keys, self.request.marks)

    def unpack(self, scratch: program.ScratchRepo) -> UnpackedImport:
        """Return the checked content of the request's archive, or raise `Problem`."""
        try:
            return self._unpack(scratch)
        except Refused as refusal:
            self.guard.check_text(refusal.detail, "A file's name")
            raise Problem(refusal.code, refusal.detail) from refusal

    def _unpack(self, scratch: program.ScratchRepo) -> UnpackedImport:
        data, limits, unpacked = self.request.archive, self.limits, UnpackedImport(self.request.epoch)
        if prefix := self.request.prefix.removesuffix("/"):
            self.guard.check_text(prefix, "The prefix")
            unpacked.index = paths.clean(f"{prefix}/{MEMORY}", limits)
        if bundle_reader.is_bundle(data):
            self._bundle(unpacked, scratch, bundle_reader.parse(data))
        elif zip_reader.is_zip(data):
            self._zip(unpacked, scratch, zip_reader.members_of(data, limits))
        else:
            raise Problem("invalid", "The body is neither a git bundle nor a zip. Send one as it is, not in a form.")
        self._screen_skipped(unpacked.folder)
        if prefix:
            unpacked.folder = folders.under(prefix, unpacked.folder, limits)
        files, content_hash = unpacked.folder.files, blake2b(digest_size=12)
        for path in sorted(files):
            content_hash.update(path.encode() + b"\0" + files[path].id)
            # Parsed here, so that the writer need not.
            if is_markdown(path) and files[path].note is None:
                detail = f"'{path}' is not text (it has a NUL byte), so it is kept as a file without entries."
                unpacked.warnings.append(Advice(code="not_text", path=path, detail=detail))
        unpacked.content_hash = content_hash.hexdigest()
        unpacked.warnings += [
            Advice(code="converted", path=path, detail=f"'{path}' was in {was} and is now in UTF-8.")
            for path, was in unpacked.folder.converted.items()
            if path in files
        ]
        return unpacked

    def _zip(self, unpacked: UnpackedImport, scratch: program.ScratchRepo, members: list[ArchiveMember]) -> None:
        """Unpack a zip. If it is a user's export, unpack the bundle inside it."""
        bundle, members, skipped = find_user_export(members) or (None, members, {})
        if bundle and bundle.size > self.max_bytes:
            raise self._too_large()
        if bundle:
            self._bundle(unpacked, scratch, bundle_reader.parse(bundle.read()))
        else:
            unpacked.folder = folders.unpack(members, self.limits, self.max_bytes, is_zip=True, verbatim=False)
            self._screen(unpacked.folder)
        unpacked.folder.skipped |= skipped

    def _bundle(self, unpacked: UnpackedImport, scratch: program.ScratchRepo, bundle: bundle_reader.Bundle) -> None:
        """Unpack a bundle's newest files, and its history if that can be kept."""
        if any(scratch.objects.kind_of(bytes.fromhex(one)) != "commit" for one in bundle.prerequisites):
            raise Problem(
                "invalid",
                "The bundle builds on commits that this drive does not have (its prerequisites). Make a whole one "
                "with `git bundle create memory.bundle HEAD`.",
            )
        with ExitStack() as stack:
            with self._bundle_errors():
                count = check_size(bundle.pack, self.max_bytes, _MAX_RATIO)
                read = stack.enter_context(program.unpacked(scratch._replace(epoch=0), bundle.pack if count else None))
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
            if found := sources.decode(listed):
                self.guard.check_text("\n".join(set(found.values())), "The bundle's list of sources")
                unpacked.sources = {at: source for at, source in found.items() if not self._erased.found_in(source)}
            if why := self._history(unpacked, scratch, read, bundle.head):
                detail = f"The files are imported without the bundle's history. {why}"
                unpacked.warnings.append(Advice(code="history_dropped", path=unpacked.index, detail=detail.strip()))

    def _history(self, unpacked: UnpackedImport, scratch: program.ScratchRepo, read: Read, head: str) -> str | None:
        """Inspect the bundle's history and keep it in `unpacked`. If it cannot be kept, return the reason."""

        def screen(path: str, oid: bytes, changed: bytes) -> None:
            if self._erased.holds(path, oid, changed) if path else self._erased.split_file(changed)[1]:
                raise Problem("unknown_base", "It contains text that was erased from the drive.")

        inspector = CommitInspector(
            scratch.objects, read, self.limits, self.guard, self.max_bytes, "", _MAX_COMMITS, _MAX_RATIO
        )
        if self.request.marks:
            inspector.screen = screen
        try:
            history = inspector.inspect(head, 0)
        except Problem as problem:
            if problem.code == "secret_detected" and not self.request.skip_secrets:
                raise Problem(problem.code, f"In the bundle's history: {problem.detail} {_OR_SKIP}") from problem
            return "It is too large." if problem.code == "too_large" else problem.detail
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
                    raise Problem(problem.code, f"{problem.detail} {_OR_SKIP}") from problem
                del folder.files[path]
                folder.skipped[path] = problem.detail

    def _screen_skipped(self, folder: ImportedFolder) -> None:
        """Hide the name of a skipped file if the name itself contains a credential."""
        for path in list(folder.skipped):
            try:
                self.guard.check_text(path, "Its name")
            except Problem as problem:
                del folder.skipped[path]
                folder.skipped[_HIDDEN] = problem.detail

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
        detail = f"The bundle is over {self.max_bytes:,} bytes unpacked. Import its newest files as a zip."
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
