"""The Dreams tab, which lists, starts, approves, discards and undoes dreams."""

from typing import Literal

from fastapi import Response

from memrepo_gateway.dreams import routes as dreams
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE

routes = router()

_PAGE = 10


@routes.get(OF_DRIVE + "/dreams")
async def show_dreams(visit: PageRequest, cursor: Cursor = None) -> Response:
    return visit.show("dreams.html", page=await dreams.list_dreams(visit, visit.drive, _PAGE, cursor))


@routes.get(OF_DRIVE + "/dreams/{dream}")
async def show_dream(visit: PageRequest, dream: str) -> Response:
    return visit.show("dream.html", dream=await dreams.read_dream(visit, visit.drive, dream))


@routes.post(OF_DRIVE + "/dreams")
async def start_dream(visit: PageRequest) -> Response:
    await dreams.dream_now(visit, visit.drive, dreams.DreamNow(review="review" in visit.fields))
    return redirect(visit.urls.page("dreams"))


@routes.post(OF_DRIVE + "/dreams/{dream}/{verdict}")
async def review_dream(visit: PageRequest, dream: str, verdict: Literal["approve", "discard", "undo"]) -> Response:
    card = (await dreams.review(visit, visit.drive, dream, verdict)).card
    undone = card.reverted.undone if card and card.reverted else "all"
    return redirect(visit.urls.page("dreams", done=verdict if undone == "all" else f"undo-{undone}"))
