"""Progress on stderr: bars on a terminal, and elsewhere a line every few seconds."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TaskID

from memrepo_cli.output import screen

_LINE_SECONDS = 5


@contextmanager
def showing() -> Iterator[Callable[[str, int, int], None]]:
    """Gives a function that takes what is being done, how much of it is, and of how much."""
    if sys.stderr.isatty():
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=True)) as bars:
            tasks: dict[str, TaskID] = {}

            def draw(stage: str, done: int, total: int) -> None:
                if stage not in tasks:
                    tasks[stage] = bars.add_task(stage)
                bars.update(tasks[stage], completed=done, total=total)

            yield draw
        return
    told: dict[str, tuple[float, int]] = {}

    def tell(stage: str, done: int, total: int) -> None:
        at, before = told.get(stage, (-_LINE_SECONDS, 0))
        if done > before and (done == total or time.monotonic() - at >= _LINE_SECONDS):
            told[stage] = time.monotonic(), done
            screen.hint(f"{stage}: {done:,} of {total:,}")

    yield tell
