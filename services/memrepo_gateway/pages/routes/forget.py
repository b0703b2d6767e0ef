"""The buttons that take entries out of a note: Forget, "Keep this one", and Undo for either.

Each returns to the page that it was on, which says what happened. One that is pressed twice acts once, and one on a
page that is out of date changes nothing that the person has not seen.
"""

import re

from fastapi import Response

from memrepo_contracts.cards import Card
from memrepo_contracts.changes import ChangeSet, Forget
from memrepo_contracts.drive import FollowEntry, ListCards, SaveChanges
from memrepo_contracts.problems import Problem
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.pages import outcomes
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE

routes = router()

# So many commits of one millisecond are looked through.
_SAME_MOMENT = 8
_UNDONE: dict[str, outcomes.Code] = {"all": "undone", "part": "undone_part", "nothing": "undone_nothing"}


@routes.post(OF_DRIVE + "/forget")
async def forget(visit: PageRequest) -> Response:
    entry = visit.field("entry")
    try:
        card = await _forget(visit, entry, visit.field("base"), visit.field("key"))
        # The browser's Back button can bring back a form that was sent, and whose change has been undone.
        while card.reverted:
            card = await _forget(visit, entry, card.reverted.revision, card.reverted.revision)
        if removed := [one for file in card.files for one in file.removed]:
            # A twin below it has taken over its id, and must not be offered for erasing in its place.
            return _back(visit, "forgot", card, removed[0].id if await _is_gone(visit, removed[0].id) else "")
    except Problem as problem:
        if problem.code not in ("mismatch", "unknown_base", "not_found"):
            raise
    return _back(visit, "gone" if await _is_gone(visit, entry) else "changed")


@routes.post(OF_DRIVE + "/conflicts/{conflict}")
async def settle(visit: PageRequest, conflict: str) -> Response:
    drive, keep = visit.drive, drives.Settlement(keep=visit.field("keep").split())
    try:
        card = await drives.settle_conflict(visit, drive, conflict, keep, visit.field("key"))
        while card.reverted:
            card = await drives.settle_conflict(visit, drive, conflict, keep, f"{card.reverted.revision} {keep.keep}")
    except Problem as problem:
        if problem.code != "not_found":
            raise
        return _back(visit, "outdated")
    return _back(visit, "kept", card) if card.changed else _back(visit, "kept_all")


@routes.post(OF_DRIVE + "/undo")
async def undo(visit: PageRequest) -> Response:
    saved = await _own_save(visit, _number(visit, "saved_at"), visit.field("revision"))
    if saved is None:
        return _back(visit, "erased")
    key = f"{visit.field('key')} {saved.revision}"
    card = await drives.revert(visit, visit.drive, drives.Revert(revision=saved.revision), key)
    return _back(visit, _UNDONE[card.revert.undone], card) if card.revert else _back(visit, "undone_nothing", saved)


@routes.post(OF_DRIVE + "/search")
async def press_in_hits(visit: PageRequest) -> Response:
    """The hits' forms are sent to the search's own address, so that the redirect need not name the query."""
    return await (forget(visit) if "entry" in visit.fields else undo(visit))


async def _forget(visit: PageRequest, entry: str, base: str, key: str) -> Card:
    """Forget the entry as it was at `base`. Its id alone could by now be that of another with the same words."""
    return await visit.ask(
        SaveChanges(
            actor=visit.actor,
            drive=visit.drive,
            save=ChangeSet(changes=[Forget(op="forget", entry=entry)], base=base),
            as_read=True,
            operation=visit.caller.operation(f"{key} {entry}"),
            keyed=True,
        )
    )


async def _own_save(visit: PageRequest, saved_at: int, revision: str) -> Card | None:
    """Return the card of what a button saved, or None if all that it changed has been erased.

    An erasure gives every commit a new id and keeps its time, so the commit is then found by that.
    """
    request = ListCards(actor=visit.actor, drive=visit.drive, limit=1, cursor=None)
    try:
        cards = (await visit.ask(request.model_copy(update={"revision": revision}))).cards
        return next((card for card in cards if card.revision == revision), None)
    except Problem as problem:
        if problem.code not in ("not_found", "unknown_base"):
            raise
    request.before, request.limit = (saved_at + 0.5) / 1_000, _SAME_MOMENT
    own = [
        card
        for card in (await visit.ask(request)).cards
        if (_milliseconds(card), card.actor) == (saved_at, "viewer") and card.author_drive in (None, visit.viewer.drive)
    ]
    return own[0] if len(own) == 1 else None


def _milliseconds(card: Card) -> int:
    return round(card.at.timestamp() * 1_000)


def _number(visit: PageRequest, name: str) -> int:
    given = visit.fields.get(name, "")
    return int(given) if re.fullmatch("[0-9]{1,15}", given) else 0


async def _is_gone(visit: PageRequest, entry: str) -> bool:
    try:
        followed = await visit.ask(FollowEntry(actor=visit.actor, drive=visit.drive, entry=entry, path=None))
    except Problem as problem:
        if problem.code != "not_found":
            raise
        return True
    return followed.revision is not None


def _back(visit: PageRequest, code: outcomes.Code, card: Card | None = None, entry: str = "") -> Response:
    urls, back = visit.urls, visit.fields.get("back", "")
    if not back.startswith(f"{urls.base}/"):
        back = "" if visit.url.path.endswith("/search") else urls.home
    response = redirect(f"{back}#outcome")
    revision, saved_at = (card.revision, _milliseconds(card)) if card else ("", 0)
    outcome = outcomes.ButtonOutcome(code, urls.mount, _number(visit, "at"), revision, saved_at, entry)
    outcomes.send(response, visit, urls.base, outcome)
    return response
