"""Renders a search's hits: each with the lines that matched, its words highlighted, and a link to the best line."""

import re
from typing import NamedTuple

from markupsafe import Markup

from memrepo_contracts.cards import Hit
from memrepo_contracts.drive import HitsAtSerial, Match
from memrepo_gateway.pages.render.markdown import Renderer, pattern_of
from memrepo_gateway.pages.render.syntax import cells_of
from memrepo_notes.files import is_markdown
from memrepo_notes.markdown import BULLET

_MAX_NESTED = 3


class RenderedHit(NamedTuple):
    hit: Hit
    html: Markup
    nested: list[Markup]  # the lines under an entry that matched
    address: str
    is_weak: bool


def rendered(found: HitsAtSerial, renderer: Renderer) -> list[RenderedHit]:
    return [_hit(hit, match, renderer) for hit, match in zip(found.hits, found.matches, strict=True)]


def _hit(hit: Hit, match: Match, renderer: Renderer) -> RenderedHit:
    renderer.marked = marked = pattern_of(match.words)
    lines = dict(enumerate([hit.text, *hit.details.split("\n")], hit.line))
    scores = {line: _words_in(text, marked) for line, text in lines.items()}
    ranked = sorted(filter(scores.get, lines), key=lambda line: -scores[line])
    nested = sorted([line for line in ranked if line != hit.line][:_MAX_NESTED])
    # An entry is on the page of its first line.
    address = renderer.urls.file(hit.path, line=hit.line, mark=" ".join(match.words) or None)
    return RenderedHit(
        hit,
        renderer.inline(hit.text, hit.path) if hit.id else _line(hit.text, hit.path, renderer),
        [_line(lines[line], hit.path, renderer) for line in nested],
        f"{address}#L{next(iter(ranked), hit.line)}",
        match.is_weak,
    )


def _words_in(text: str, marked: re.Pattern[str] | None) -> int:
    return len({word.casefold() for word in marked.findall(text)}) if marked else 0


def _line(text: str, path: str, renderer: Renderer) -> Markup:
    """Render one line apart from its block: a row as its cells, and a list item without its bullet."""
    text = text.strip()
    if not is_markdown(path):
        return Markup("<code>{}</code>").format(renderer.plain(text))
    if text.startswith("|"):
        return Markup(' <span class="quiet">·</span> ').join(renderer.inline(cell, path) for cell in cells_of(text))
    bullet = BULLET.match(text)
    return renderer.inline(text[bullet.end() :] if bullet else text, path)
