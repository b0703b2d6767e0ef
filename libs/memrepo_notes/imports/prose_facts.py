"""Turns free Markdown into facts, since `revise` and `forget` reach only bullets.

    a paragraph, a bullet, a table's row     one fact, on one line
    "Label:" and a list                      one fact for each item, which starts with the label
    a sentence with a colon, and a list      one fact with the list nested, as for numbered steps
    code, "Why:" and "How to apply:"         nested under the fact that they explain
    headings, the title, an HTML <summary>   the facts' section, or a fact if there is nothing under it

Comments, rules, HTML's layout tags and a title that only names the file are dropped, and no other word.
"""

import re
import textwrap
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from memrepo_notes.imports.facts import Fact, one_line
from memrepo_notes.markdown import BULLET, Block, Kind, Note, Section, plain
from memrepo_notes.text import words

_REASON = re.compile(r"[*_]{0,2}(?:why|how to apply)[*_]{0,2}[:：]", re.I)
_LABEL = re.compile(r"\*\*[^*]{1,80}(?:[:：]\*\*|\*\*[:：])")
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_NO_WORDS = re.compile(r"[\s|:>*_=-]*")
_TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[\s|:-]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_OPENS_BLOCK = re.compile(r"```|~~~|[|>#]|</?details")
_FULL_STOPS = (".", "!", "?", "。", "！", "？")
# A short line that ends in a colon labels its list. A longer one says something itself.
_LABEL_CHARS = 60
# A line that is shorter than this was not broken by wrapping.
_WRAP_CHARS = 60
# A title of only these words names the file, as "CLAUDE.md" and "Memory index" do.
_FILE_WORDS = {"claude", "agents", "local", "md", "memory", "index"}
_LAYOUT_TAG = r"</?(?:details|summary|div|p|center|br|hr)(?:\s[^<>]{0,500})?/?>"
_HAS_LAYOUT = re.compile(rf"^\s*+{_LAYOUT_TAG}|</(?:details|summary|div|p|center)>$", re.I)
_LAYOUT = re.compile(rf"(`[^`]*`)|({_LAYOUT_TAG})", re.I)
_HTML_STYLE = re.compile(r"</?(?:b|i|em|strong|h[1-6])>", re.I)


class _Piece(NamedTuple):
    kind: Kind  # HEADING for a layout tag, whose name is the text: "details", "/details", "summary" and so on
    text: str
    block: Block | None = None  # of a bullet; an entry without one is a table's row


def facts_in(note: Note) -> list[Fact]:
    """Return the note's facts in order. Their section is the headings above them."""
    facts: list[Fact] = []
    above: list[Block] = []
    for at, section in enumerate(note.sections):
        if heading := section.heading:
            above = [*(one for one in above if one.level < heading.level), heading]
        following = note.sections[at + 1].heading if at + 1 < len(note.sections) else None
        tail = [_Piece(Kind.CODE, plain(note.tail))] if following is None and note.tail.strip() else []
        pieces = [*_pieces(section), *tail]
        names = [one_line(one.text) for one in above if not _says_nothing(one)]
        if heading and heading.level == 1 and not _says_nothing(heading) and pieces and _REASON.match(pieces[0].text):
            # A title that the text only explains is the fact itself.
            pieces.insert(0, _Piece(Kind.PROSE, names.pop()))
        found = [fact for path, run in _by_summary(pieces, names) for fact in _filed(run, path, section.title)]
        has_parts = heading and following and following.level > heading.level and not _says_nothing(following)
        if heading and not (found or has_parts or _says_nothing(heading)):
            found = _filed([_Piece(Kind.PROSE, names[-1])], names[:-1], None)
        facts += found
    return facts


def has_comments(note: Note) -> bool:
    """Return whether `facts_in` leaves out a comment of this note."""
    return any(_is_comment(block) for section in note.sections for block in section.body)


def _says_nothing(heading: Block) -> bool:
    said = set(words(heading.text))
    return said <= (_FILE_WORDS if heading.level == 1 else {"index"})


