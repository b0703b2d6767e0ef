"""The target of an erasure, and the counts with which each service confirms its part."""

from pydantic import BaseModel, Field


class Target(BaseModel):
    """What to erase: every line that holds a text, or a file or folder."""

    text: str | None = None
    path: str | None = Field(None, description="A file or a folder.")
    names: list[str] = Field([], description="With a path: every name that its files have had.")
    quotes: list[str] = Field([], description="With a path: the lines of its files.")

    @property
    def texts(self) -> list[str]:
        return [*filter(None, [self.text]), *self.quotes]


class Found(BaseModel):
    """What a drive holds of a target."""

    commits: int
    files: int
    lines: list[str] = Field(description="The distinct lines that hold the target, as plain text.")
    paths: list[str] = Field(description="With a path: every name that its files have had.")
    blobs: list[str] = Field([], description="With a path: git's ids of the versions of its files.")


class Rewritten(BaseModel):
    """The drive's new tip, after its history was rewritten."""

    revision: str
    dreams: dict[int, str] = Field(description="The revisions that dreams made, by serial.")


class Count(BaseModel):
    count: int


class Erased(BaseModel):
    """How many lines, files, commits, messages and dreams held what was erased."""

    dry_run: bool
    lines: int = Field(description="Different lines of notes, in any revision.")
    files: int
    commits: int = Field(description="Commits whose message or change held the target.")
    messages: int = Field(description="Messages in transcripts.")
    dreams: int
