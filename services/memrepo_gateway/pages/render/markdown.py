"""Renders Markdown that a model wrote, none of which is trusted.

HTML is shown as text, a link can lead only to an http(s) URL or a file of the drive, and an image becomes a link.
"""

import re
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from memrepo_gateway.pages.urls import PageUrls
from memrepo_notes.files import links
from memrepo_notes.markdown import blocks

# The parser takes 20 seconds over a megabyte of brackets. Past any of these, text is shown as it was written.
_MAX_INLINE_CHARS = 4_000
_MAX_CHARS = 30_000
_MAX_CPU_SECONDS = 0.5
_WEB = re.compile(r"https?://(?:[^\s/?#\\@]*@)?([^\s/?#\\@]+)(?:[/?#]\S*)?", re.IGNORECASE)
_BARE = re.compile(r"\b(https?://[^\s<>\"]*[^\s<>\".,;:!?')\]])")
_WIKI = re.compile(r"\[\[([^\[\]|#\n]++)(?:#([^\[\]|\n]*+))?(?:\|([^\[\]\n]*+))?\]\]")
_OUTWARD = Markup('<a href="{}" target="_blank" rel="noopener noreferrer nofollow">')


class Source(NamedTuple):
    """An entry's source. `is_ours` is True if it links to a session on this server."""

    text: str
    host: str | None  # None if the source is not a web address, and so is not linked
    is_ours: bool


def anchor(title: str) -> str:
    return "h-" + re.sub(r"\W+", "-", title.casefold()).strip("-")


@dataclass
class Renderer:
    """Renders the Markdown of one page, within one CPU budget. Text over the limits is shown unformatted."""

    urls: PageUrls
    public_url: str
    files: Collection[str] | None = None  # if given, a link to any other file is marked as missing
    marked: re.Pattern[str] | None = None  # the words to highlight for a search, as one group
    links_files: bool = True
    _cpu_seconds: float = 0

    def inline(self, text: str, path: str) -> Markup:
        return self._render(_PARSER.renderInline, text, path) or escape(text)

    def block(self, text: str, path: str) -> Markup:
        return self._render(_PARSER.render, text, path) or Markup('<p class="verbatim">{}</p>').format(text)

    def _render(self, render: Callable[[str, dict[str, Any]], str], text: str, path: str) -> Markup | None:
        is_long = len(text) > _MAX_CHARS or max(map(len, text.split("\n"))) > _MAX_INLINE_CHARS
        if is_long or self._cpu_seconds > _MAX_CPU_SECONDS:
            return None
        started = time.thread_time()
        html = render(text, {"renderer": self, "path": path, "closers": []})
        self._cpu_seconds += time.thread_time() - started
        return Markup(html)

    def source(self, text: str) -> Source:
        found = _WEB.fullmatch(text)
        return Source(text, found[1] if found else None, text.startswith(f"{self.public_url}/v1/sessions/"))

    def link_tags(self, path: str, written: str, fragment: str | None) -> tuple[str, str]:
        """Return the opening and closing tags for a link in the note at `path`, resolved as the drive does."""
        target = next(links.targets(path, blocks.prose("", written), self.files or ()), None)
        if target is None or not self.links_files:
            return "", ""
        if self.files is not None and target not in self.files:
            return '<span class="missing" title="There is no such file">', "</span>"
        # A browser would resolve ".." out of the drive, to any URL on this host.
        if ".." in target.split("/"):
            return "", ""
        address = self.urls.file(target) + (f"#{quote(anchor(fragment))}" if fragment else "")
        return Markup('<a href="{}">').format(address), "</a>"

    def plain(self, text: str) -> str:
        """Escape the text, and highlight the search's words in it."""
        parts = self.marked.split(text) if self.marked else [text]
        return "".join(f"<mark>{escape(part)}</mark>" if at % 2 else escape(part) for at, part in enumerate(parts))


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("wiki_link", "a", 0)
        token.content, token.meta = found[3] or found[0][2:-2], {"written": found[0], "fragment": found[2]}
    state.pos = found.end()
    return True


def _tags(href: str, env: dict[str, Any]) -> tuple[str, str]:
    if _WEB.fullmatch(href):
        return _OUTWARD.format(href), "</a>"
    name, _, fragment = href.partition("#")
    renderer: Renderer = env["renderer"]
    if not name and fragment:
        return Markup('<a href="#{}">').format(quote(anchor(unquote(fragment)))), "</a>"
    return renderer.link_tags(env["path"], f"[](<{name}>)", unquote(fragment))


class _Html(RendererHTML):
    """Renders tokens, each by the method of its type's name.

    `env["closers"]` has the closing tags of the open links.
    """

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        parts = [tokens[idx].content] if env["closers"] else _BARE.split(tokens[idx].content)
        plain = env["renderer"].plain
        return "".join(
            f"{_OUTWARD.format(part)}{plain(part)}</a>" if at % 2 else plain(part) for at, part in enumerate(parts)
        )

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        opening, closing = _tags(str(tokens[idx].attrs["href"]), env)
        env["closers"].append(closing)
        return str(opening)

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(env["closers"].pop())

    def wiki_link(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token, renderer = tokens[idx], env["renderer"]
        opening, closing = ("", "") if env["closers"] else renderer.link_tags(env["path"], **token.meta)
        return f"{opening}{renderer.plain(token.content)}{closing}"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        opening, closing = ("", "") if env["closers"] else _tags(str(tokens[idx].attrs["src"]), env)
        return f"{opening}[image: {escape(tokens[idx].content or 'untitled')}]{closing}"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<pre><code>{escape(tokens[idx].content)}</code></pre>"

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<table tabindex="0">'

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Give a cell's alignment as a class, since the content security policy allows no `style` attribute."""
        token = tokens[idx]
        return f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">'

    th_open = td_open


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_WEB.fullmatch(url)) or not links.ELSEWHERE.match(url)


# Reference links are off: they are defined in another block, and a note is rendered one block at a time.
_PARSER = _Parser("commonmark", {"html": False}, renderer_cls=_Html).enable(["table", "strikethrough"])
_PARSER.disable("reference").inline.ruler.before("link", "wiki_link", _wiki_link)
