"""An entry's page. Its address goes on working when the entry is moved, revised, merged or forgotten."""

from textwrap import dedent

from fastapi import Response
from markupsafe import Markup

from memrepo_contracts.drive import FollowEntry
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.http import Cursor
from memrepo_gateway.pages import lookups
from memrepo_gateway.pages.render.cards import show_entry_cards
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_notes.files import key_in

routes = router()

_PAGE = 20


@routes.get(OF_DRIVE + "/entries/{entry}")
async def show_entry(
    visit: PageRequest, entry: str, path: str | None = None, cursor: Cursor = None, was: str = ""
) -> Response:
    # The revision is read first, so that Forget never acts on a later state than the page shows.
    base, sizes = await lookups.file_sizes(visit)
    followed = await visit.ask(FollowEntry(actor=visit.actor, drive=visit.drive, entry=entry, path=path))
    found = followed.entry
    if followed.revision:
        return visit.show("gone.html", entry=found, path=found.path, fate=followed.fate, revision=followed.revision)
    if found.id != entry:
        notice = None if followed.fate == "same" else f"entry-{followed.fate}"
        return redirect(visit.urls.page(f"entries/{found.id}", done=notice))

    def render(renderer: Renderer) -> tuple[Markup, Markup]:
        details = renderer.block(dedent(found.details), found.path) if found.details else Markup()
        return renderer.inline(found.text, found.path), details

    said, details = await lookups.with_links_followed(visit, sizes, render)
    page = await drives.list_history(visit, visit.drive, entry=entry, limit=_PAGE, cursor=cursor)
    cards, keys = show_entry_cards(page.cards, {key_in(entry), *was.split()}, found.path)
    conflicts = (await drives.list_conflicts(visit, visit.drive)).conflicts
    return visit.show(
        "entry.html",
        base=base,
        open_conflicts={visit.drive: conflicts},
        own_conflicts=[one for one in conflicts if any(version.id == entry for version in one.versions)],
        entry=found,
        said=said,
        details=details,
        provenance=await lookups.provenance_of(visit, [found]),
        cards=cards,
        older=page.next
        and visit.urls.page(f"entries/{entry}", path=path, cursor=page.next, was=" ".join(sorted(keys))),
    )
