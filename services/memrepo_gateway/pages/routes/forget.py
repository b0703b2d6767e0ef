"""The buttons that take entries out of a note: Forget, "Keep this one", and Undo for either.

Each returns to the page that it was on, which says what happened. One that is pressed twice acts once, and one on a
page that is out of date changes nothing that the person has not seen.
"""

from fastapi import Response

from memrepo_contracts.cards import Card
from memrepo_contracts.changes import ChangeSet, Forget
from memrepo_contracts.drive import FollowEntry, SaveChanges
from memrepo_contracts.problems import Problem
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.pages import outcomes
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE

routes = router()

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
            return _back(visit, "forgot", card.revision, removed[0].id if await _is_gone(visit, removed[0].id) else "")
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
    return _back(visit, "kept", card.revision) if card.changed else _back(visit, "kept_all")


@routes.post(OF_DRIVE + "/undo")
async def undo(visit: PageRequest) -> Response:
    card = await drives.revert(visit, visit.drive, drives.Revert(revision=visit.field("revision")), visit.field("key"))
    if card.revert is None:
        return _back(visit, "undone_nothing", visit.field("revision"))
    return _back(visit, _UNDONE[card.revert.undone], card.revision)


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


async def _is_gone(visit: PageRequest, entry: str) -> bool:
    try:
        followed = await visit.ask(FollowEntry(actor=visit.actor, drive=visit.drive, entry=entry, path=None))
    except Problem as problem:
        if problem.code != "not_found":
            raise
        return True
    return followed.revision is not None


def _back(visit: PageRequest, code: outcomes.Code, revision: str = "", entry: str = "") -> Response:
    urls, at, back = visit.urls, visit.fields.get("at", ""), visit.fields.get("back", "")
    if not back.startswith(f"{urls.base}/"):
        back = "" if visit.url.path.endswith("/search") else urls.home
    response = redirect(f"{back}#outcome")
    place = int(at) if at.isascii() and at.isdigit() and len(at) < 10 else 0
    outcomes.send(response, visit, urls.base, outcomes.ButtonOutcome(code, urls.mount, place, revision, entry))
    return response
