"""The changes that a save is made of."""

from typing import Annotated, Literal

from pydantic import Field

from memrepo_contracts.ids import ProjectId
from memrepo_contracts.messages import Body

Description = Annotated[str | None, Field(description="One line on what the note holds, for its link in the index.")]


class Remember(Body):
    """Adds an entry, unless its section has that text already."""

    op: Literal["remember"]
    text: str
    path: str | None = Field(None, description="Takes precedence over `scope`. A new note is linked from the index.")
    scope: Literal["project", "user"] | None = Field(
        None, description="The project's note, which is the default where there is a project, or else MEMORY.md."
    )
    section: str | None = Field(None, description="The title of a heading, which is added if it is missing.")
    description: Description = None
    added: str | None = Field(
        None, max_length=64, description="With a platform key, when it was first learned: an ISO 8601 date or time."
    )
    source: str | None = Field(None, description="With a platform key, a link or an id for where it was learned.")


class Revise(Body):
    """Replaces an entry's text."""

    op: Literal["revise"]
    entry: str
    text: str


class Forget(Body):
    """Removes an entry, whatever others did to it meanwhile."""

    op: Literal["forget"]
    entry: str


class Write(Body):
    """Writes a whole file, merged from `base`. Without `base` it can only create the file."""

    op: Literal["write"]
    path: str
    content: str
    encoding: Literal["utf-8", "base64"] = "utf-8"
    description: Description = None


class Move(Body):
    """Moves a file, and updates the links to it."""

    op: Literal["move"]
    path: str
    to: str


class Delete(Body):
    """Deletes a file and its link in the index."""

    op: Literal["delete"]
    path: str


Change = Annotated[Remember | Revise | Forget | Write | Move | Delete, Field(discriminator="op")]


class ChangeSet(Body):
    changes: list[Change] = Field(min_length=1, fail_fast=True)
    base: str | None = Field(None, description="The revision that the writer read.")
    message: str | None = Field(None, description="The commit message, whose first line is the card's summary.")
    project: ProjectId | None = Field(None, description="The project to save in. A session's own by default.")
