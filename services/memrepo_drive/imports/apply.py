"""Merges an import that has been unpacked and checked. A bundle's commits are kept, as those of a push are."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial

from pydantic import ConfigDict, SkipValidation

from memrepo_contracts.cards import Advice, Card, Imported, Skipped
from memrepo_contracts.drive import WriteRequest
from memrepo_contracts.problems import Problem
from memrepo_drive.git import Commit, Repository, trailer_of
from memrepo_drive.history import card_of, diff_of
from memrepo_drive.imports.replay_history import replay
from memrepo_drive.imports.session_loads import session_loads
from memrepo_drive.imports.unpack import UnpackedImport
from memrepo_drive.open_drive import OpenDrive, PreparedCommit
from memrepo_drive.push import merge_base, place_of
from memrepo_notes.diff import SaveRecord, summarise
from memrepo_notes.files import MEMORY, NEW_MEMORY, changed_paths, conflict_markers, original_of
from memrepo_notes.imports import Fact, FactLayout, FolderMerge, RemovedContent
from memrepo_notes.limits import Limits
from memrepo_notes.save import Saved, check_save, day_of

_NO_PROJECT = (
    "The project of these entries is not known, so no project's sessions get them. Write `project: ID` into the note's "
    "front matter, or revert this and import with 'project'."
)
_AGAIN = "These files were imported before. What has been done to them since stays as it is."


class CheckedImport(WriteRequest[Imported]):
    """An import that has been unpacked and inspected, and is ready for the writer. It never crosses the bus."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    unpacked: SkipValidation[UnpackedImport]
    dry_run: bool


