"""A drive's dreams, without anything that a user wrote. It is one value, so a change is made whole or not at all.

    queued -> running -> applied -> undone
                      -> held -> applied, unchanged or discarded
                      -> unchanged or failed

Messages count as read once a dream over them is applied, unchanged or held, so that no other dream acts on what awaits
review or was discarded. A plan is stored before it is saved, so whoever finds a dream that was cut off can tell whether
to finish it or to fail it.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from memrepo_contracts.dreams import DreamHead, Status
from memrepo_contracts.events import StoredEvent
from memrepo_contracts.problems import Problem

_MAX_HELD = 10
# Of each: those that can be undone, and those that changed nothing.
_MAX_KEPT = 100
_MAX_MARKS = 14_000
_MAX_SESSIONS = 3_000

_OPEN: tuple[Status, ...] = ("queued", "running", "held")


class Page(DreamHead):
    report: str | None = None  # the name of the object with its sessions and its plan
    saving: bool = False  # its plan may be in the drive
    outcome: str | None = None  # the name of the object with its card
    revision: str | None = None
    serial: int = 0  # of that revision
    epoch: int = 0
    base: int = 0  # the serial of the revision that it read
    since: int | None = None  # the journal's `read` when it began
    # What the journal's `read`, `progress` and `tidied` become when it ends.
    through: int = 0
    progress: dict[str, int] = Field(default_factory=dict)
    tidied: tuple[int, str] | None = None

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
    read: int = 0  # the position up to which every message has been read
    progress: dict[str, int] = {}  # for sessions that were read beyond it: the number of the first unread message
    tidied: tuple[int, str] = (-1, "")  # a model has seen the notes up to this serial of their last change, and path
    off_the_record: list[str] = []  # the sessions that the user asked not to have remembered
    due: int = 0  # of the last digest
    undone: list[str] = []  # the marks of actions that were undone
    aside: list[str] = []  # and of those that are held or were discarded
    untold: list[StoredEvent] = []  # for the outbox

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

    @property
    def declined(self) -> frozenset[str]:
        """The marks of the actions that no dream takes."""
        return frozenset(self.undone + self.aside)

    def end(self, page: Page, status: Status, now: datetime) -> None:
        was_held = page.status == "held"
        page.status, page.finished_at, page.saving = status, now, False
        self._announce(page, now)
        if status != "failed":
            # An approval may come after later dreams, which have read further.
            self.progress = self.progress if was_held else dict(list(page.progress.items())[-_MAX_SESSIONS:])
            self.read, self.tidied = max(self.read, page.through), max(self.tidied, page.tidied or self.tidied)
        page.progress = {}
        for old in [page for page in self.pages if page.status == "held" and not page.saving][_MAX_HELD:]:
            old.error = f"It was not reviewed before {_MAX_HELD} later dreams were held."
            self.discard(old, now)

    def discard(self, page: Page, now: datetime) -> None:
        if page.status != "discarded":
            page.status = "discarded"
            self._announce(page, now)

    def _announce(self, page: Page, now: datetime) -> None:
        self.untold.append(
            StoredEvent(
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

    def release(self, marks: Sequence[str]) -> None:
        """Let later dreams take these actions again, since they no longer await review."""
        released = set(marks)
        self.aside = [mark for mark in self.aside if mark not in released]

    def read_again(self, page: Page) -> None:
        """Count the messages of a held dream as unread, since it was dropped without the user's verdict."""
        if page.since is not None:
            self.read, self.progress = min(self.read, page.since), {}

    def keep_off_the_record(self, sessions: Iterable[str]) -> None:
        self.off_the_record = list(dict.fromkeys([*self.off_the_record, *sorted(sessions)]))[-_MAX_SESSIONS:]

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
