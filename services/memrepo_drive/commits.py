"""Commits. The last line of each message holds what a card needs and the two trees do not tell."""

from typing import Literal, NamedTuple

from pydantic import BaseModel

from memrepo_contracts.messages import ActorKind
from memrepo_notes.intent import Intent
from memrepo_notes.remarks import Remark

_TRAILER = b"\n\nMemrepo: "


class About(BaseModel):
    format: Literal[1]
    serial: int
    at: float
    actor: ActorKind
    session: str | None = None
    ancestors: tuple[str, ...] = ()
    drive: str | None = None  # in the first commit, so that no two drives share a revision
    undoes: str | None = None  # a revision
    skipped: list[int] = []  # the steps of a dream that came to nothing
    revised: dict[str, list[str]] = {}  # from the id of an entry to those that it became
    moves: dict[str, str] = {}
    remarks: list[Remark] = []
    # These narrow the history without reading trees. A commit that touched very many lists none.
    paths: list[str] | None = None
    keys: list[str] | None = None

    @property
    def intent(self) -> Intent:
        return Intent.of_commit(self.revised, self.moves)


class Commit(NamedTuple):
    id: str
    tree: bytes
    parent: str | None
    message: str
    about: About

    @property
    def summary(self) -> str:
        return self.message.partition("\n")[0]


def encode(tree: bytes, parent: str | None, message: str, about: About) -> bytes:
    when = f"<memrepo@localhost> {int(about.at)} +0000"
    lines = [
        f"tree {tree.hex()}",
        *([f"parent {parent}"] if parent else []),
        f"author {about.actor} {when}",
        f"committer memrepo {when}",
    ]
    trailer = about.model_dump_json(exclude_defaults=True).encode()
    return "\n".join([*lines, "", message]).encode() + _TRAILER + trailer + b"\n"


def decode(revision: str, data: bytes) -> Commit:
    head, _, body = data.partition(b"\n\n")
    # Ours is always the last line, whatever the writer's message holds.
    message, _, trailer = body.rpartition(_TRAILER)
    tree, second = head.decode().split("\n")[:2]
    parent = second.removeprefix("parent ") if second.startswith("parent ") else None
    return Commit(
        revision,
        bytes.fromhex(tree.removeprefix("tree ")),
        parent,
        message.decode(),
        About.model_validate_json(trailer),
    )
