"""Applies an import that has been unpacked and checked. A bundle's commits are kept as a push's are."""

from dataclasses import dataclass, replace

from pydantic import ConfigDict, SkipValidation

from memrepo_contracts.cards import Advice, Card, Imported, Skipped
from memrepo_contracts.drive import Learning
from memrepo_contracts.problems import Problem
from memrepo_drive import ancestry, commits
from memrepo_drive.arrivals import Arrival
from memrepo_drive.cards import card_of
from memrepo_drive.commits import Commit
from memrepo_drive.drive import Drive
from memrepo_drive.incoming import Incoming
from memrepo_drive.pushes import place_of
from memrepo_drive.records import Receipt
from memrepo_drive.replaying import replay
from memrepo_notes.adopting import Adoption
from memrepo_notes.files import MEMORY, NEW_MEMORY, changed_paths
from memrepo_notes.limits import Limits
from memrepo_notes.past import Trail
from memrepo_notes.report import summarise
from memrepo_notes.review import review
from memrepo_notes.save import Saved

_AGAIN = "These files were imported before. What has been done to them since stays as it is."


class CheckedImport(Learning[Imported]):
    """It never crosses the bus."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    arrival: SkipValidation[Arrival]
    dry_run: bool


@dataclass
class Importing:
    drive: Drive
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
            return self._answer(card_of(drive, repository.commit_at(receipt.revision)))
        saved = self._merge()
        result = review(before, repository.size, saved, self._trail(), drive.similar, self.limits)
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
            result = review(repository.files, repository.size, saved, self._trail(), drive.similar, self.limits)
            about = commits.about_of(result, self.request.actor.kind, tip.about.epoch)
            about.remarks = remarks if result.paths else []
        about.imported = self._arrival.digest
        placed = ancestry.place_all(new, about.serial, lambda revision: place_of(drive, revision))
        head = history.head if history else None
        tip = repository.commit(saved.files, result.paths, f"Imported: {message}", about, head, executables)
        drive.note(
            Receipt(self.request.operation, "", expires, tip.id), replace(result.trail, pushed=(*placed.values(),))
        )
        del drive.similar
        return self._answer(card.model_copy(update={"revision": tip.id}))

    def _merge(self) -> Saved:
        """Changes nothing of the drive."""
        repository = self.drive.repository
        line = list(repository.back_from(repository.tip))
        undone, undoings = _undone(line)
        line = [commit for commit in line if commit.id not in undone and commit.about.serial not in undoings]
        if any(commit.about.imported == self._arrival.digest for commit in line):
            self._warnings = [Advice(code="imported_before", path=self._arrival.index, detail=_AGAIN)]
            return Saved(repository.files)
        adoption = Adoption(
            repository.files,
            self.drive.past,
            {path for commit in line for path in repository.paths_of(commit)},
            undoings,
            lambda file: repository.objects.kind_of(file.id) is not None,
            self._skipped,
        )
        return adoption.adopt(self._arrival.folder.files, self._arrival.index)

    def _keep(self, history: Incoming) -> dict[str, list[str]]:
        """Adds its objects, and returns the parents of the commits that no push has brought meanwhile."""
        repository = self.drive.repository
        for oid, new in history.objects.items():
            earlier = history.objects.get(new.like or b"")
            like = (new.like, earlier.data if earlier else repository.objects.read(new.like)) if new.like else None
            repository.add(oid, new.kind, new.data, like)
        return {revision: own for revision, own in history.parents.items() if revision not in self.drive.past.pushed}

    def _trail(self) -> Trail:
        tip = self.drive.repository.tip
        return Trail(tip.about.serial + 1, tip.id, self.now, source=self.request.actor.source)

    def _answer(self, card: Card) -> Imported:
        return Imported(
            **{**dict(card), "warnings": [*self._warnings, *card.warnings]},
            skipped=[Skipped(path=path, reason=reason) for path, reason in sorted(self._skipped.items())],
            dry_run=self.request.dry_run,
        )


def _undone(line: list[Commit]) -> tuple[set[str], set[int]]:
    """The imports that were reverted, and the serials of the commits that did it."""
    imports = {commit.id for commit in line if commit.about.imported}
    undoings = {commit.about.serial: commit.about.undoes for commit in line if commit.about.undoes in imports}
    return set(filter(None, undoings.values())), set(undoings)
