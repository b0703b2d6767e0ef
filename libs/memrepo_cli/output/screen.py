"""Prints text, tables and JSON. Text from a drive has its control characters escaped, and is never read as markup."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import typer

# Control characters, and those that reorder a line. A carriage return is harmless only before a line feed.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def escape_controls(text: str) -> str:
    """Replace each character that could control a terminal with its escape, such as `\\x1b`."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: object) -> str:
    return " ".join(escape_controls(str(text)).split())


def say(text: str, colour: str | None = None) -> None:
    """Print a line on standard output, in colour if that is a terminal that allows it."""
    is_coloured = colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = escape_controls(f"{text}\n")[:-1]
    print(typer.style(text, fg=colour) if is_coloured else text)


def hint(text: str) -> None:
    """Print one line on standard error."""
    print(one_line(text), file=sys.stderr)


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=lambda model: model.model_dump(mode="json"))
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """Print a table, or the hint `empty` if there are no rows. In a pipe, print tab-separated rows with no header."""
    cells = [[escape_controls(re.sub("[\t\r\n]", " ", str(cell))) for cell in row] for row in rows]
    if not cells:
        hint(empty)
    elif not sys.stdout.isatty():
        print("\n".join("\t".join(row) for row in cells))
    else:
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        grid = Table(box=None, pad_edge=False, header_style="" if os.environ.get("NO_COLOR") else "bold")
        for title in head:
            # An id that is broken over two lines cannot be copied.
            grid.add_column(title, overflow="fold", no_wrap=title in ("ID", "REVISION", "TIME"))
        for row in cells:
            grid.add_row(*map(Text, row))
        Console().print(grid)


def diff(text: str) -> None:
    in_hunk = False
    for line in text.removesuffix("\n").split("\n") if text else ():
        in_hunk = line.startswith("@@") or (in_hunk and not line.startswith("diff "))
        say(line, {"+": "green", "-": "red", "@": "cyan"}.get(line[:1]) if in_hunk else "yellow")
