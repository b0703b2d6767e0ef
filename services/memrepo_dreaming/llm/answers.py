"""The shapes in which the model answers. They are flat, since not every provider takes a union of objects."""

from typing import Literal

from pydantic import BaseModel, Field

ActionKind = Literal["add", "revise", "merge", "remove", "forget", "move", "merge_note", "describe", "flag"]
Omission = Literal["one_off", "taken_back", "not_the_users", "private", "unclear", "known"]
Ruling = Literal["accept", "untrue", "wrong_subject", "not_lasting", "wrong_scope", "unwanted", "loses", "needless"]


class Citation(BaseModel):
    message: str = Field(description="Its label, such as m12.")
    quote: str = Field(description="A few words copied exactly from it.")


class Proposal(BaseModel):
    kind: ActionKind
    evidence: list[Citation] = []
    entries: list[str] = Field([], description="Labels, such as e7, of the entries that it changes or replaces.")
    because_of: list[str] = Field([], description="Labels of other entries that stay and show it to be right.")
    text: str | None = None
    note: str | None = Field(None, description="The path of the note that it writes to or describes.")
    section: str | None = None
    from_note: str | None = Field(None, description="Only for merge_note.")
    reason: str = Field(description="One short sentence for the user.")


class NotKept(BaseModel):
    message: str
    text: str = Field(description="What it was, in a few words.")
    why: Omission = Field(description="`known` if an entry says it already.")


class Proposals(BaseModel):
    off_the_record: list[Citation] = Field([], description="Where the user asks for a conversation not to be kept.")
    actions: list[Proposal]
    left_out: list[NotKept] = []


class Verdict(BaseModel):
    action: str = Field(description="Its label, such as a3.")
    finding: str = Field(description="One sentence on what the evidence shows.")
    verdict: Ruling


class Verdicts(BaseModel):
    verdicts: list[Verdict]
