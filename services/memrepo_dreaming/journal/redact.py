"""Removes erased text from a dream's report and card."""

from typing import TypeVar

from pydantic import BaseModel

from memrepo_contracts.cards import Card
from memrepo_dreaming.journal.reports import Report
from memrepo_dreaming.plan import Planned
from memrepo_notes.erasure import ErasedText
from memrepo_notes.save import Step

Model = TypeVar("Model", bound=BaseModel)

# Fields that hold our own words and ids.
_OURS = ("kind", "by", "removal", "code", "id", "session")


def report_without(report: Report, needles: ErasedText) -> Report:
    """Return the report without the erased text. Actions keep their positions, by which `skipped` names them."""
    planned = [_planned(one, needles) for one in report.planned]
    return report.model_copy(update={"planned": planned, "left_out": _clean(report.left_out, needles)})


def card_without(card: Card, needles: ErasedText, revision: str) -> Card:
    files = [
        file.model_copy(
            update={name: _clean(getattr(file, name), needles) for name in ("added", "removed", "revised")}
            | {"diff": needles.without(file.diff)}
        )
        for file in card.files
        if not _holds([file.path, file.old_path], needles)
    ]
    remarks = {name: _clean(getattr(card, name), needles) for name in ("conflicts", "warnings")}
    return card.model_copy(update={"revision": revision, "files": files, **remarks})


def _planned(planned: Planned, needles: ErasedText) -> Planned:
    action = planned.action
    may_quote = action.by == "model" or action.kind in ("move", "index", "archive")
    if not _holds(planned.model_dump(include={"step", "unused"}), needles) and not _holds(
        action.model_dump(exclude=None if may_quote else {"reason"}), needles
    ):
        return planned
    update = {
        "reason": "What this was about has been erased." if may_quote else action.reason,
        "before": _clean(action.before, needles),
        "after": _clean(action.after, needles),
        "evidence": _clean(action.evidence, needles),
        "paths": [path for path in action.paths if not needles.found_in(path)],
    }
    return Planned(round=planned.round, action=action.model_copy(update=update), step=Step(), marks=[])


def _clean(items: list[Model], needles: ErasedText) -> list[Model]:
    return [item for item in items if not _holds(item.model_dump(), needles)]


def _holds(value: object, needles: ErasedText) -> bool:
    if isinstance(value, dict):
        return _holds([*(one for name, one in value.items() if name not in _OURS), *value.get("meta", ())], needles)
    if isinstance(value, list | tuple):
        return any(_holds(one, needles) for one in value)
    return isinstance(value, str) and needles.found_in(value)
