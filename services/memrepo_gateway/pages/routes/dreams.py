"""The Dreams tab, which lists, starts, approves, discards and undoes dreams."""

import re
from typing import Literal

from fastapi import Response
from pydantic import ValidationError

from memrepo_contracts.problems import Problem
from memrepo_gateway.dreams import routes as dreams
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE

routes = router()

_PAGE = 10
_TICKED = re.compile("action-([0-9]{1,9})")


@routes.get(OF_DRIVE + "/dreams")
async def show_dreams(visit: PageRequest, cursor: Cursor = None) -> Response:
    return visit.show("dreams.html", page=await dreams.list_dreams(visit, visit.drive, _PAGE, cursor))


@routes.get(OF_DRIVE + "/dreams/{dream}")
async def show_dream(visit: PageRequest, dream: str) -> Response:
    return visit.show("dream.html", dream=await dreams.read_dream(visit, visit.drive, dream), chosen=None)


@routes.post(OF_DRIVE + "/dreams")
async def start_dream(visit: PageRequest) -> Response:
    await dreams.dream_now(visit, visit.drive, dreams.DreamNow(review="review" in visit.fields))
    return redirect(visit.urls.page("dreams"))


@routes.post(OF_DRIVE + "/dreams/{dream}/approve")
async def approve_dream(visit: PageRequest, dream: str) -> Response:
    """Approve all of a dream or what is ticked. A choice that cannot be saved is shown again."""
    ticked = [int(found[1]) for found in map(_TICKED.fullmatch, visit.fields) if found]
    try:
        choice = dreams.ChosenActions(actions=ticked) if "choose" in visit.fields else None
        approved = await dreams.approve_dream(visit, visit.drive, dream, choice)
    except (Problem, ValidationError) as error:
        if "choose" not in visit.fields or (isinstance(error, Problem) and error.code != "invalid"):
            raise
        held = await dreams.read_dream(visit, visit.drive, dream)
        if held.status != "held":
            raise
        return visit.show("dream.html", 422, dream=held, chosen=set(ticked))
    return redirect(visit.urls.page("dreams", done="approve-chosen" if approved.discarded else "approve"))


@routes.post(OF_DRIVE + "/dreams/{dream}/{verdict}")
async def review_dream(visit: PageRequest, dream: str, verdict: Literal["discard", "undo"]) -> Response:
    card = (await dreams.review(visit, visit.drive, dream, verdict)).card
    undone = card.reverted.undone if card and card.reverted else "all"
    return redirect(visit.urls.page("dreams", done=verdict if undone == "all" else f"undo-{undone}"))
