"""Unpacks and checks an import beside the drive's writer. It blocks."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from hashlib import blake2b

from memrepo_contracts.cards import Advice
from memrepo_contracts.drive import Import
from memrepo_contracts.problems import Problem
from memrepo_drive.credential_guard import Guard
from memrepo_drive.git import commits, program
from memrepo_drive.git.commits import CommitTrailer
from memrepo_drive.git.pack_size_check import check_size
from memrepo_drive.imports import bundle_reader
from memrepo_drive.imports import source_links as sources
from memrepo_drive.push.inspect import Incoming, Inspector, Read
from memrepo_notes.erasure.erased_fingerprints import ErasedFingerprints
from memrepo_notes.errors import Refused
from memrepo_notes.files import paths
from memrepo_notes.files.files import MEMORY, is_markdown
from memrepo_notes.imports import folder as folders
from memrepo_notes.imports import zip_reader
from memrepo_notes.imports.folder import ArchiveMember, ImportedFolder
from memrepo_notes.imports.user_export import find_user_export
from memrepo_notes.limits import Limits

_MAX_COMMITS = 100_000
# A note that has grown to 1 MiB in 10,000 saves has 5 GiB in all of its versions.
_MAX_RATIO = 128
_OR_SKIP = "Or import with on_secret=skip, which leaves it out."
_HIDDEN = "(a name that holds a credential)"


@dataclass
class UnpackedImport:
    epoch: int  # of the drive that it was checked against
    folder: ImportedFolder = field(default_factory=ImportedFolder)
    index: str = MEMORY  # where the folder's own MEMORY.md goes
    digest: str = ""  # of its files, by which a second import of them is known
    is_export: bool = False
    history: Incoming | None = None
    sources: dict[str, str] = field(default_factory=dict)  # of its commits
    warnings: list[Advice] = field(default_factory=list)


@dataclass
class Unpacker:
    request: Import
    limits: Limits
    guard: Guard
    max_bytes: int

    def __post_init__(self) -> None:
        self._sieve = ErasedFingerprints(self.request.mark_keys, self.request.marks)

    def unpack(self, copy: program.ScratchRepo) -> UnpackedImport:
        try:
            return self._unpack(copy)
        except Refused as refusal:
            self.guard.check_text(refusal.detail, "A file's name")
            raise Problem(refusal.code, refusal.detail) from refusal

    def _unpack(self, copy: program.ScratchRepo) -> UnpackedImport:
        data, limits, arrival = self.request.archive, self.limits, UnpackedImport(self.request.epoch)
        if prefix := self.request.prefix.removesuffix("/"):
            self.guard.check_text(prefix, "The prefix")
            arrival.index = paths.clean(f"{prefix}/{MEMORY}", limits)
        if bundle_reader.is_bundle(data):
            self._bundle(arrival, copy, bundle_reader.parse(data))
        elif zip_reader.is_zip(data):
            self._zip(arrival, copy, zip_reader.members_of(data, limits))
        else:
            raise Problem("invalid", "The body is neither a git bundle nor a zip. Send one as it is, not in a form.")
        self._screen_skipped(arrival.folder)
        if prefix:
            arrival.folder = folders.under(prefix, arrival.folder, limits)
        files, digest = arrival.folder.files, blake2b(digest_size=12)
        for path in sorted(files):
            digest.update(path.encode() + b"\0" + files[path].id)
            # Parsed here, so that the writer need not.
            if is_markdown(path) and files[path].note is None:
                detail = f"'{path}' is not text (it has a NUL byte), so it is kept as a file without entries."
                arrival.warnings.append(Advice(code="not_text", path=path, detail=detail))
        arrival.digest = digest.hexdigest()
        arrival.warnings += [
            Advice(code="converted", path=path, detail=f"'{path}' was in {was} and is now in UTF-8.")
            for path, was in arrival.folder.converted.items()
            if path in files
        ]
        return arrival

    def _zip(self, arrival: UnpackedImport, copy: program.ScratchRepo, members: list[ArchiveMember]) -> None:
        bundle, members, skipped = find_user_export(members) or (None, members, {})
        if bundle and bundle.size > self.max_bytes:
            raise self._too_large()
        if bundle:
            self._bundle(arrival, copy, bundle_reader.parse(bundle.read()))
        else:
            arrival.folder = folders.unpack(members, self.limits, self.max_bytes, is_zip=True, verbatim=False)
            self._screen(arrival.folder)
        arrival.folder.skipped |= skipped

    def _bundle(self, arrival: UnpackedImport, copy: program.ScratchRepo, bundle: bundle_reader.Bundle) -> None:
        if any(copy.objects.kind_of(bytes.fromhex(one)) != "commit" for one in bundle.prerequisites):
            raise Problem(
                "invalid",
                "The bundle builds on commits that this drive does not have (its prerequisites). Make a whole one "
                "with `git bundle create memory.bundle HEAD`.",
            )
        with ExitStack() as stack:
            with self._in_our_words():
                count = check_size(bundle.pack, self.max_bytes, _MAX_RATIO)
                read = stack.enter_context(program.unpacked(copy._replace(epoch=0), bundle.pack if count else None))
                kind, head = read(bytes.fromhex(bundle.head))
                if kind != "commit":
                    raise bundle_reader.damaged()
                listed = read(bytes.fromhex(bundle.sources))[1] if bundle.sources else b""
                starts = list(_starts(copy, read, bundle.head))
            own = (self.request.drive, copy.started)
            if any((start.drive, start.at) == own and start.epoch < copy.epoch for start in starts):
                raise Problem(
                    "unknown_base",
                    "This bundle is from before something was erased from the drive, and would bring it back. "
                    "Export the drive again.",
                )
            members = bundle_reader.members_of(commits.links_of(head)[0], read, self.limits, self.max_bytes)
            arrival.is_export = is_export = commits.about_claimed_by(head) is not None
            arrival.folder = folders.unpack(members, self.limits, self.max_bytes, is_zip=False, verbatim=is_export)
            self._screen(arrival.folder)
            if found := sources.decode(listed):
                self.guard.check_text("\n".join(set(found.values())), "The bundle's list of sources")
                arrival.sources = {at: source for at, source in found.items() if not self._sieve.found_in(source)}
            if why := self._history(arrival, copy, read, bundle.head):
                detail = f"The files are imported without the bundle's history. {why}"
                arrival.warnings.append(Advice(code="history_dropped", path=arrival.index, detail=detail.strip()))

    def _history(self, arrival: UnpackedImport, copy: program.ScratchRepo, read: Read, head: str) -> str | None:
        """Keeps it, or says why not."""

        def screen(path: str, oid: bytes, news: bytes) -> None:
            if self._sieve.holds(path, oid, news) if path else self._sieve.split_file(news)[1]:
                raise Problem("unknown_base", "It holds what was erased from the drive.")

        inspector = Inspector(copy.objects, read, self.limits, self.guard, self.max_bytes, "", _MAX_COMMITS, _MAX_RATIO)
        if self.request.marks:
            inspector.screen = screen
        try:
            history = inspector.inspect(head, 0)
        except Problem as problem:
            if problem.code == "secret_detected" and not self.request.skip_secrets:
                raise Problem(problem.code, f"In the bundle's history: {problem.detail} {_OR_SKIP}") from problem
            return "It is too large." if problem.code == "too_large" else problem.detail
        if arrival.folder.is_moved or arrival.index != MEMORY:
            return "They have other paths there, under which an erasure would not find them."
        arrival.history = history
        return None

    def _screen(self, folder: ImportedFolder) -> None:
        """Refuses the files that hold a credential, or takes them out. What was erased is always taken out."""
        if self.request.marks:
            self._sieve.remove_from(folder)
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
        for path in list(folder.skipped):
            try:
                self.guard.check_text(path, "Its name")
            except Problem as problem:
                del folder.skipped[path]
                folder.skipped[_HIDDEN] = problem.detail

    @contextmanager
    def _in_our_words(self) -> Iterator[None]:
        """What reads a pack speaks of a push."""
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


def _starts(copy: program.ScratchRepo, read: Read, head: str) -> Iterator[CommitTrailer]:
    """Of the drives whose first commits are behind this one, and new to this drive."""
    seen, pending = {head}, [head]
    while pending:
        oid = bytes.fromhex(pending.pop())
        if copy.objects.kind_of(oid) is None:
            data = read(oid)[1]
            parents = set(commits.links_of(data)[1])
            if not parents and (about := commits.about_claimed_by(data)):
                yield about
            pending += parents - seen
            seen |= parents
