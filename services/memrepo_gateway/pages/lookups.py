"""Asks the drive for what a page needs beside a note's text: files, provenance, conflicts and links."""

import asyncio
import re
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from memrepo_contracts.cards import Card, Entry, Hit, OpenConflict
from memrepo_contracts.drive import FindProvenance, FollowPaths, PathWhereabouts, Provenance, StampedEntry
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.request import PageRequest

_MAX_FOLLOWED = 50

T = TypeVar("T")


async def file_sizes(visit: PageRequest) -> tuple[str, dict[str, int]]:
    """Return the drive's revision, and the size of each of its files by path."""
    pages = [await drives.list_files(visit, visit.drive)]
    while pages[-1].next:
        pages.append(await drives.list_files(visit, visit.drive, cursor=pages[-1].next))
    return pages[0].revision, {file.path: file.size for page in pages for file in page.files}


async def provenance_of(visit: PageRequest, entries: Iterable[Entry | Hit]) -> dict[str, Provenance]:
    """Return when each entry was learned and who taught it, by its id. Pass it to a template as `provenance`."""
    wanted = [StampedEntry(id=one.id, added=one.added, sources=one.sources) for one in entries if one.id]
    found: dict[str, Provenance] = {}
    while wanted := [one for one in wanted if one.id not in found]:
        found |= (await visit.ask(FindProvenance(actor=visit.actor, drive=visit.drive, entries=wanted))).entries
    return found


async def conflicts_of(visit: PageRequest, cards: Iterable[Card]) -> dict[str, list[OpenConflict]]:
    """Return the open conflicts of each drive whose cards here show one. Pass it to a template as `open_conflicts`."""
    wanted = {card.drive for card in cards if card.drive and any(conflict.versions for conflict in card.conflicts)}
    return {drive: (await drives.list_conflicts(visit, drive)).conflicts for drive in wanted}


async def whereabouts_of(visit: PageRequest, paths: list[str]) -> dict[str, PathWhereabouts]:
    """Return what has become of those of the paths that the drive once had."""
    return (await visit.ask(FollowPaths(actor=visit.actor, drive=visit.drive, paths=paths))).paths


async def with_links_followed(
    visit: PageRequest, files: Collection[str], render: Callable[[Renderer], T], marked: re.Pattern[str] | None = None
) -> T:
    """Run `render` in a thread. If it meets links to files that have moved or gone, run it again knowing those."""
    renderer = Renderer(visit.urls, visit.public_url, files, marked)
    result = await asyncio.to_thread(render, renderer)
    if renderer.missing and (former := await whereabouts_of(visit, sorted(renderer.missing)[:_MAX_FOLLOWED])):
        return await asyncio.to_thread(render, Renderer(visit.urls, visit.public_url, files, marked, former=former))
    return result
