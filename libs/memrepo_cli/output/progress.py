"""Shows progress on standard error: animated on a terminal, and as plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memrepo_cli.output import screen

_LINE_SECONDS = 5


@contextmanager
def bars() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a function that takes a stage's name, the count so far and the total, and shows a bar for each stage."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress, TaskID

        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as display:
            tasks: dict[str, TaskID] = {}

            def draw(stage: str, done: int, total: int) -> None:
                if stage not in tasks:
                    tasks[stage] = display.add_task(stage)
                display.update(tasks[stage], completed=done, total=total)

            yield draw
        return
    printed: dict[str, tuple[float, int]] = {}

    def print_line(stage: str, done: int, total: int) -> None:
        at, before = printed.get(stage, (-_LINE_SECONDS, 0))
        if done > before and (done == total or time.monotonic() - at >= _LINE_SECONDS):
            printed[stage] = time.monotonic(), done
            screen.hint(f"{stage}: {done:,} of {total:,}")

    yield print_line


@contextmanager
def spinner(title: str) -> Iterator[Callable[[str], None]]:
    """Yield a function that takes the current stage's name, and shows it beside a spinner."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(title)
            yield lambda stage: bar.update(task, description=screen.one_line(f"{title}: {stage}"))
        return
    printed = set()

    def print_line(stage: str) -> None:
        if stage not in printed:
            printed.add(stage)
            screen.hint(f"{title}: {stage}")

    yield print_line
