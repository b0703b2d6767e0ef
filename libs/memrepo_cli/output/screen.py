"""Standard output. Whatever came from a drive passes `harmless`, and is never read as markup."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

# Control characters, and those that reorder a line. A carriage return is harmless only before a line feed.
_UNSAFE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)")


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: object) -> str:
    return " ".join(harmless(str(text)).split())


def say(text: str, colour: str | None = None) -> None:
    is_coloured = colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = harmless(f"{text}\n")[:-1]
    print(typer.style(text, fg=colour) if is_coloured else text)


def hint(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def as_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=lambda model: model.model_dump(mode="json"))
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def table(head: Sequence[str], rows: Iterable[Sequence[object]], *, empty: str) -> None:
    """In a pipe there is no head, and each row is one line with tabs between its cells."""
    cells = [[harmless(re.sub("[\t\r\n]", " ", str(cell))) for cell in row] for row in rows]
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


@contextmanager
def progress(title: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that takes the present stage. On a terminal it spins; elsewhere each new stage is a line."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title)
            yield lambda stage: bar.update(task, description=one_line(f"{title}: {stage}"))
        return
    told = set()

    def tell(stage: str) -> None:
        if stage not in told:
            told.add(stage)
            hint(f"{title}: {stage}")

    yield tell
