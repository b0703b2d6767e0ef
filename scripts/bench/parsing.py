"""The note parser beside markdown-it-py, with only its block rules on."""

import timeit

from markdown_it import MarkdownIt

from memrepo_notes.markdown.parser import parse
from scripts.bench.workload import lesson

ENTRIES = 1_000


def measure() -> tuple[float, float]:
    """The seconds that each takes for one note."""
    stamp = "[source: https://agents.example/s/1; added: 2026-01-01]"
    note = "".join(f"- {lesson(0, number)[1]} {stamp}\n" for number in range(ENTRIES))
    theirs = MarkdownIt("commonmark").disable("inline").parse
    return min(timeit.repeat(lambda: parse(note), number=1)), min(timeit.repeat(lambda: theirs(note), number=1))
