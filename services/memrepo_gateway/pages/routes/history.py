"""The pages that show cards: the History tab, a session's changes, and a single card."""

from fastapi import Response

from memrepo_contracts.cards import Card
from memrepo_contracts.drive import ListCards
from memrepo_contracts.problems import Problem
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_gateway.session_store import SessionStore, is_of, no_such_session
from memrepo_gateway.sessions import SessionExplainer

routes = router()

_PAGE = 20
_MESSAGES = 500


@routes.get(OF_DRIVE + "/history")
async def show_history(visit: PageRequest, path: str | None = None, cursor: Cursor = None) -> Response:
    page = await drives.list_history(visit, visit.drive, path=path, limit=_PAGE, cursor=cursor)
    older = page.next and visit.urls.page("history", path=path, cursor=page.next)
    return visit.show("history.html", cards=page.cards, older=older, path=path)


@routes.get("/sessions/{session}")
async def show_session(visit: PageRequest, session: str, cursor: Cursor = None, said: Cursor = None) -> Response:
    """Show a session's changes, what it was given and what became of its messages. The changes outlast its record."""
    drive = visit.drive
    if not is_of(session, drive):
        raise no_such_session()
    chain = await visit.use(SessionStore).find(session)
    record = chain.session if chain and chain.session.drive == drive else None
    page = await visit.ask(
        ListCards(
            actor=visit.caller.on_drive(drive),
            drive=drive,
            session=session,
            after=record.first_serial if record else 0,
            limit=_PAGE,
            cursor=cursor,
        )
    )
    older = page.next and visit.urls.own(f"sessions/{session}", cursor=page.next)
    activity = transcript = later = None
    if record and not cursor:
        explainer = visit.use(SessionExplainer)
        chain = await explainer.session_for(visit.caller, session)
        activity = await explainer.activity(visit.caller, chain)
        transcript = await explainer.messages(visit.caller, chain, _MESSAGES, said)
        later = transcript.next and visit.urls.own(f"sessions/{session}", said=transcript.next) + "#left-out"
    values = {"activity": activity, "transcript": transcript, "later": later}
    return visit.show("session.html", record=record, cards=page.cards, older=older, **values)


@routes.get(OF_DRIVE + "/cards/{revision}")
async def show_card(visit: PageRequest, revision: str) -> Response:
    return visit.show("card.html", card=await _card(visit, revision))


@routes.get(OF_DRIVE + "/cards/{revision}/embed")
async def embed_card(visit: PageRequest, revision: str) -> Response:
    """Show one card for a platform's frame. It links to no other page, since the frame is only a card's size."""
    text = Renderer(visit.urls, visit.public_url, links_files=False)
    return visit.show("embed.html", card=await _card(visit, revision), text=text, bare=True)


@routes.post(OF_DRIVE + "/cards/{revision}")
async def revert_card(visit: PageRequest, revision: str) -> Response:
    return redirect(visit.urls.page("history", done=await _revert(visit, revision)))


@routes.post(OF_DRIVE + "/cards/{revision}/embed")
async def revert_embedded(visit: PageRequest, revision: str) -> Response:
    return redirect(visit.urls.page(f"cards/{revision}/embed", done=await _revert(visit, revision)))


async def _revert(visit: PageRequest, revision: str) -> str:
    card = await drives.revert(visit, visit.drive, drives.Revert(revision=revision), visit.field("key"))
    return "reverted" if card.changed else "unchanged"


async def _card(visit: PageRequest, revision: str) -> Card:
    cards = (await drives.list_history(visit, visit.drive, revision=revision, limit=1)).cards
    if not cards or cards[0].revision != revision:
        raise Problem("not_found", "That revision changed nothing.")
    return cards[0]
