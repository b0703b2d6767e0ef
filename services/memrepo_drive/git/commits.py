"""Encodes and parses git commits.

The service's own commits end in a `Memrepo:` line of JSON, the trailer. It holds what a card needs and a diff of the
two trees cannot tell. A pushed or imported commit may carry any trailer, so that one is only a claim.
"""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from memrepo_contracts.messages import ActorKind
from memrepo_notes.diff import KnownEdits
from memrepo_notes.remarks import Remark
from memrepo_notes.save import CheckedSave

_TIME = re.compile(rb"^(?:author|committer) .*> +(\d+) [-+]\d+$", re.MULTILINE)
_ENCODING = re.compile(rb"^encoding ([\w-]{1,32})$", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_MAX_LISTED = 64
_TRAILER = b"\n\nMemrepo: "


class CommitTrailer(BaseModel):
    """The JSON of a commit's `Memrepo:` line. The field names are stored, and must not change."""

    format: Literal[1]
    serial: int  # the commit's number on the line of first parents, from 0
    at: float
    actor: ActorKind
    session: str | None = None
    ancestors: tuple[str, ...] = ()
    author: str | None = None  # the personal drive of someone who wrote to a shared one
    epoch: int = 0  # how often the history has been rewritten
    drive: str | None = None  # in the first commit, so that no two drives share a revision
    undoes: str | None = None  # the revision that this commit reverts
    imported: str | None = None  # a hash of the files that an import brought
    replayed: bool = False  # that import also made every commit before this one
    skipped: list[int] = Field(default_factory=list)  # the steps of a dream that changed nothing
    revised: dict[str, list[str]] = {}  # from the id of an entry to those that it became
    moves: dict[str, str] = {}
    # By key, when an entry was learned if that was not at `at`. None stands for a day that the writer gave.
    learned: dict[str, float | None] = {}
    remarks: list[Remark] = []
    # The paths and entry keys that changed, to filter the history without reading trees. None if there are too many.
    paths: list[str] | None = None
    keys: list[str] | None = None

    @property
    def known_edits(self) -> KnownEdits:
        """The revisions and moves that the commit is known to have made."""
        return KnownEdits.of_commit(self.revised, self.moves)


class Commit(NamedTuple):
    """One of the service's own commits. `parent` is its first parent."""

    id: str
    tree: bytes
    parent: str | None
    message: str
    trailer: CommitTrailer

    @property
    def summary(self) -> str:
        return self.message.partition("\n")[0]


def trailer_of(result: CheckedSave, actor: ActorKind, epoch: int) -> CommitTrailer:
    """Build the trailer for a change that has passed its checks."""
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


def learned_in(result: CheckedSave, times: Mapping[str, float | None]) -> dict[str, float | None]:
    """Return a trailer's `learned`: those of the times whose entries the change has written."""
    written = {entry.key for file in result.files for entry in file.entries} if times else set()
    return {key: at for key, at in times.items() if key in written}


def encode(tree: bytes, parents: Sequence[str], message: str, trailer: CommitTrailer) -> bytes:
    when = f"<memrepo@localhost> {int(trailer.at)} +0000"
    lines = [
        f"tree {tree.hex()}",
        *(f"parent {parent}" for parent in parents),
        f"author {trailer.actor} {when}",
        f"committer memrepo {when}",
    ]
    encoded = trailer.model_dump_json(exclude_defaults=True).encode()
    return "\n".join([*lines, "", message]).encode() + _TRAILER + encoded + b"\n"


def tree_and_parents(data: bytes) -> tuple[bytes, list[str]]:
    """Return the tree id and the parents of a raw commit, whoever wrote it."""
    tree, *rest = data.partition(b"\n\n")[0].split(b"\n")
    parents = [line[7:].decode().lower() for line in takewhile(lambda line: line.startswith(b"parent "), rest)]
    return bytes.fromhex(tree.removeprefix(b"tree ").decode()), parents


def claimed_trailer(data: bytes) -> CommitTrailer | None:
    """Return the trailer of a raw commit that anyone may have written, or None if it has no valid one."""
    _, found, encoded = data.rpartition(_TRAILER)
    with suppress(ValidationError):
        return CommitTrailer.model_validate_json(encoded) if found else None
    return None


def without_trailer(data: bytes) -> bytes:
    return data.rpartition(_TRAILER)[0] + b"\n" if claimed_trailer(data) else data


def times_of(data: bytes) -> tuple[int, int]:
    """Return the author time and the committer time of a raw commit."""
    authored, committed = map(int, _TIME.findall(data.partition(b"\n\n")[0])[:2])
    return authored, committed


def summary_of(data: bytes, chars: int) -> str:
    """Return the subject of a raw commit as one printable line of at most `chars` characters."""
    return _UNPRINTABLE.sub(" ", _subject_of(data)[:chars]).strip()


def _subject_of(data: bytes) -> str:
    head, _, body = data.partition(b"\n\n")
    line, named = body.strip().partition(b"\n")[0], _ENCODING.search(head)
    with suppress(LookupError, ValueError):
        return line.decode(named[1].decode() if named else "utf-8").encode(errors="replace").decode()
    return line.decode("windows-1252", "replace")


def decode(revision: str, data: bytes) -> Commit:
    """Parse one of the service's own commits."""
    # The trailer is always the last line, whatever the writer's message holds.
    message, _, encoded = data.partition(b"\n\n")[2].rpartition(_TRAILER)
    tree, parents = tree_and_parents(data)
    return Commit(
        revision, tree, next(iter(parents), None), message.decode(), CommitTrailer.model_validate_json(encoded)
    )
