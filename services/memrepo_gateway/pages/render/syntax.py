"""The Markdown that the pages recognise: CommonMark, without the parts that would eat characters of a fact.

An entry is taught as plain text, and is often about code. So `_`, `*`, `~`, `\\`, `&` and `<` stand for themselves,
and the only inline markup is a code span, a link that leads somewhere, and `**bold**` between word boundaries.
"""

import re
from collections.abc import Iterator
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from memrepo_notes.files import links

WEB = re.compile(r"https?://(?:[^\s/?#\\@]*@)?([^\s/?#\\@]+)(?:[/?#]\S*)?", re.IGNORECASE)

# After a name or a closing bracket, a bracket is a subscript, as in `rows[[1]]` or `handlers[name](event)`.
_SUBSCRIPT = re.compile(r"(?<=[A-Za-z0-9_)])")
_WIKI = re.compile(r"\[\[([^\[\]|#\n]++)(?:#([^\[\]|\n]*+))?(?:\|([^\[\]\n]*+))?\]\]")
_DESTINATION = re.compile(r"\]\(\s*+(?:<([^<>\n]*+)>|((?>(?:[^\s()]|\([^\s()]*+\))*)))")
_BOLD = re.compile(
    r"(?<![A-Za-z0-9*/\\_.=)\]-])\*\*(?=[\w`\[\"“])(?>(?:`[^`\n]*+`|[^*`\n])+)(?<![\s/\\(,])\*\*(?![A-Za-z0-9*/])"
)
_TASK = re.compile(r"\[([ xX])\][ \t]+(?=\S)")


def cells_of(row: str) -> list[str]:
    """Return the cells of a table's row."""
    cells = [cell.strip() for cell in escapedSplit(row.strip())]
    return cells[not cells[0] : len(cells) - (not cells[-1])]


def _bold(state: StateInline, silent: bool) -> bool:
    found = _BOLD.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        end = state.posMax
        state.pos, state.posMax = found.start() + 2, found.end() - 2
        state.push("strong_open", "strong", 1)
        state.md.inline.tokenize(state)
        state.push("strong_close", "strong", -1)
        state.posMax = end
    state.pos = found.end()
    return True


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = _WIKI.match(state.src, state.pos, state.posMax)
    if found is None:
        return False
    if not silent:
        token = state.push("wiki_link", "a", 0)
        token.content = found[0][2:-2]
        token.meta = {"fragment": found[2], "label": found[3], "may_be_code": _may_be_code(state, found[1])}
    state.pos = found.end()
    return True


def _may_be_code(state: StateInline, target: str) -> bool:
    return bool(_SUBSCRIPT.match(state.src, state.pos)) or target[:1].isspace()


def _link(state: StateInline, silent: bool) -> bool:
    """Parse a link or an image, but only if `env["leads_somewhere"]` accepts its destination."""
    start = state.pos + state.src.startswith("![", state.pos)
    end = state.md.helpers.parseLinkLabel(state, start) if state.src.startswith("[", start) else -1
    found = _DESTINATION.match(state.src, end, state.posMax) if end > 0 else None
    # A link without a label could not be seen.
    if found is None or not (start > state.pos or state.src[start + 1 : end].strip()):
        return False
    href = found[1] or found[2] or ""
    if not state.env["leads_somewhere"](href, _may_be_code(state, href) or "." not in href):
        return False
    return (rules_inline.image if start > state.pos else rules_inline.link)(state, silent)


def _newline(state: StateInline, silent: bool) -> bool:
    """Parse a line's end, and note which of the paragraph's lines follows it."""
    if (is_newline := rules_inline.newline(state, silent)) and not silent:
        state.tokens[-1].meta["line"] = state.src.count("\n", 0, state.pos)
    return is_newline


def _keep_extra_cells(state: StateCore) -> None:
    """Add to a row's last cell those that the header has no column for. Markdown would drop them."""
    lines, cells = state.src.split("\n"), list[Token]()
    for token in state.tokens:
        if token.type == "tr_open":
            cells = []
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and (last := cells[-1]).map:
            last.content = " | ".join([last.content, *cells_of(lines[last.map[0]].lstrip(" \t>"))[len(cells) :]])


def _find_tasks(state: StateCore) -> None:
    """Take the box off a text or a list item that begins with one."""
    for at, token in enumerate(state.tokens):
        is_first = at == 0 or (at > 1 and state.tokens[at - 2].type == "list_item_open")
        if token.type == "inline" and is_first and (found := _TASK.match(token.content)):
            token.content, token.meta["is_done"] = token.content[found.end() :], found[1] != " "


def _mark_lines(state: StateCore) -> None:
    """Put in each task's box, and wrap each line of a paragraph so that a link can lead to it."""
    for at, token in enumerate(state.tokens):
        if "is_done" in token.meta:
            token.children = [Token("task", "input", 0, meta=token.meta), *(token.children or ())]
        if token.type == "inline" and token.map and at and state.tokens[at - 1].type == "paragraph_open":
            token.children = list(_in_lines(token.children or [], range(*token.map)))


def _in_lines(tokens: list[Token], lines: range) -> Iterator[Token]:
    """Yield the tokens in one span for each line. Lines that a link or a code span joins share theirs."""
    run, first = list[Token](), 0
    for token in (*tokens, Token("text", "", 0, meta={"line": len(lines)})):
        if token.level or "line" not in token.meta:
            run.append(token)
            continue
        covered, first = lines[first : token.meta["line"]], token.meta["line"]
        yield from (Token("line_open", "span", 1, meta={"line": line}) for line in covered)
        yield from run
        yield from (Token("line_close", "span", -1) for _ in covered)
        yield token
        run = []


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(WEB.fullmatch(url)) or not links.ELSEWHERE.match(url)


def parser(renderer: Any) -> MarkdownIt:
    """Return a parser whose tokens `renderer` turns into HTML."""
    made = _Parser("commonmark", {"html": False}, renderer_cls=renderer).enable("table")
    # A note is rendered one block at a time, and its headings are blocks of their own. A reference is in another block.
    made.disable(["reference", "heading", "lheading", "emphasis", "escape", "entity", "autolink", "image"])
    made.inline.ruler.at("link", _link)
    made.inline.ruler.at("newline", _newline)
    made.inline.ruler.before("link", "wiki_link", _wiki_link)
    made.inline.ruler.before("link", "bold", _bold)
    made.core.ruler.before("inline", "extra_cells", _keep_extra_cells)
    made.core.ruler.before("inline", "tasks", _find_tasks)
    made.core.ruler.push("lines", _mark_lines)
    return made
