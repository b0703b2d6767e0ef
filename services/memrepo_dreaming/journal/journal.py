"""The journal of a drive's dreams. It is one stored value, so a change to it is atomic. Its only user's text is a path.

    queued -> running -> applied <-> undone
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
from memrepo_dreaming.rules import cause_of

_MAX_HELD = 100
# A journal keeps this many dreams that can be undone, and as many that changed nothing.
_MAX_KEPT = 100
_MAX_MARKS = 14_000
_MAX_SESSIONS = 3_000
_MAX_UNANSWERED = 200

_OPEN: tuple[Status, ...] = ("queued", "running", "held")


class DreamRecord(DreamHead):
    report: str | None = None  # the name of the object with its sessions and its plan
    saving: bool = False  # its plan may be in the drive
    discarding: list[int] = Field(default_factory=list)  # while it is saved, the actions that its approval left out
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

    def set_error(self, reason: str) -> None:
        self.error, self.error_cause = str(reason), cause_of(reason)


class Lease(BaseModel):
    holder: str
    until: float


class Journal(BaseModel):
    format: Literal[1] = 1
    pages: list[DreamRecord] = []  # the dreams, newest first
    lease: Lease | None = None  # one dream of a drive runs at a time
    read: int = 0  # the position up to which every message has been read
    progress: dict[str, int] = {}  # for sessions that were read beyond it: the number of the first unread message
    # The `read` and `progress` that a model goes on from, if the rules have read further in its place.
    model_read: tuple[int, dict[str, int]] | None = None
    tidied: tuple[int, str] = (-1, "")  # a model has seen the notes up to this serial of their last change, and path
    off_the_record: list[str] = []  # the sessions that the user asked not to have remembered
    unanswered: list[str] = []  # the sessions, and the commits of notes, about which a model gave no answer
    due: int = 0  # of the last digest
    undone: list[str] = []  # the marks of actions that were undone
    aside: list[str] = []  # and of those that are held or were discarded
    untold: list[StoredEvent] = []  # the outbox: events that are not published yet

    def find(self, dream: str) -> DreamRecord | None:
        return next((record for record in self.pages if record.id == dream), None)

    def require(self, dream: str) -> DreamRecord:
        if record := self.find(dream):
            return record
        raise Problem("not_found", "The drive has no such dream. List its dreams for their ids.")

    def enqueue(self, new: DreamRecord) -> DreamRecord:
        """Add a dream and return it, or return a like dream that is still queued and will do the same work."""
        like = ("queued", new.trigger, new.review)
        found = self.find(new.id) or next((p for p in self.pages if (p.status, p.trigger, p.review) == like), None)
        if found is None:
            self.pages.insert(0, new)
        return found or new

    def enqueue_due(self, new: DreamRecord, due: int) -> None:
        if due > self.due:
            self.due = due
            self.enqueue(new)

    @property
    def declined(self) -> frozenset[str]:
        """Return the marks of the actions that no dream may take."""
        return frozenset(self.undone + self.aside)

    @property
    def awaits_review(self) -> bool:
        """Whether so many dreams are held that no other may start. None is ever dropped to make room."""
        return sum(record.status == "held" for record in self.pages) >= _MAX_HELD

    def end(self, record: DreamRecord, status: Status, now: datetime) -> None:
        was_held = record.status == "held"
        record.status, record.finished_at, record.saving, record.discarding = status, now, False, []
        self._announce(record, now, None if was_held else (record.usage.input_tokens, record.usage.output_tokens))
        # What a held dream read was counted when it was held. Since then an erasure may have made messages unread.
        if status != "failed" and not was_held:
            self.progress = dict(list(record.progress.items())[-_MAX_SESSIONS:])
            self.read, self.tidied = max(self.read, record.through), max(self.tidied, record.tidied or self.tidied)
        record.progress, record.tidied = {}, None

    def discard(self, record: DreamRecord, now: datetime) -> None:
        if record.status != "discarded":
            record.status = "discarded"
            self._announce(record, now)

    def _announce(self, record: DreamRecord, now: datetime, tokens: tuple[int, int] | None = None) -> None:
        self.untold.append(
            StoredEvent(
                id=f"evt_{uuid4().hex}",
                type="dream.finished",
                at=round(now.timestamp(), 3),
                revision=record.revision,
                actor="dream",
                dream=record.id,
                status=record.status,
                tokens=tokens,
            )
        )

    def set_aside(self, marks: Sequence[str]) -> None:
        self.aside = _newest(self.aside, marks)

    def release(self, marks: Sequence[str]) -> None:
        """Let later dreams take these actions again, since they no longer await review."""
        released = set(marks)
        self.aside = [mark for mark in self.aside if mark not in released]

    def read_again(self, record: DreamRecord) -> None:
        """Count the messages and notes of a held dream as unread, since it was dropped without the user's verdict."""
        if record.since is not None:
            self.read, self.progress, self.tidied = min(self.read, record.since), {}, (-1, "")

    def keep_for_model(self) -> None:
        """Note that what the rules are about to count as read has not been read by a model."""
        if self.model_read is None or self.read < self.model_read[0]:
            self.model_read = self.read, dict(self.progress)

    def rewind_for_model(self) -> None:
        if self.model_read and self.model_read[0] <= self.read:
            self.read, self.progress = self.model_read
        self.model_read = None

    def keep_off_the_record(self, sessions: Iterable[str]) -> None:
        self.off_the_record = list(dict.fromkeys([*self.off_the_record, *sorted(sessions)]))[-_MAX_SESSIONS:]

    def keep_unanswered(self, names: Iterable[str]) -> None:
        self.unanswered = list(dict.fromkeys([*self.unanswered, *sorted(names)]))[-_MAX_UNANSWERED:]

    def undo(self, record: DreamRecord, marks: Sequence[str]) -> None:
        record.status = "undone"
        self.undone = _newest(self.undone, marks)

    def restore(self, record: DreamRecord, marks: Sequence[str]) -> None:
        released = set(marks)
        record.status, self.undone = "applied", [mark for mark in self.undone if mark not in released]

    def clear(self) -> None:
        """Drop every dream. A session that is off the record stays so, and no digest is dreamed twice."""
        self.pages, self.progress, self.tidied, self.undone, self.aside = [], {}, (-1, ""), [], []
        self.model_read = None

    def trim(self) -> list[DreamRecord]:
        """Remove the oldest finished dreams, and return them."""
        ended = [record for record in self.pages if record.status not in _OPEN]
        dropped = [record for record in ended if record.revision][_MAX_KEPT:]
        dropped += [record for record in ended if not record.revision][_MAX_KEPT:]
        self.pages = [record for record in self.pages if record not in dropped]
        return dropped


def _newest(old: list[str], new: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))[-_MAX_MARKS:]
