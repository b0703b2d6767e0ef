"""The Archive tab, which lists the archived notes and puts one back."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from fastapi import Query, Response

from memrepo_contracts.drive import ListCommits
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.pages import lookups
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_notes.projects import ARCHIVE, is_restorable

routes = router()

_PAGE = 100
# Of a note that was archived before this many commits, the page does not say when.
_MAX_COMMITS = 5_000


class _Archiving(NamedTuple):
    at: datetime
    by_dream: bool


@routes.get(OF_DRIVE + "/archive")
async def show_archive(visit: PageRequest, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    revision, sizes = await lookups.file_sizes(visit)
    archived = sorted(filter(is_restorable, sizes), key=str.casefold)
    paths, rest = archived[start : start + _PAGE], archived[start + _PAGE :]
    more = visit.urls.page("archive", start=start + _PAGE) if rest else None
    return visit.show("archive.html", paths=paths, moves=await _archivings(visit, revision, paths), more=more)


@routes.post(OF_DRIVE + "/archive")
async def restore_note(visit: PageRequest) -> Response:
    path = visit.field("path")
    card = await drives.restore_note(visit, visit.drive, drives.ArchivedNote(path=path), visit.field("key"))
    home = next((file.path for file in card.files if file.old_path == path), None)
    if home is None:
        # The card had no room for it, and the old address leads to the new one.
        return redirect(visit.urls.file(path))
    return redirect(visit.urls.file(home, done="restored" if ARCHIVE + home == path else "restored-beside"))


async def _archivings(visit: PageRequest, revision: str, paths: Collection[str]) -> dict[str, _Archiving]:
    """Return when each of these notes was last moved to the archive. One that was first saved there is left out."""
    found: dict[str, _Archiving] = {}
    wanted, seen = set(paths), 0
    cursor: str | None = revision
    while cursor and wanted and seen < _MAX_COMMITS:
        page = await visit.ask(ListCommits(actor=visit.actor, drive=visit.drive, revision=cursor, removed_since=None))
        for commit in page.commits:
            for path in wanted.intersection(commit.paths).intersection(ARCHIVE + one for one in commit.paths):
                found[path] = _Archiving(datetime.fromtimestamp(commit.at, UTC), commit.actor == "dream")
                wanted.remove(path)
        cursor, seen = page.next, seen + len(page.commits)
    return found
