"""What is erased, and the requests with which each service confirms that it is gone from its own state."""

from pydantic import BaseModel, Field


class Target(BaseModel):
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
    lines: list[str] = Field(description="The different ones, as plain text.")
    paths: list[str] = Field(description="With a path: every name that its files have had.")
    blobs: list[str] = Field([], description="With a path: git's ids of the versions of its files.")


class Rewritten(BaseModel):
    revision: str
    dreams: dict[int, str] = Field(description="The revisions that dreams made, by serial.")


class Count(BaseModel):
    count: int


class Erased(BaseModel):
    """Of what held it."""

    dry_run: bool
    lines: int = Field(description="Different lines of notes, in any revision.")
    files: int
    commits: int = Field(description="Those whose message or change held it.")
    messages: int = Field(description="In transcripts.")
    dreams: int
