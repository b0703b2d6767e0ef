from typing import Literal, NamedTuple

Code = Literal[
    "conflict", "context_too_long", "broken_link", "similar_entry", "converted", "no_project", "other_project"
]


class Remark(NamedTuple):
    """What a writer should know of its save. It names entries by id or key, never by their text."""

    code: Code
    path: str
    detail: str
    entry: str | None = None  # the key of the entry in `path` that it is about


def conflict(path: str, detail: str, entry: str | None = None) -> Remark:
    return Remark("conflict", path, detail, entry)
