"""The Files tab, which shows notes, folders and search results."""

import re
from base64 import b64decode
from collections.abc import Mapping
from functools import partial
from typing import Annotated, NamedTuple

from fastapi import Query, Response

from memrepo_contracts.drive import FileContent, LoadContext, Search
from memrepo_contracts.problems import Problem
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.http import Decoded
from memrepo_gateway.pages import lookups
from memrepo_gateway.pages.render import conflicts, file_tree, hits, note
from memrepo_gateway.pages.render.backlinks import LinkGraph
from memrepo_gateway.pages.render.markdown import Renderer, pattern_of
from memrepo_gateway.pages.request import PageRequest, redirect, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_notes.files import MEMORY, NEW_MEMORY, is_markdown, original_of
from memrepo_notes.text import encoding, normalised

routes = router()

_HITS = 30
_MAX_MARKED = 12

Words = Annotated[str, Query(max_length=1_000)]


class _Listing(NamedTuple):
    revision: str
    sizes: Mapping[str, int]
    graph: LinkGraph
    used: int  # how many bytes of the context's budget MEMORY.md takes

    def sidebar(self, current: str) -> dict[str, object]:
        """Return the template variables for the sidebar, with `current` as the open path."""
        return {
            "path": current,
            "sizes": self.sizes,
            "tree": file_tree.tree(self.sizes, current),
            "used": self.used,
            "budget": self.graph.context_bytes,
        }


@routes.get(OF_DRIVE + "/files/{path:path}")
async def show_file(visit: PageRequest, path: Decoded, view: str = "", line: int = 1, mark: Words = "") -> Response:
    listing, path = await _list(visit), normalised("NFC", path)
    if path not in listing.sizes:
        folder = path and path.removesuffix("/") + "/"
        if inside := [other for other in listing.sizes if other.startswith(folder)]:
            return visit.show("folder.html", nodes=file_tree.children(folder, inside), **listing.sidebar(folder))
        return await _follow(visit, path, listing, view, line)
    file = await drives.read_file(visit, visit.drive, path, listing.revision)
    content, marked = _text_of(file), pattern_of(mark.split()[:_MAX_MARKED])
    lines = re.split(r"\r?\n" if "\n" in (content or "") else "\r", (content or "").rstrip("\r\n"))
    shown, note_parts, provenance = note.page_of(line, len(lines)), None, {}
    if content is not None and is_markdown(file.path) and view != "source":
        render = partial(note.note_parts, content, file.path, file.entries, shown)
        note_parts = await lookups.with_links_followed(visit, listing.sizes, render, marked)
        versions = [version for conflict in file.conflicts for version in conflict.versions]
        provenance = await lookups.provenance_of(
            visit, [*(one for one in file.entries if one.line in shown), *versions]
        )
    return visit.show(
        "file.html",
        is_text=content is not None,
        is_note=content is not None and is_markdown(file.path),
        is_new=len(listing.sizes) == 1 and (content or "").split() == NEW_MEMORY.decode().split(),
        note_parts=note_parts,
        provenance=provenance,
        base=listing.revision,
        marks=conflicts.by_line(file.conflicts, file.path, shown),
        elsewhere=conflicts.first_beyond(file.conflicts, file.path, shown),
        copies=[other for other in listing.sizes if other != file.path and original_of(other) == file.path],
        text=Renderer(visit.urls, visit.public_url, marked=marked),
        lines=lines,
        shown=shown,
        backlinks=listing.graph.linking_to(file.path, listing.sizes),
        **listing.sidebar(file.path),
    )


@routes.get(OF_DRIVE + "/search")
async def show_hits(visit: PageRequest, q: Words = "") -> Response:
    listing, found, shown = await _list(visit), None, []
    if q.strip():
        request = Search(actor=visit.actor, drive=visit.drive, query=q, revision=None, limit=_HITS, with_matches=True)
        found = await visit.ask(request)
        shown = await lookups.with_links_followed(visit, listing.sizes, partial(hits.rendered, found))
    provenance = await lookups.provenance_of(visit, (one.hit for one in shown))
    standing = (await drives.list_conflicts(visit, visit.drive)).conflicts if shown else []
    return visit.show(
        "search.html",
        query=q,
        found=found,
        base=found and found.revision,
        hits=shown,
        provenance=provenance,
        in_conflict={version.id for conflict in standing for version in conflict.versions},
        **listing.sidebar(""),
    )


async def _follow(visit: PageRequest, path: str, listing: _Listing, view: str, line: int) -> Response:
    """Answer for a path that has no file: lead to where it went, or say that it was deleted."""
    # A card does not list the drive's files, so its link to `[[v1.2]]` or `[[tea]]` is only a guess at the path.
    linked = Renderer(visit.urls, visit.public_url, listing.sizes).target(MEMORY, f"[[{path}]]")
    candidates = [path, f"{path}.md", *filter(None, [linked])]
    known = await lookups.whereabouts_of(visit, candidates)
    asked = next((one for one in candidates if one in known), None)
    if asked is None:
        raise Problem("not_found", "The drive has no such file.")
    if (found := known[asked]).revision:
        return visit.show("gone.html", entry=None, path=found.path, revision=found.revision)
    notice = None if found.path == asked else "file-moved"
    return redirect(visit.urls.file(found.path, view=view or None, line=line if line > 1 else None, done=notice))


async def _list(visit: PageRequest) -> _Listing:
    revision, sizes = await lookups.file_sizes(visit)
    graph = await visit.app.state.backlinks.graph(visit, visit.drive, revision, sizes)
    # A context has no source links, so it is shorter than the file.
    loaded = await visit.ask(LoadContext(actor=visit.caller.on_drive(visit.drive), drive=visit.drive))
    return _Listing(revision, sizes, graph, sizes[MEMORY] if loaded.context_truncated else len(loaded.context.encode()))


def _text_of(file: FileContent) -> str | None:
    if file.encoding == "utf-8":
        return file.content
    decoded = encoding.decode(b64decode(file.content))
    return decoded[0] if decoded else None
