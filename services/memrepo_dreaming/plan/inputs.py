"""The inputs of a dream's plan: the notes, the unread messages, the history and the use of notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cached_property

from memrepo_contracts.activity import NoteUse, Transcript
from memrepo_contracts.drive import Outline
from memrepo_notes.files import Files
from memrepo_notes.limits import Limits


@dataclass(frozen=True)
class DreamInputs:
    files: Files
    now: float
    transcripts: Sequence[Transcript] = ()  # one for each session, with its unread messages
    earlier: Sequence[Transcript] = ()  # all that are stored, if an unread message is dated before the last dream
    commits: Sequence[Outline] = ()  # newest first
    sources: Mapping[str, Sequence[str]] = field(default_factory=dict)  # of entries whose lines name none, by id
    note_use: NoteUse = field(default_factory=NoteUse)
    declined: frozenset[str] = frozenset()  # the marks of actions that the user does not want
    off_the_record: frozenset[str] = frozenset()  # the sessions that the user has asked not to have remembered
    limits: Limits = field(default_factory=Limits)
    other_bytes: int = 0  # the size of the files that are not notes, which are empty in `files`
    guidance: str | None = None  # the organization's, on what to keep and what never to keep
    stale_days: float = 90
    stale_sessions: int = 20

    @property
    def today(self) -> date:
        return day_at(self.now)

    @cached_property
    def last_commits(self) -> dict[str, Outline]:
        """Return the newest commit that touched each path."""
        return {path: commit for commit in reversed(self.commits) for path in commit.paths}


def day_at(seconds: float) -> date:
    return datetime.fromtimestamp(seconds, UTC).date()
