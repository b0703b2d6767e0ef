"""The Dreams tab, which lists, starts, approves, discards and undoes dreams."""

import re
from typing import Annotated, Literal

from fastapi import Query, Response
from pydantic import ValidationError

from memrepo_contracts.dreams import Dream
from memrepo_contracts.problems import Problem
from memrepo_gateway.dreams import routes as dreams
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE

routes = router()

_PAGE = 10
# A dream's own page shows this many changes. The boxes of a longer one are on several pages.
_CHANGES = 2_000
_TICKED = re.compile("action-([0-9]{1,9})")


@routes.get(OF_DRIVE + "/dreams")
async def show_dreams(visit: PageRequest, cursor: Cursor = None) -> Response:
    return visit.show("dreams.html", page=await dreams.list_dreams(visit, visit.drive, _PAGE, cursor))


@routes.get(OF_DRIVE + "/dreams/{dream}")
async def show_dream(visit: PageRequest, dream: str) -> Response:
    return _dream_page(visit, await dreams.read_dream(visit, visit.drive, dream))


@routes.post(OF_DRIVE + "/dreams/{dream}")
async def turn_page(visit: PageRequest, dream: str, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    """Show other changes of a held dream, and keep the choice so far."""
    return _dream_page(visit, await dreams.read_dream(visit, visit.drive, dream), _ticked(visit), start)


@routes.post(OF_DRIVE + "/dreams")
async def start_dream(visit: PageRequest) -> Response:
    await dreams.dream_now(visit, visit.drive, dreams.DreamNow(review="review" in visit.fields))
    return redirect(visit.urls.page("dreams"))


@routes.post(OF_DRIVE + "/dreams/{dream}/approve")
async def approve_dream(visit: PageRequest, dream: str) -> Response:
    """Approve all of a dream or what is ticked. A choice that cannot be saved is shown again."""
    ticked = _ticked(visit)
    try:
        choice = dreams.ChosenActions(actions=sorted(ticked)) if "choose" in visit.fields else None
        approved = await dreams.approve_dream(visit, visit.drive, dream, choice)
    except (Problem, ValidationError) as error:
        if "choose" not in visit.fields or (isinstance(error, Problem) and error.code != "invalid"):
            raise
        held = await dreams.read_dream(visit, visit.drive, dream)
        if held.status != "held":
            raise
        lacking = (at for at, one in enumerate(held.actions) if one.number in ticked and not ticked >= {*one.needs})
        return _dream_page(visit, held, ticked, next(lacking, 0), is_refused=True)
    return redirect(visit.urls.page("dreams", done="approve-chosen" if approved.discarded else "approve"))


@routes.post(OF_DRIVE + "/dreams/{dream}/{verdict}")
async def review_dream(visit: PageRequest, dream: str, verdict: Literal["discard", "undo"]) -> Response:
    card = (await dreams.review(visit, visit.drive, dream, verdict)).card
    undone = card.reverted.undone if card and card.reverted else "all"
    return redirect(visit.urls.page("dreams", done=verdict if undone == "all" else f"undo-{undone}"))


def _dream_page(
    visit: PageRequest, dream: Dream, chosen: set[int] | None = None, start: int = 0, *, is_refused: bool = False
) -> Response:
    """Show a dream, with the boxes of the page that has the action at `start`. Without `chosen`, all are ticked."""
    start = max(min(start, len(dream.actions) - 1), 0) // _CHANGES * _CHANGES
    shown = range(start, min(start + _CHANGES, len(dream.actions)))
    others = (one.number for at, one in enumerate(dream.actions) if at not in shown)
    elsewhere = sum(1 << number for number in others if chosen is None or number in chosen)
    values = {"most": _CHANGES, "chosen": chosen, "shown": shown, "elsewhere": f"{elsewhere:x}"}
    return visit.show("dream.html", 422 if is_refused else 200, dream=dream, is_refused=is_refused, **values)


def _ticked(visit: PageRequest) -> set[int]:
    """Return the numbers of the chosen actions. Those of other pages are the bits of the form's `elsewhere`."""
    elsewhere = visit.fields.get("elsewhere", "0")
    if not re.fullmatch("[0-9a-f]+", elsewhere):
        raise Problem("invalid", "The form is not valid.")
    here = {int(found[1]) for found in map(_TICKED.fullmatch, visit.fields) if found}
    return here | {number for number, bit in enumerate(reversed(f"{int(elsewhere, 16):b}")) if bit == "1"}
