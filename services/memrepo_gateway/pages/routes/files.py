"""The Files tab, which shows notes, folders and search results."""

import asyncio
import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Annotated, NamedTuple

from fastapi import Query, Response

from memrepo_contracts.drive import FileContent, LoadContext
from memrepo_gateway.drives import routes as drives
from memrepo_gateway.http import Decoded
from memrepo_gateway.pages.render import file_tree, note
from memrepo_gateway.pages.render.backlinks import LinkGraph
from memrepo_gateway.pages.render.markdown import Renderer
from memrepo_gateway.pages.request import PageRequest, router
from memrepo_gateway.pages.urls import OF_DRIVE
from memrepo_notes.files import MEMORY, NEW_MEMORY, is_markdown
from memrepo_notes.text import encoding

routes = router()

_HITS = 30
_MAX_MARKED = 12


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
async def show_file(visit: PageRequest, path: Decoded, view: str = "", line: int = 1) -> Response:
    listing = await _list(visit)
    if path not in listing.sizes:
        folder = path and path.removesuffix("/") + "/"
        if inside := [other for other in listing.sizes if other.startswith(folder)]:
            return visit.show("folder.html", nodes=file_tree.children(folder, inside), **listing.sidebar(folder))
    file = await drives.read_file(visit, visit.drive, path, listing.revision)
    content = _text_of(file)
    lines = re.split(r"\r?\n" if "\n" in (content or "") else "\r", (content or "").rstrip("\r\n"))
    shown, note_parts = note.page_of(line, len(lines)), None
    if content is not None and is_markdown(file.path) and view != "source":
        renderer = Renderer(visit.urls, visit.public_url, listing.sizes)
        note_parts = await asyncio.to_thread(note.note_parts, content, file.path, file.entries, shown, renderer)
    return visit.show(
        "file.html",
        is_text=content is not None,
        is_note=content is not None and is_markdown(file.path),
        is_new=len(listing.sizes) == 1 and (content or "").split() == NEW_MEMORY.decode().split(),
        note_parts=note_parts,
        lines=lines,
        shown=shown,
        backlinks=listing.graph.linking_to(file.path, listing.sizes),
        **listing.sidebar(file.path),
    )


@routes.get(OF_DRIVE + "/search")
async def show_hits(visit: PageRequest, q: Annotated[str, Query(max_length=1_000)] = "") -> Response:
    listing = await _list(visit)
    found = await drives.search(visit, visit.drive, q, _HITS) if q.strip() else None
    words = sorted(set(re.findall(r"\w{2,}", q)), key=len, reverse=True)[:_MAX_MARKED]
    marked = re.compile(rf"((?<![a-z])(?:{'|'.join(words)}))", re.IGNORECASE) if words else None
    text = Renderer(visit.urls, visit.public_url, listing.sizes, marked)
    return visit.show("search.html", query=q, found=found, text=text, **listing.sidebar(""))


async def _list(visit: PageRequest) -> _Listing:
    pages = [await drives.list_files(visit, visit.drive)]
    while pages[-1].next:
        pages.append(await drives.list_files(visit, visit.drive, cursor=pages[-1].next))
    revision, sizes = pages[0].revision, {file.path: file.size for page in pages for file in page.files}
    graph = await visit.app.state.backlinks.graph(visit, visit.drive, revision, sizes)
    # A context has no source links, so it is shorter than the file.
    loaded = await visit.ask(LoadContext(actor=visit.caller.on_drive(visit.drive), drive=visit.drive))
    return _Listing(revision, sizes, graph, sizes[MEMORY] if loaded.context_truncated else len(loaded.context.encode()))


def _text_of(file: FileContent) -> str | None:
    if file.encoding == "utf-8":
        return file.content
    decoded = encoding.decode(b64decode(file.content))
    return decoded[0] if decoded else None
