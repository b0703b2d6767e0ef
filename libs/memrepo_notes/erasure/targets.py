"""Chooses how an erasure's target is recognised outside the notes: in messages, dreams and commit messages."""

from collections.abc import Sequence
from typing import Protocol

from memrepo_notes.erasure.entry_quotes import EntryQuotes
from memrepo_notes.erasure.erased_text import ErasedText


class _Lineage(Protocol):
    wordings: list[str]
    details: list[str]
    others: list[str]


class _Target(Protocol):
    ignore_case: bool
    names: list[str]

    @property
    def texts(self) -> Sequence[str]: ...
    @property
    def lineage(self) -> _Lineage | None: ...


def erased_text_of(target: _Target) -> ErasedText:
    """Return what finds the quotations of an erasure's target."""
    if lineage := target.lineage:
        return EntryQuotes(lineage.wordings, lineage.details, lineage.others, target.texts)
    return ErasedText(target.texts, target.names, ignore_case=target.ignore_case)
