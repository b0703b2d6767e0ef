"""The conflicts and warnings that are reported to the writer of a save."""

from typing import Literal, NamedTuple

Code = Literal[
    "conflict", "context_too_long", "broken_link", "similar_entry", "converted", "no_project", "other_project"
]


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
