"""Entries, and the "Updated memory" card that tells what a commit did."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from memrepo_contracts.messages import ActorKind


class Text(BaseModel):
    path: str
    line: int
    section: str | None = Field(description="The title of the nearest heading above.")
    text: str
    sources: list[str] = []
    added: str | None = None
    meta: dict[str, str] = {}
    details: str = Field("", description="The nested bullets and continuation lines.")


class Entry(Text):
    id: str


class Hit(Text):
    id: str | None = Field(description="Null for a line that is not an entry.")
    score: float


class Revised(BaseModel):
    before: Entry
    after: Entry


class FileChange(BaseModel):
    path: str
    status: Literal["added", "modified", "deleted", "renamed"]
    old_path: str | None = Field(description="Where a renamed file was.")
    added: list[Entry]
    removed: list[Entry]
    revised: list[Revised]
    diff: str
    truncated: bool = Field(
        False, description="The card had no room for all the entries, or for the diff if that is empty."
    )


class Notice(BaseModel):
    path: str
    detail: str
    entry: Entry | None = None


ConflictKind = Literal[
    "edited_twice",
    "removed_and_edited",
    "forgotten_and_edited",
    "left_out",
    "deleted_and_changed",
    "same_lines",
    "other",
]


class Conflict(Notice):
    """What a merge could not decide, as it was at that commit."""

    kind: ConflictKind = "other"
    versions: list[Entry] = Field([], description="The versions of the entry that it left side by side.")


class OpenConflict(BaseModel):
    """Entries that all stand, though they may not all be true."""

    id: str = Field(description="It changes when a version comes, goes or moves.")
    kind: Literal["edited_twice", "contradiction"] = Field(
        description="Saves reworded one entry in different ways, or a dream found that entries contradict each other."
    )
    versions: list[Entry]


class Advice(Notice):
    """A warning about a change that was saved."""

    code: str = Field(
        description="`context_too_long`, `broken_link`, `similar_entry`, `converted`, `no_project` or "
        "`other_project`; of an import also `not_text`, `history_dropped`, `imported_before` or `partial_export`; "
        "of a revert also `taught_again`, `revised_since`, `edited_since`, `moved_since`, `removed_since`, "
        "`reverted_too` or `already_reverted`."
    )


class Reversal(BaseModel):
    """What a revert made of the commit that it names."""

    revision: str = Field(description="The revert's. Its card has what was undone, and reverting it takes that back.")
    of: str = Field(description="The revision that was reverted.")
    at: datetime
    undone: Literal["all", "part", "nothing"]
    restores: bool = Field(description="It took back a revert, and so put a change into effect again.")
    stayed: list[Advice] = Field(description="What it left as it was, and why. The revert's card has them as warnings.")


class Card(BaseModel):
    """What one commit did to a drive's files and entries."""

    revision: str
    changed: bool
    actor: ActorKind
    session: str | None
    drive: str | None = None
    author: str | None = Field(None, description="Who changed a drive that is not their own. Null once deleted.")
    author_drive: str | None = Field(None, description="That person's own drive, which is all that the commit says.")
    at: datetime
    summary: str
    files: list[FileChange]
    conflicts: list[Conflict]
    warnings: list[Advice]
    revert: Reversal | None = Field(None, description="Set if this commit is a revert.")
    reverted: Reversal | None = Field(None, description="Set while this commit is reverted.")


class Skipped(BaseModel):
    path: str
    reason: str


class LoadedNote(BaseModel):
    path: str
    project: str | None = Field(description="Only this project's sessions load it. Null for all sessions.")
    entries: int
    loaded: int = Field(description="How many of the entries fit into the context.")


class SessionLoads(BaseModel):
    """What sessions will start with, of the notes that an import changed."""

    notes: list[LoadedNote]
    other_notes: int = Field(description="How many are only recalled, searched or read.")
    detail: str = Field(description="The same for a person, one statement to a line.")


ImportFormat = Literal["auto", "notes", "claude-code", "mem0"]


class Imported(Card):
    loads: SessionLoads
    skipped: list[Skipped] = Field(description="What was left out, in whole or in part.")
    dry_run: bool


class Cards(BaseModel):
    cards: list[Card]
    next: str | None
