"""A drive's dreams, without anything that a user wrote. It is one value, so a change is made whole or not at all.

    queued -> running -> applied -> undone
                      -> held -> applied, unchanged or discarded
                      -> unchanged or failed

Messages count as read only once a dream over them is applied or unchanged. A plan is stored before it is saved, so
whoever finds a dream that was cut off can tell whether to finish it or to fail it.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel

from memrepo_contracts.dreams import DreamHead, Status
from memrepo_contracts.events import Happening
from memrepo_contracts.problems import Problem

_MAX_HELD = 10
# Of each: those that can be undone, and those that changed nothing.
_MAX_KEPT = 100
_MAX_MARKS = 14_000

_OPEN: tuple[Status, ...] = ("queued", "running", "held")


class Page(DreamHead):
    report: str | None = None  # the name of the object with its sessions and its plan
    saving: bool = False  # its plan may be in the drive
    outcome: str | None = None  # the name of the object with its card
    revision: str | None = None
    serial: int = 0  # of that revision
    epoch: int = 0
    through: int = 0  # the position of the last message that it read
    base: int = 0  # the serial of the revision that it read
    capped: bool = False

    @property
    def objects(self) -> list[str]:
        return [name for name in (self.report, self.outcome) if name]


class Lease(BaseModel):
    holder: str
    until: float


class Journal(BaseModel):
    format: Literal[1] = 1
    pages: list[Page] = []  # newest first
    lease: Lease | None = None  # one dream of a drive runs at a time
    read: int = 0
    reviewed: int = 0  # the serial up to which a model has seen the notes
    due: int = 0  # of the last digest
    undone: list[str] = []  # the marks of actions that no dream takes again
    aside: list[str] = []  # and of those that only a dream that is asked for does: held or discarded
    untold: list[Happening] = []  # for the outbox

    def find(self, dream: str) -> Page | None:
        return next((page for page in self.pages if page.id == dream), None)

    def require(self, dream: str) -> Page:
        if page := self.find(dream):
            return page
        raise Problem("not_found", "The drive has no such dream. List its dreams for their ids.")

    def enqueue(self, new: Page) -> Page:
        """One that has not started will read all that a second would, so it stands for both."""
        like = ("queued", new.trigger, new.review)
        found = self.find(new.id) or next((p for p in self.pages if (p.status, p.trigger, p.review) == like), None)
        if found is None:
            self.pages.insert(0, new)
        return found or new

    def enqueue_due(self, new: Page, due: int) -> None:
        if due > self.due:
            self.due = due
            self.enqueue(new)

    def declined(self, page: Page) -> frozenset[str]:
        return frozenset(self.undone + (self.aside if page.trigger == "digest" else []))

    @property
    def caps_in_a_row(self) -> int:
        ended = [page.capped for page in self.pages if page.finished_at]
        return [*ended, False].index(False)

    def end(self, page: Page, status: Status, now: datetime) -> None:
        page.status, page.finished_at, page.saving = status, now, False
        self._announce(page, now)
        if status in ("applied", "unchanged"):
            self.read = max(self.read, page.through)
            if page.model and not page.error:
                self.reviewed = max(self.reviewed, page.base)
        for old in [page for page in self.pages if page.status == "held" and not page.saving][_MAX_HELD:]:
            old.error = f"It was not reviewed before {_MAX_HELD} later dreams were held."
            self.discard(old, now)

    def discard(self, page: Page, now: datetime) -> None:
        if page.status != "discarded":
            page.status = "discarded"
            self._announce(page, now)

    def _announce(self, page: Page, now: datetime) -> None:
        self.untold.append(
            Happening(
                id=f"evt_{uuid4().hex}",
                type="dream.finished",
                at=round(now.timestamp(), 3),
                revision=page.revision,
                actor="dream",
                dream=page.id,
                status=page.status,
            )
        )

    def set_aside(self, marks: Sequence[str]) -> None:
        self.aside = _newest(self.aside, marks)

    def undo(self, page: Page, marks: Sequence[str]) -> None:
        page.status = "undone"
        self.undone = _newest(self.undone, marks)

    def trim(self) -> list[Page]:
        """Drops the oldest, and returns them."""
        ended = [page for page in self.pages if page.status not in _OPEN]
        dropped = [page for page in ended if page.revision][_MAX_KEPT:]
        dropped += [page for page in ended if not page.revision][_MAX_KEPT:]
        self.pages = [page for page in self.pages if page not in dropped]
        return dropped


def _newest(old: list[str], new: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))[-_MAX_MARKS:]
