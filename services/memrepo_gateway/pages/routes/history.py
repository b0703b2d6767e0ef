"""The pages that show cards: the History tab, a session's changes, and a single card."""

from typing import Annotated, Literal, NamedTuple

from fastapi import Query, Response

from memrepo_contracts.problems import Problem
from memrepo_contracts.teams import ListedTeam
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.http import MAX_PAGE, Cursor, DriveClient
from memrepo_gateway.mounts import routes as teams
from memrepo_gateway.pages import lookups
from memrepo_gateway.pages.failures import ERASED_SINCE, PageProblem
from memrepo_gateway.pages.render.cards import BRIEF, ONE_FILE, WHOLE, ShownCard, show_card, show_file_cards
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.revert_labels import notice_of
from memrepo_gateway.pages.urls import OF_DRIVE, PageUrls
from memrepo_gateway.session_store import SessionStore, StoredSession, is_of, no_such_session
from memrepo_gateway.sessions import SessionExplainer, cards

routes = router()

_PAGE = 20
_MESSAGES = 500

View = Literal["brief", "whole", "ask"]
Start = Annotated[int, Query(ge=0)]


class _DriveView(NamedTuple):
    """What a card needs of its drive, on a page that shows the cards of several."""

    urls: PageUrls
    text: Renderer
    team: ListedTeam | None


@routes.get(OF_DRIVE + "/history")
async def show_history(
    visit: PageRequest, path: str | None = None, cursor: Cursor = None, was: str | None = None
) -> Response:
    """Show all cards, or those of the file at `path`. `was` is the path that the file had at the cursor."""
    page = await drives.list_history(visit, visit.drive, path=path, limit=_PAGE, cursor=cursor)
    shown, was = show_file_cards(page.cards, was or path) if path else ([*map(show_card, page.cards)], None)
    older = page.next and visit.urls.page("history", path=path, cursor=page.next, was=None if was == path else was)
    conflicts = await lookups.conflicts_of(visit, page.cards)
    return visit.show("history.html", cards=shown, open_conflicts=conflicts, older=older, path=path)


@routes.get("/sessions/{session}")
async def show_session(visit: PageRequest, session: str, cursor: Cursor = None, said: Cursor = None) -> Response:
    """Show a session's changes, what it was given and what became of its messages. The changes outlast its record."""
    drive = visit.drive
    if not is_of(session, drive):
        raise no_such_session()
    chain = await visit.use(SessionStore).find(session)
    record = chain.session if chain and chain.session.drive == drive else None
    shown, following = await _cards_of_session(visit, session, record, cursor)
    older = following and visit.urls.own(f"sessions/{session}", cursor=following)
    activity = transcript = later = None
    if record and not cursor:
        explainer = visit.use(SessionExplainer)
        chain = await explainer.session_for(visit.caller, session)
        activity = await explainer.activity(visit.caller, chain)
        transcript = await explainer.messages(visit.caller, chain, _MESSAGES, said)
        later = transcript.next and visit.urls.own(f"sessions/{session}", said=transcript.next) + "#left-out"
    values = {"activity": activity, "transcript": transcript, "later": later}
    conflicts = await lookups.conflicts_of(visit, (one.card for one, _ in shown))
    return visit.show("session.html", record=record, cards=shown, open_conflicts=conflicts, older=older, **values)


@routes.get(OF_DRIVE + "/cards/{revision}")
async def card_page(
    visit: PageRequest, revision: str, view: View = "whole", path: str | None = None, start: Start = 0
) -> Response:
    return visit.show("card.html", **await _card(visit, revision, view, path, start))


@routes.get(OF_DRIVE + "/cards/{revision}/embed")
async def embed_card(
    visit: PageRequest, revision: str, view: View = "brief", path: str | None = None, start: Start = 0
) -> Response:
    """Show one card for a platform's frame. It links only to more of itself, since the frame is only a card's size."""
    text = Renderer(visit.urls, visit.public_url, links_files=False)
    return visit.show("embed.html", **await _card(visit, revision, view, path, start), text=text, bare=True)


@routes.post(OF_DRIVE + "/cards/{revision}")
async def revert_card(visit: PageRequest, revision: str) -> Response:
    return redirect(visit.urls.page("history", done=await _revert(visit, revision)))


@routes.post(OF_DRIVE + "/cards/{revision}/embed")
async def revert_embedded(visit: PageRequest, revision: str) -> Response:
    return redirect(visit.urls.page(f"cards/{revision}/embed", done=await _revert(visit, revision)))


async def _revert(visit: PageRequest, revision: str) -> str:
    """Revert a commit, or to restore it the revert that the form names. Return the key of the notice."""
    drive, asked = visit.drive, drives.Revert(revision=visit.fields.get("restore", revision))
    try:
        return notice_of((await drives.revert(visit, drive, asked, visit.field("key"))).revert)
    except Problem as problem:
        # The form is from a card that was shown, and only an erasure takes a revision away.
        if problem.code == "not_found":
            raise PageProblem("not_found", ERASED_SINCE) from problem
        raise


async def _card(visit: PageRequest, revision: str, view: View, path: str | None, start: int) -> dict[str, object]:
    """Return a template's values for one card. `start` counts its files, or with a `path` the rows of that file."""
    card = next(iter((await drives.list_history(visit, visit.drive, revision=revision, limit=1)).cards), None)
    if card is None or card.revision != revision:
        raise Problem("not_found", "That revision changed nothing.")
    if path is None:
        shown = show_card(card, BRIEF if view == "brief" else WHOLE._replace(first_file=start))
    else:
        shown, view = show_card(card, ONE_FILE._replace(first_row=start), path=path), "whole"
    return {"card": shown, "view": view, "open_conflicts": await lookups.conflicts_of(visit, [card])}


async def _cards_of_session(
    visit: PageRequest, session: str, record: StoredSession | None, cursor: str | None
) -> tuple[list[tuple[ShownCard, _DriveView]], str | None]:
    """Return a page of what a session saved for its user and for the teams that they are still in, and the cursor."""
    person = visit.viewer.person
    listed = (await teams.list_memberships(visit, person.org, person.user, MAX_PAGE)).teams
    first_serials = {visit.drive: record.first_serial if record else 0}
    mounted = {mount.drive: mount.first_serial for mount in record.mounts} if record else None
    views = {visit.drive: _DriveView(visit.urls, Renderer(visit.urls, visit.public_url), None)}
    for team in (team for team in listed if mounted is None or team.drive in mounted):
        urls, first_serials[team.drive] = visit.urls.of(team.drive), mounted[team.drive] if mounted else 0
        views[team.drive] = _DriveView(urls, Renderer(urls, visit.public_url), team)
    page = await cards.page_of_drives(visit.use(DriveClient), visit.caller, session, first_serials, _PAGE, cursor)
    return [(show_card(card), views[card.drive or visit.drive]) for card in page.cards], page.next