class Importer:
    """Prepares the commit of one import. Only `with_history` changes the drive."""

    def __init__(self, drive: OpenDrive, request: CheckedImport, limits: Limits, now: float) -> None:
        repository, unpacked = drive.repository, request.unpacked
        if unpacked.epoch != repository.tip.trailer.epoch:
            raise Problem("unknown_base", "Something was erased from the drive during this import. Import again.")
        self._drive = drive
        self._request = request
        self._unpacked = unpacked
        self._limits = limits
        self._now = now
        self._skipped = dict(unpacked.folder.skipped)
        self._warnings = list(unpacked.warnings)
        self._files = repository.files  # as they are once the import is done
        history = unpacked.history
        self._new_history = history if history and not repository.objects.kind_of(bytes.fromhex(history.head)) else None

    @property
    def replays_history(self) -> bool:
        """Whether the bundle's commits become the drive's own, which they do only in a drive that was never written."""
        tip, files = self._drive.repository.tip, self._drive.repository.files
        is_new = len(files) == 1 and files[MEMORY].data == NEW_MEMORY and not tip.trailer.serial
        return is_new and self._new_history is not None

    def earlier_card(self) -> Card | None:
        """Return the card of an earlier attempt at this request, if that attempt made a commit."""
        drive, receipt = self._drive, self._drive.receipts.get(self._request.operation)
        if receipt is None or receipt.unchanged_at is not None:
            return None
        made = drive.repository.commit_at(receipt.revision)
        return card_of(drive, made, diff_of(drive, made._replace(parent=drive.repository.revision_before(made))))

    def preview(self) -> tuple[PreparedCommit, Card]:
        """Merge and check the imported files, and return their commit with the card of the whole import."""
        repository, prepared = self._drive.repository, self._check(self._merge())
        self._files = prepared.files
        as_if_made = repository.tip._replace(message=prepared.message, trailer=prepared.trailer)
        return prepared, card_of(self._drive, as_if_made, (prepared.checked.files, repository.files, prepared.files))

    def with_history(self, previewed: PreparedCommit, max_ledger_bytes: int) -> PreparedCommit:
        """Add the bundle's history to the drive, if there is one, and return the import's final commit."""
        drive, repository, history = self._drive, self._drive.repository, self._new_history
        prepared, files = previewed, previewed.files
        executables = repository.executables | {
            path for path in self._unpacked.folder.executables & files.keys() if path not in repository.files
        }
        if history:
            history.objects.add_to(repository)
            if self.replays_history:
                replay(drive, history, self._unpacked.beside, self._now, max_ledger_bytes)
                # What is left is the import's own change to the bundle's files. The preview has checked the limits.
                prepared = self._check(Saved(files, changed_paths(repository.files, files)))
                prepared.trailer.remarks = previewed.checked.remarks if prepared.checked.paths else []
                prepared.trailer.replayed = True
            # A push may have brought some of the commits since they were inspected.
            new = {one: parents for one, parents in history.parents.items() if one not in drive.history_index.pushed}
            placed = merge_base.place_all(new, prepared.trailer.serial, partial(place_of, drive))
            prepared.second_parent, prepared.pushed = history.head, tuple(placed.values())
        prepared.message, prepared.executables = f"Imported: {previewed.message}", executables
        prepared.trailer.imported = self._unpacked.content_hash
        return prepared

    def reply(self, card: Card) -> Imported:
        """Return the card with the import's own warnings, its skipped files, and what sessions will load."""
        return Imported(
            **{**dict(card), "warnings": [*self._warnings, *card.warnings]},
            skipped=[Skipped(path=path, reason=reason) for path, reason in sorted(self._skipped.items())],
            dry_run=self._request.dry_run,
            loads=session_loads(self._files, (file.path for file in card.files), self._limits.context_bytes),
        )

    def _merge(self) -> Saved:
        """Return the drive's files with the imported ones merged in, less what the drive has since removed."""
        repository, unpacked = self._drive.repository, self._unpacked
        commits = list(repository.back_from(repository.tip))
        imports = {commit.trailer.serial: commit for commit in commits if commit.trailer.imported}
        reverts = {one.serial for one in self._drive.reverts.all() if one.takes_out and one.origin.serial in imports}
        same = (commit for commit in imports.values() if commit.trailer.imported == unpacked.content_hash)
        if not all(map(self._drive.reverts.reverting, same)):
            self._warnings = [Advice(code="imported_before", path=unpacked.index, detail=_AGAIN)]
            return Saved(repository.files)
        files = unpacked.folder.files
        # An exported drive has conflict markers only where a session wrote them on purpose.
        conflict_markers.check({} if unpacked.is_export else files, repository.files, "and import again.")
        removed = partial(_removed_from, repository, commits, reverts)
        merge = FolderMerge(repository.files, self._drive.history_index, reverts, removed, self._skipped)
        return (
            merge.merge(files, unpacked.index) if unpacked.facts is None else self._merge_facts(merge, unpacked.facts)
        )

    def _merge_facts(self, merge: FolderMerge, facts: list[Fact]) -> Saved:
        # It is already tomorrow in some time zones.
        today, tomorrow = day_of(self._now), day_of(self._now + 86_400)
        for fact in facts:
            if (day := fact.last_changed) > tomorrow:
                raise Problem("invalid", f"The date of '{fact.origin}' is in the future ({day}). Correct it.")
        expired = {fact.origin: "It has expired." for fact in facts if (fact.expires or today) < today}
        self._skipped |= expired
        layout = FactLayout((fact for fact in facts if fact.origin not in expired), merge.tip)
        files = layout.named(merge.merge(layout.files, MEMORY).files)
        unnamed = [path for owner, path in layout.main_notes.items() if owner.name and path in files]
        self._warnings += [Advice(code="no_project", path=path, detail=_NO_PROJECT) for path in unnamed]
        return Saved(files, changed_paths(merge.tip, files))

    def _check(self, saved: Saved) -> PreparedCommit:
        repository, actor = self._drive.repository, self._request.actor
        tip = repository.tip
        record = SaveRecord(tip.trailer.serial + 1, tip.id, self._now, source=actor.source)
        checked = check_save(repository.files, repository.size, saved, record, self._drive.similar, self._limits)
        trailer = trailer_of(checked, actor.kind, tip.trailer.epoch)
        return PreparedCommit(saved.files, checked, summarise(checked.files), trailer)


def _removed_from(
    repository: Repository, commits: list[Commit], reverts: set[int], names: Mapping[str, set[str]]
) -> Mapping[str, RemovedContent]:
    """Return what `commits`, newest first, removed from each file, under any of its names or in a conflict copy."""
    removed: dict[str, RemovedContent] = defaultdict(RemovedContent)
    by_name: dict[str, list[str]] = {}
    for source, own in names.items():
        for name in own:
            by_name.setdefault(name, []).append(source)

    def sources(path: str) -> list[str]:
        return by_name.get(path) or by_name.get(original_of(path), [])

    for commit in commits if by_name else ():
        if commit.trailer.paths and not any(map(sources, commit.trailer.paths)):
            continue
        parent = repository.commit_at(commit.parent or commit.id)
        for path, (was, now) in repository.changes(parent.tree, commit.tree).items():
            for source in sources(path):
                if was:
                    after = repository.file(path, now) if now else None
                    before = repository.file(path, was)
                    removed[source].add(path, before, after, stays_out=commit.trailer.serial not in reverts)
    return removed