def _by_summary(pieces: list[_Piece], names: list[str]) -> Iterator[tuple[list[str], list[_Piece]]]:
    """Yield the runs of pieces between layout tags, each with `names` and the summaries of the <details> around it."""
    summaries: list[str] = []  # one for each open element
    run: list[_Piece] = []
    is_bare = False  # nothing has followed the last summary
    for piece in [*pieces, _Piece(Kind.HEADING, "/details")]:
        if piece.kind is not Kind.HEADING:
            run.append(piece)
        elif piece.text == "/summary" and summaries and run and all(one.kind is Kind.PROSE for one in run):
            summaries[-1] = " ".join([summaries[-1], *(_HTML_STYLE.sub("", one.text) for one in run)]).strip()
            run, is_bare = [], True
        elif piece.text in ("details", "/details"):
            if is_bare and not run:
                run, summaries[-1] = [_Piece(Kind.PROSE, summaries[-1])], ""
            yield [*names, *summaries], run
            summaries, run, is_bare = [*summaries, ""] if piece.text == "details" else summaries[:-1], [], False


def _filed(pieces: list[_Piece], path: list[str], title: str | None) -> list[Fact]:
    path = list(filter(None, path))
    facts = _facts_of([piece for piece in pieces if piece.text or piece.block], path[-1] if path else title)
    for fact in facts:
        fact.section = " / ".join(path) or None
    return facts


def is_reason(fact: Fact) -> bool:
    """Return whether this is an explanation that had no fact above it."""
    return bool(_REASON.match(fact.text))


def _facts_of(pieces: list[_Piece], title: str | None) -> list[Fact]:
    facts: list[Fact] = []
    subject: Fact | None = None  # what a reason explains: the last paragraph, or else the last fact
    label, depth = "", 0  # how the items of the current list are taken: after a label, or nested this deep
    for piece, following in zip(pieces, [*pieces[1:], None], strict=False):
        item = following.block if following else None
        if piece.kind is Kind.CODE:
            facts = facts or [Fact(one_line(title or "") or "Code")]
            (subject if subject and depth else facts[-1]).details += _nested(piece.text, 1)
        elif piece.kind is Kind.ENTRY and piece.block is None:
            facts.append(Fact(f"{label} {piece.text}".lstrip()))
        elif piece.block and subject and depth:
            subject.details += _nested(plain(piece.block.raw), depth)
        elif piece.block:
            facts.append(_fact_of(piece.block, label))
        elif facts and _REASON.match(piece.text):
            subject, label, depth = subject or facts[-1], "", 2
            subject.details += _nested(f"- {piece.text}", 1)
        elif following and following.kind is Kind.ENTRY and _is_label(piece.text) and not (item and _is_step(item)):
            label, depth = piece.text, 0
        else:
            facts.append(subject := Fact(piece.text))
            label, depth = "", int(bool(item) and _ends_in_colon(piece.text))
    return facts


def _fact_of(bullet: Block, label: str) -> Fact:
    """Return a bullet as a fact, with its wrapped lines joined."""
    wrapped, lines = [label, bullet.text], bullet.details.split("\n")[:-1]
    while lines and (line := lines[0].strip()) and not (BULLET.match(line) or _OPENS_BLOCK.match(line)):
        if _REASON.match(line):
            break
        wrapped.append(lines.pop(0))
    # The numbers keep the order of steps, which become separate entries.
    number = bullet.marker if _is_step(bullet) else ""
    text = one_line(" ".join(wrapped))
    return Fact(f"({number.strip(' .)')}) {text}" if number else text, _nested("\n".join(lines), 1), bullet.pairs)


def _pieces(section: Section) -> Iterator[_Piece]:
    """Yield the section's bullets, code and paragraphs."""
    lines: list[str] = []
    for block in _with_lazy_lines(section.body):
        if block.gap or block.kind is not Kind.PROSE:
            yield from _paragraphs(lines)
            lines = []
        if block.kind is Kind.PROSE and _HAS_LAYOUT.search(block.head.rstrip()):
            yield from _paragraphs(lines)
            lines = []
            yield from _around_tags(block.head)
        elif block.kind is Kind.PROSE:
            lines.append(block.head)
        elif block.is_bullet:
            yield _Piece(Kind.ENTRY, block.text, block)
        elif not _is_comment(block):
            yield _Piece(Kind.CODE, plain(block.raw))
        else:
            yield from _paragraphs([_COMMENT.sub("", plain(block.raw)).strip()])
    yield from _paragraphs(lines)


