"""Commits. The last line of each message holds what a card needs and the two trees do not tell."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from memrepo_contracts.messages import ActorKind
from memrepo_notes.diff.tombstones import KnownEdits
from memrepo_notes.remarks import Remark
from memrepo_notes.save.checks import CheckedSave

_TIME = re.compile(rb"^(?:author|committer) .*> +(\d+) [-+]\d+$", re.MULTILINE)
_ENCODING = re.compile(rb"^encoding ([\w-]{1,32})$", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MAX_LISTED = 64
_TRAILER = b"\n\nMemrepo: "


class CommitTrailer(BaseModel):
    format: Literal[1]
    serial: int
    at: float
    actor: ActorKind
    session: str | None = None
    ancestors: tuple[str, ...] = ()
    author: str | None = None  # the own drive of a person who changed another
    epoch: int = 0  # how often the history has been rewritten
    drive: str | None = None  # in the first commit, so that no two drives share a revision
    undoes: str | None = None  # a revision
    imported: str | None = None  # a digest of the files that an import brought
    replayed: bool = False  # that import also made every commit before this one
    skipped: list[int] = Field(default_factory=list)  # the steps of a dream that came to nothing
    revised: dict[str, list[str]] = {}  # from the id of an entry to those that it became
    moves: dict[str, str] = {}
    remarks: list[Remark] = []
    # These narrow the history without reading trees. A commit that touched very many lists none.
    paths: list[str] | None = None
    keys: list[str] | None = None

    @property
    def intent(self) -> KnownEdits:
        return KnownEdits.of_commit(self.revised, self.moves)


class Commit(NamedTuple):
    id: str
    tree: bytes
    parent: str | None
    message: str
    about: CommitTrailer

    @property
    def summary(self) -> str:
        return self.message.partition("\n")[0]


def about_of(result: CheckedSave, actor: ActorKind, epoch: int) -> CommitTrailer:
    keys = {entry.key for file in result.files for entry in file.entries}
    return CommitTrailer(
        format=1,
        serial=result.record.serial,
        at=result.record.at,
        actor=actor,
        session=result.record.session,
        epoch=epoch,
        revised=result.revised,
        moves=result.record.moves,
        remarks=result.remarks,
        paths=sorted(result.paths) if len(result.paths) <= _MAX_LISTED else None,
        keys=sorted(keys) if len(keys) <= _MAX_LISTED else None,
    )


def encode(tree: bytes, parents: Sequence[str], message: str, about: CommitTrailer) -> bytes:
    when = f"<memrepo@localhost> {int(about.at)} +0000"
    lines = [
        f"tree {tree.hex()}",
        *(f"parent {parent}" for parent in parents),
        f"author {about.actor} {when}",
        f"committer memrepo {when}",
    ]
    trailer = about.model_dump_json(exclude_defaults=True).encode()
    return "\n".join([*lines, "", message]).encode() + _TRAILER + trailer + b"\n"


def links_of(data: bytes) -> tuple[bytes, list[str]]:
    """The tree and the parents of any commit."""
    tree, *rest = data.partition(b"\n\n")[0].split(b"\n")
    parents = [line[7:].decode().lower() for line in takewhile(lambda line: line.startswith(b"parent "), rest)]
    return bytes.fromhex(tree.removeprefix(b"tree ").decode()), parents


def about_claimed_by(data: bytes) -> CommitTrailer | None:
    """Of any commit that carries the last line of one of ours, as a copy of it does."""
    _, found, trailer = data.rpartition(_TRAILER)
    with suppress(ValidationError):
        return CommitTrailer.model_validate_json(trailer) if found else None
    return None


def without_trailer(data: bytes) -> bytes:
    return data.rpartition(_TRAILER)[0] + b"\n" if about_claimed_by(data) else data


def times_of(data: bytes) -> tuple[int, int]:
    """When any commit was written, and when it was last changed."""
    authored, committed = map(int, _TIME.findall(data.partition(b"\n\n")[0])[:2])
    return authored, committed


def summary_of(data: bytes, chars: int) -> str:
    """The subject of any commit, as one printable line."""
    return _UNPRINTABLE.sub(" ", _subject_of(data)[:chars]).strip()


def _subject_of(data: bytes) -> str:
    head, _, body = data.partition(b"\n\n")
    line, named = body.strip().partition(b"\n")[0], _ENCODING.search(head)
    with suppress(LookupError, ValueError):
        return line.decode(named[1].decode() if named else "utf-8").encode(errors="replace").decode()
    return line.decode("windows-1252", "replace")


def decode(revision: str, data: bytes) -> Commit:
    """One of ours."""
    # The trailer is always the last line, whatever the writer's message holds.
    message, _, trailer = data.partition(b"\n\n")[2].rpartition(_TRAILER)
    tree, parents = links_of(data)
    return Commit(
        revision, tree, next(iter(parents), None), message.decode(), CommitTrailer.model_validate_json(trailer)
    )
