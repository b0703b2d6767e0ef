"""The conflicts and warnings that are reported to the writer of a save."""

from typing import Literal, NamedTuple

Leftover = Literal["taught_again", "revised_since", "edited_since", "moved_since", "removed_since", "reverted_too"]
Code = (
    Literal["conflict", "context_too_long", "broken_link", "similar_entry", "converted", "no_project", "other_project"]
    | Literal["already_reverted"]
    | Leftover
)

# Why a revert has left something as it was.
LEFTOVERS: dict[str, str] = {
    "taught_again": "An entry stays, since another save has taught it too.",
    "revised_since": "An entry stays, since a later save has revised it.",
    "edited_since": "Some lines stay, since a later save has edited them.",
    "moved_since": "A file stays where it is, since a later save has moved it or taken its place.",
    "removed_since": "Something was not brought back, since another save has removed it.",
    "reverted_too": "An entry was not brought back, since the save that taught it is reverted too.",
}
# The last of those is no shortfall: the entry is as absent as both reverts have asked.
SHORTFALLS = LEFTOVERS.keys() - {"reverted_too"}

# A stored conflict has only its sentence to tell its kind, so each must go on beginning with these words.
_OPENINGS: dict[str, str] = {
    "edited_twice": "An entry was edited in two ways",
    "removed_and_edited": "An entry was removed by one writer",
    "forgotten_and_edited": "An entry was forgotten by one writer",
    "left_out": "An entry was left out",
    "deleted_and_changed": "The file was deleted by one writer",
    "same_lines": "The same lines were changed",
}


class Remark(NamedTuple):
    """A conflict or a warning about a save.

    Remarks are stored in commits and in the log, so the field names must not change. They name entries by id or key and
    never quote them, so that a forgotten entry's text is not kept in them.
    """

    code: Code
    path: str
    detail: str
    entry: str | None = None  # the key of the entry in `path` that it is about


def conflict(path: str, detail: str, entry: str | None = None) -> Remark:
    return Remark("conflict", path, detail, entry)


def kind_of(detail: str) -> str:
    """Return the kind of the conflict that this sentence reports, as a card's `ConflictKind` names it."""
    return next((kind for kind, opening in _OPENINGS.items() if detail.startswith(opening)), "other")


def leftover(code: Leftover, path: str, entry: str | None = None) -> Remark:
    return Remark(code, path, LEFTOVERS[code], entry)


ALREADY_REVERTED = Remark("already_reverted", "MEMORY.md", "That commit is reverted already, so nothing was done.")
