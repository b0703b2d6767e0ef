"""Applies an import that has been unpacked and checked. A bundle's commits are kept as a push's are."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from pydantic import ConfigDict, SkipValidation

from memrepo_contracts.cards import Advice, Card, Imported, Skipped
from memrepo_contracts.drive import WriteRequest
from memrepo_contracts.problems import Problem
from memrepo_drive.git import commits
from memrepo_drive.git.commits import Commit
from memrepo_drive.git.repository import Repository
from memrepo_drive.history.cards import card_of, story_of
from memrepo_drive.imports.replay_history import replay
from memrepo_drive.imports.unpack import UnpackedImport
from memrepo_drive.log.records import Receipt
from memrepo_drive.open_drive.open_drive import OpenDrive
from memrepo_drive.push import merge_base
from memrepo_drive.push.apply import place_of
from memrepo_drive.push.inspect import Incoming
from memrepo_notes.diff.file_reports import summarise
from memrepo_notes.diff.history_index import SaveRecord
from memrepo_notes.files import conflict_markers
from memrepo_notes.files.files import MEMORY, NEW_MEMORY, changed_paths
from memrepo_notes.files.paths import original_of
from memrepo_notes.files.similar_entries import SimilarityIndex
from memrepo_notes.imports.merge_folder import FolderMerge
from memrepo_notes.imports.removed_content import RemovedContent
from memrepo_notes.limits import Limits
from memrepo_notes.save.apply import Saved
from memrepo_notes.save.checks import check_save

_AGAIN = "These files were imported before. What has been done to them since stays as it is."


class CheckedImport(WriteRequest[Imported]):
    """It never crosses the bus."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    arrival: SkipValidation[UnpackedImport]
    dry_run: bool


@dataclass
class Importing:
    drive: OpenDrive
    request: CheckedImport
    limits: Limits
    now: float

    def __post_init__(self) -> None:
        self._arrival = self.request.arrival
        self._skipped = dict(self._arrival.folder.skipped)
        self._warnings = list(self._arrival.warnings)

    def apply(self, expires: int) -> Imported:
        drive, repository = self.drive, self.drive.repository
        tip, before = repository.tip, repository.files
        if self._arrival.epoch != tip.about.epoch:
            raise Problem("unknown_base", "Something was erased from the drive during this import. Import again.")
        if (receipt := drive.receipts.get(self.request.operation)) and receipt.unchanged_at is None:
            made = repository.commit_at(receipt.revision)
            return self._answer(
                card_of(drive, made, story_of(drive, made._replace(parent=before_of(repository, made))))
            )
        saved = self._merge()
        result = check_save(before, repository.size, saved, self._trail(), drive.similar, self.limits)
        message, remarks = summarise(result.files), result.remarks
        about = commits.about_of(result, self.request.actor.kind, tip.about.epoch)
        card = card_of(drive, tip._replace(message=message, about=about), (result.files, before, saved.files))
        history = self._arrival.history
        history = history if history and not repository.objects.kind_of(bytes.fromhex(history.head)) else None
        is_new = len(before) == 1 and before[MEMORY].data == NEW_MEMORY and not tip.about.serial
        if self.request.dry_run or not (result.paths or (history and is_new)):
            return self._answer(card)

        executables = repository.executables | {
            path for path in self._arrival.folder.executables & saved.files.keys() if path not in before
        }
        new = self._keep(history) if history else {}
        if history and is_new:
            replay(drive, history, self._arrival.sources, self.now)
            # The last commit is left with what the import itself has changed. Its limits were checked above.
            saved = Saved(saved.files, changed_paths(repository.files, saved.files))
            result = check_save(repository.files, repository.size, saved, self._trail(), drive.similar, self.limits)
            about = commits.about_of(result, self.request.actor.kind, tip.about.epoch)
            about.remarks, about.replayed = remarks if result.paths else [], True
        about.imported = self._arrival.digest
        placed = merge_base.place_all(new, about.serial, lambda revision: place_of(drive, revision))
        head = history.head if history else None
        tip = repository.commit(saved.files, result.paths, f"Imported: {message}", about, head, executables)
        drive.note(
            Receipt(self.request.operation, "", expires, tip.id), replace(result.record, pushed=(*placed.values(),))
        )
        drive.similar = SimilarityIndex(repository.files)
        return self._answer(card.model_copy(update={"revision": tip.id}))

    def _merge(self) -> Saved:
        """Changes nothing of the drive."""
        repository = self.drive.repository
        line = list(repository.back_from(repository.tip))
        undone, undoings = _undone(line)
        if any(commit.about.imported == self._arrival.digest and commit.id not in undone for commit in line):
            self._warnings = [Advice(code="imported_before", path=self._arrival.index, detail=_AGAIN)]
            return Saved(repository.files)
        files = self._arrival.folder.files
        # A drive of ours has them only where a session wrote them on purpose.
        conflict_markers.check({} if self._arrival.is_export else files, repository.files, "and import again.")
        departed = partial(_departed_from, repository, line, undoings)
        adoption = FolderMerge(repository.files, self.drive.past, undoings, departed, self._skipped)
        return adoption.merge(files, self._arrival.index)

    def _keep(self, history: Incoming) -> dict[str, list[str]]:
        """Adds its objects, and returns the parents of the commits that no push has brought meanwhile."""
        history.objects.add_to(self.drive.repository)
        return {revision: own for revision, own in history.parents.items() if revision not in self.drive.past.pushed}

    def _trail(self) -> SaveRecord:
        tip = self.drive.repository.tip
        return SaveRecord(tip.about.serial + 1, tip.id, self.now, source=self.request.actor.source)

    def _answer(self, card: Card) -> Imported:
        return Imported(
            **{**dict(card), "warnings": [*self._warnings, *card.warnings]},
            skipped=[Skipped(path=path, reason=reason) for path, reason in sorted(self._skipped.items())],
            dry_run=self.request.dry_run,
        )


def before_of(repository: Repository, commit: Commit) -> str:
    """The revision that undoing it goes back to. An import that replayed a history is all of those commits."""
    return repository.line()[0] if commit.about.replayed else commit.parent or commit.id


def _departed_from(
    repository: Repository, line: list[Commit], undoings: set[int], names: Mapping[str, set[str]]
) -> Mapping[str, RemovedContent]:
    """What has left each file, under any of its names and in its conflict copies. `line` has the newest first."""
    departed: dict[str, RemovedContent] = defaultdict(RemovedContent)
    by_name: dict[str, list[str]] = {}
    for source, own in names.items():
        for name in own:
            by_name.setdefault(name, []).append(source)

    def sources(path: str) -> list[str]:
        return by_name.get(path) or by_name.get(original_of(path), [])

    for commit in line if by_name else ():
        if commit.about.paths and not any(map(sources, commit.about.paths)):
            continue
        parent = repository.commit_at(commit.parent or commit.id)
        for path, (was, now) in repository.changes(parent.tree, commit.tree).items():
            for source in sources(path):
                if was:
                    after = repository.file(path, now) if now else None
                    before = repository.file(path, was)
                    departed[source].add(path, before, after, stays_out=commit.about.serial not in undoings)
    return departed


def _undone(line: list[Commit]) -> tuple[set[str], set[int]]:
    """The imports that were reverted, and the serials of the commits that did it."""
    imports = {commit.id for commit in line if commit.about.imported}
    undoings = {commit.about.serial: commit.about.undoes for commit in line if commit.about.undoes in imports}
    return set(filter(None, undoings.values())), set(undoings)