def _is_comment(block: Block) -> bool:
    return block.kind is Kind.CODE and block.raw.lstrip().startswith("<!--")


def _around_tags(line: str) -> Iterator[_Piece]:
    """Yield a line's layout tags and the text between them."""
    at = 0
    for tag in (found for found in _LAYOUT.finditer(line) if found[2]):
        yield from _paragraphs([line[at : tag.start()].strip()])
        yield _Piece(Kind.HEADING, tag[2].lower().strip("<>").split()[0])
        at = tag.end()
    yield from _paragraphs([line[at:].strip()])


def _with_lazy_lines(body: tuple[Block, ...]) -> list[Block]:
    """Return the blocks with each unindented rest of a bullet's sentence put back into the bullet."""
    blocks: list[Block] = []
    for block in body:
        if blocks and blocks[-1].is_bullet and block.kind is Kind.PROSE and not block.gap and block.raw[0].islower():
            blocks[-1] = blocks[-1].with_details(f"{blocks[-1].details}    {block.head}\n")
        else:
            blocks.append(block)
    return blocks


def _paragraphs(lines: list[str]) -> Iterator[_Piece]:
    """Yield the statements in a run of lines, which may be one wrapped paragraph, one to a line, or a table."""
    if lines and all(line.startswith(("    ", "\t")) for line in lines):
        yield _Piece(Kind.CODE, "```\n" + textwrap.dedent("\n".join(lines)) + "\n```")
        return
    lines = [one_line(line).removeprefix("> ") for line in lines]
    # Three lines that each end a sentence are a list without bullets. Two are more often one thought.
    is_list = len(lines) > 2 and all(line.rstrip("*_").endswith(_FULL_STOPS) for line in lines)
    pieces: list[_Piece] = []
    header: list[str] = []
    for at, line in enumerate(lines):
        above, (below, row, *_) = lines[at - 1] if at else "", [*lines[at + 1 : at + 3], "", ""]
        if not header and "|" in line and _TABLE_RULE.fullmatch(below) and "|" in row and not _NO_WORDS.fullmatch(row):
            header = _cells(line)
        elif _NO_WORDS.fullmatch(line):
            continue
        elif header and "|" in line:
            cells = zip_longest(header, _cells(line), fillvalue="")
            pieces.append(
                _Piece(Kind.ENTRY, "; ".join(f"{key}: {cell}" if key else cell for key, cell in cells if cell))
            )
        elif pieces and not is_list and _continues(above, line):
            pieces[-1] = pieces[-1]._replace(text=f"{pieces[-1].text} {line}")
        else:
            pieces.append(_Piece(Kind.PROSE, line))
    yield from pieces


def _continues(above: str, line: str) -> bool:
    if _NO_WORDS.fullmatch(above) or above.startswith("|") or _REASON.match(line) or _LABEL.match(line):
        return False
    return line[0].islower() or _ends_in_colon(above) or len(above) >= _WRAP_CHARS


def _cells(row: str) -> list[str]:
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(row.removeprefix("|").removesuffix("|"))]


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("*_").endswith((":", "："))


def _is_label(text: str) -> bool:
    return len(text) <= _LABEL_CHARS and (_ends_in_colon(text) or bool(re.fullmatch(r"\*\*[^*.]+\*\*", text)))


def _is_step(bullet: Block) -> bool:
    return bullet.marker.lstrip()[0].isdigit()


def _nested(text: str, depth: int) -> str:
    text = textwrap.dedent("\n".join(line.rstrip() for line in text.split("\n"))).strip("\n")
    return textwrap.indent(text, "  " * depth) + "\n" if text.strip() else ""
