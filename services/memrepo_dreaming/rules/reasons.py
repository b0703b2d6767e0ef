"""A reason that memrepo words itself, as opposed to one that a model wrote."""

from typing import Self

from memrepo_contracts.dreams import Cause


class Reason(str):
    """An English sentence that carries its code and values, from which a page words it in its reader's language."""

    cause: Cause

    def __new__(cls, sentence: str, code: str, /, **values: int | str) -> Self:
        reason = super().__new__(cls, sentence)
        reason.cause = Cause(code=code, values=values)
        return reason


def cause_of(sentence: str | None) -> Cause | None:
    return sentence.cause if isinstance(sentence, Reason) else None


def stored_reason(sentence: str, cause: Cause | None) -> str:
    """Return a stored sentence with its cause. A model's has none, nor has one that release 0.1.0 stored."""
    return Reason(sentence, cause.code, **cause.values) if cause else sentence
