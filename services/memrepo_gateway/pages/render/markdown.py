"""Renders Markdown that a model wrote, none of which is trusted. `syntax.py` says what counts as markup.

HTML is shown as text, a link can lead only to an http(s) URL or a file of the drive, and an image becomes a link.
Nothing that an agent reads is hidden, except where a link leads.
"""

import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape

from memrepo_contracts.drive import PathWhereabouts
from memrepo_gateway.pages.language import _
from memrepo_gateway.pages.render import syntax
from memrepo_gateway.pages.urls import PageUrls
from memrepo_notes.files import links
from memrepo_notes.markdown import blocks

# The parser takes 20 seconds over a megabyte of brackets. Past any of these, text is shown as it was written.
_MAX_INLINE_CHARS = 4_000
_MAX_CHARS = 30_000
_MAX_CPU_SECONDS = 0.5
_BARE = re.compile(r"\b(https?://[^\s<>\"]*[^\s<>\".,;:!?')\]])")
_OUTWARD = Markup('<a href="{}" target="_blank" rel="noopener noreferrer nofollow">')


class Source(NamedTuple):
    """An entry's source. `is_ours` is True if it links to a session on this server."""

    text: str
    host: str | None  # None if the source is not a web address, and so is not linked
    is_ours: bool


def anchor(title: str) -> str:
    return "h-" + re.sub(r"\W+", "-", title.casefold()).strip("-")


def pattern_of(words: Iterable[str]) -> re.Pattern[str] | None:
    """Return a pattern that finds these words, as one group, or None if there are none."""

    def whole(word: str) -> str:
        before, after = (char.isalnum() and char < "\u0e00" for char in (word[0], word[-1]))
        return r"(?<![^\W_\u0e00-\U0010ffff])" * before + re.escape(word) + r"(?![^\W_\u0e00-\U0010ffff])" * after

    longest_first = sorted(filter(None, words), key=len, reverse=True)
    return re.compile(f"({'|'.join(map(whole, longest_first))})", re.IGNORECASE) if longest_first else None


@dataclass
class Renderer:
    """Renders the Markdown of one page, within one CPU budget. Text over the limits is shown unformatted."""

    urls: PageUrls
    public_url: str
    files: Collection[str] | None = None  # the drive's, if the page has listed them
    marked: re.Pattern[str] | None = None  # the words to highlight, from `pattern_of`
    links_files: bool = True
    former: Mapping[str, PathWhereabouts] = field(default_factory=dict)  # the files that have moved or gone
    missing: set[str] = field(default_factory=set, init=False)  # the files linked to so far that are not in `files`
    _cpu_seconds: float = field(default=0, init=False)

    def inline(self, text: str, path: str) -> Markup:
        return self._render(_PARSER.renderInline, text, path, None) or self.plain(text)

    def block(self, text: str, path: str, line: int | None = None) -> Markup:
        """Render paragraphs, lists, tables and code. With the number of the first line, each line gets an id."""
        return self._render(_PARSER.render, text, path, line) or self.verbatim(text, line)

    def verbatim(self, text: str, line: int | None) -> Markup:
        return Markup('<p class="verbatim">{}</p>').format(self.lines(text, line))

    def lines(self, text: str, first: int | None) -> Markup:
        """Return text as it was written. With the number of the first line, each line gets an id."""
        lines = enumerate(blocks.plain(text).removesuffix("\n").split("\n"))
        return Markup("\n").join(
            Markup("<span{}>{}</span>").format(_id(first, at), self.plain(one)) for at, one in lines
        )

    def plain(self, text: str) -> Markup:
        """Escape the text, and highlight the search's words in it."""
        if self.marked is None:
            return escape(text)
        parts = enumerate(self.marked.split(text))
        return Markup().join(Markup("<mark>{}</mark>").format(part) if at % 2 else part for at, part in parts)

    def source(self, text: str) -> Source:
        found = syntax.WEB.fullmatch(text)
        return Source(text, found[1] if found else None, text.startswith(f"{self.public_url}/v1/sessions/"))

    def target(self, path: str, written: str) -> str | None:
        """Return the path that a link in the note at `path` leads to, resolved as the drive does."""
        target = next(links.targets(path, blocks.prose("", written), self.files or ()), None)
        # A browser would resolve ".." out of the drive, to any URL on this host.
        if target is None or ".." in target.split("/") or not self.links_files:
            return None
        if self.files is not None and target not in self.files:
            self.missing.add(target)
        return target

    def knows(self, target: str) -> bool:
        """Return whether the drive is known to have this file, or to have had it."""
        return target in (self.files or ()) or target in self.former

    def opening_tag(self, target: str, fragment: str | None) -> Markup:
        address = self.urls.file(target) + (f"#{quote(anchor(fragment))}" if fragment else "")
        if target in self.former and self.former[target].revision:
            return Markup('<a class="missing" href="{}" title="{}">').format(address, _("This file was deleted"))
        return Markup('<a href="{}">').format(address)

    def _render(
        self, render: Callable[[str, dict[str, Any]], str], text: str, path: str, line: int | None
    ) -> Markup | None:
        is_long = len(text) > _MAX_CHARS or max(map(len, text.split("\n"))) > _MAX_INLINE_CHARS
        if is_long or self._cpu_seconds > _MAX_CPU_SECONDS:
            return None
        started = time.thread_time()
        env = {"renderer": self, "path": path, "line": line, "closers": []}
        html = render(text, env | {"leads_somewhere": partial(self._leads_somewhere, path)})
        self._cpu_seconds += time.thread_time() - started
        return Markup(html)

    def _leads_somewhere(self, path: str, href: str, may_be_code: bool) -> bool:
        if syntax.WEB.fullmatch(href) or (href.startswith("#") and href != "#"):
            return True
        target = self.target(path, f"[](<{href.partition('#')[0]}>)")
        return target is not None and (self.knows(target) or (self.files is None and not may_be_code))


