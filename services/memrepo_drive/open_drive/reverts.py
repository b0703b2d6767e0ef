"""Says which commits are reverted. The commits' trailers are the only record of that, so it is the same everywhere.

A revert names the commit that it undoes, which may be a revert too. Such a chain begins at an **original** commit, and
each of its reverts takes that out of effect or puts it back. The newest decides. A commit counts as reverted while the
original is not as that commit left it.
"""

from itertools import takewhile
from typing import NamedTuple

from memrepo_drive.git import Commit, Repository


class RevertStep(NamedTuple):
    """A commit, and what it did to its original."""

    revision: str
    serial: int
    original: "RevertStep | None"  # None if it is the original
    takes_out: bool

    @property
    def origin(self) -> "RevertStep":
        return self.original or self


class Reverts:
    """Reads the trailers back from the tip, each once, and only as far as it is asked about."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._steps: dict[str, RevertStep] = {}
        self._newest: dict[int, RevertStep] = {}  # by the serial of the original
        self._read: tuple[Commit, int] | None = None  # all after this commit have been read, up to this serial

    def step_of(self, commit: Commit) -> RevertStep:
        """Return the place of any commit in its chain. One that is no revert is its own original."""
        chain = []
        while commit.id not in self._steps and commit.trailer.undoes:
            chain.append(commit)
            commit = self._repository.commit_at(commit.trailer.undoes)
        step = self._steps.get(commit.id) or RevertStep(commit.id, commit.trailer.serial, None, False)
        for one in reversed(chain):
            step = self._steps[one.id] = RevertStep(one.id, one.trailer.serial, step.origin, not step.takes_out)
        return step

    def newest(self, serial: int) -> RevertStep | None:
        """Return the newest revert in the chain of the original with this serial."""
        self._read_after(serial)
        return self._newest.get(serial)

    def reverting(self, commit: Commit) -> RevertStep | None:
        """Return the revert by which a commit is reverted now, or None if it is not."""
        # So a save's own card reads no other commit, which a drive that was loaded from a tip cache may lack.
        if commit.id == self._repository.tip.id:
            return None
        step = self.step_of(commit)
        self._read_after(step.serial)
        newest = self._newest.get(step.origin.serial)
        return newest if newest and newest.takes_out != step.takes_out else None

    def is_revert(self, serial: int) -> bool:
        self._read_after(serial - 1)
        return any(step.serial == serial for step in self._steps.values())

    def all(self) -> list[RevertStep]:
        """Return every revert, oldest first."""
        self._read_after(0)
        return sorted(self._steps.values(), key=lambda step: step.serial)

    def _read_after(self, serial: int) -> None:
        repository, tip = self._repository, self._repository.tip
        oldest, newest = self._read or (tip, tip.trailer.serial)
        for commit in takewhile(lambda one: one.trailer.serial > newest, repository.back_from(tip)):
            self._note(commit)
        while oldest.parent and oldest.trailer.serial > serial:
            self._note(oldest)
            oldest = repository.commit_at(oldest.parent)
        self._read = oldest, tip.trailer.serial

    def _note(self, commit: Commit) -> None:
        if commit.trailer.undoes:
            step = self.step_of(commit)
            if step.serial > self._newest.get(step.origin.serial, step.origin).serial:
                self._newest[step.origin.serial] = step