def _id(first: int | None, offset: int) -> Markup:
    return Markup() if first is None else Markup(f' id="L{first + offset}"')


def _tags(token: Token, href: object, env: dict[str, Any]) -> tuple[str, str]:
    """Return what goes before and after the text of a link. Its title goes after, where it can be read."""
    renderer: Renderer = env["renderer"]
    name, _hash, fragment = str(href).partition("#")
    title = f' <span class="quiet">{renderer.plain(str(token.attrs["title"]))}</span>' if "title" in token.attrs else ""
    if env["closers"]:
        return "", title
    if syntax.WEB.fullmatch(str(href)):
        return _OUTWARD.format(href), f"</a>{title}"
    if not name:
        return Markup('<a href="#{}">').format(quote(anchor(unquote(fragment)))), f"</a>{title}"
    target = renderer.target(env["path"], f"[](<{name}>)")
    return (renderer.opening_tag(target, unquote(fragment)), f"</a>{title}") if target else ("", title)


class _Html(RendererHTML):
    """Renders tokens, each by the method of its type's name.

    `env["closers"]` has the closing tags of the open links, and `env["line"]` the number of the text's first line.
    """

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        parts = [tokens[idx].content] if env["closers"] else _BARE.split(tokens[idx].content)
        plain = env["renderer"].plain
        return "".join(
            f"{_OUTWARD.format(part)}{plain(part)}</a>" if at % 2 else plain(part) for at, part in enumerate(parts)
        )

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{env['renderer'].plain(tokens[idx].content)}</code>"

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        opening, closing = _tags(tokens[idx], tokens[idx].attrs["href"], env)
        env["closers"].append(closing)
        return str(opening)

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return str(env["closers"].pop())

    def wiki_link(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Render a link to a file. Unless the file is known, the brackets stay: they may be TOML's or a shell's."""
        token, renderer = tokens[idx], env["renderer"]
        target = None if env["closers"] else renderer.target(env["path"], f"[[{token.content}]]")
        shown = renderer.plain(token.content)
        if target and renderer.knows(target):
            label = renderer.plain(token.meta["label"]) if (token.meta["label"] or "").strip() else shown
            return f"{renderer.opening_tag(target, token.meta['fragment'])}{label}</a>"
        if target is None or token.meta["may_be_code"]:
            return f"[[{shown}]]"
        if renderer.files is None:
            return f"[[{renderer.opening_tag(target, token.meta['fragment'])}{shown}</a>]]"
        return f'[[<span class="missing" title="{escape(_("There is no such file"))}">{shown}</span>]]'

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        opening, closing = _tags(tokens[idx], tokens[idx].attrs["src"], env)
        label = _("[image: %(title)s]", title=tokens[idx].content) if tokens[idx].content else _("[image]")
        return f"{opening}{env['renderer'].plain(label)}{closing}"

    def task(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        state, label = (" checked", _("Done")) if tokens[idx].meta["is_done"] else ("", _("Not done"))
        return f'<input class="task" type="checkbox" disabled{state} aria-label="{escape(label)}"> '

    def line_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<span{_id(env['line'], tokens[idx].meta['line'])}>"

    def line_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</span>"

    def list_item_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Keep the number that an item was given, which Markdown would count anew."""
        return f'<li value="{int(tokens[idx].info)}">' if tokens[idx].info else "<li>"

    def code_block(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        token, renderer = tokens[idx], env["renderer"]
        start, is_fenced = (token.map or [0])[0], token.type == "fence"
        first = None if env["line"] is None else env["line"] + start + is_fenced
        info = f'<span class="info"{_id(env["line"], start)}>{renderer.plain(token.info)}</span>' if token.info else ""
        return f"<pre>{info}<code>{renderer.lines(token.content, first) if token.content else ''}</code></pre>"

    fence = code_block

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<table tabindex="0">'

    def tr_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<tr{_id(env['line'], (tokens[idx].map or [0])[0])}>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Give a cell's alignment as a class, since the content security policy allows no `style` attribute."""
        token = tokens[idx]
        return f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">'

    th_open = td_open


_PARSER = syntax.parser(_Html)
