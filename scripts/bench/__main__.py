import argparse
import os
import platform
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import uvloop
from rich.console import Console

from scripts.bench import bare_append, dreaming, growth, over_http, parsing, plain_git, tracing, waits
from scripts.bench.chart import chart
from scripts.bench.figures import Figure, table
from scripts.bench.machine import resident_megabytes, workspace
from scripts.bench.workload import WORKLOADS
from scripts.launch import serving

_IDLE_SECONDS = 5


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--seconds", type=float, default=10, help="for each rate; under 5, the sizes shrink too")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    arguments = parser.parse_args()
    seconds, is_short = arguments.seconds, arguments.seconds < 5
    with workspace() as folder:
        started = time.perf_counter()
        with serving(folder) as server:
            ready = time.perf_counter() - started
            time.sleep(_IDLE_SECONDS)
            idle = resident_megabytes(server.child.pid, int((folder / "data/nats/pid").read_text()))
            rates = list(_rates(server.port, folder, seconds))
            _say("a session's start, a save and a search")
            figures = uvloop.run(waits.measure(server.port, folder, 200 if is_short else 1_000))
            _say("growth")
            for per_note in (100, 10_000):
                figures.append(uvloop.run(growth.save_cost(server.port, per_note, int(seconds * 20))))
            figures.append(uvloop.run(growth.log_bytes(server.port, folder / "data")))
            _say("dreams")
            small, large = (dreaming.measure(server.url, entries) for entries in (1_000, 10_000))
        _say("tracing")
        figures = [*rates, *figures, tracing.measure(folder / "tracing", seconds)]
    title = f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"
    Console(width=130).print(table(title, figures))
    print(f"`serve` is ready in {ready:.1f} s, and idles at {idle:.0f} MB with its nats-server and model")
    ours_ms, theirs_ms = (seconds * 1000 for seconds in parsing.measure())
    print(f"Parsing {parsing.ENTRIES:,} entries: {ours_ms:.1f} ms, markdown-it-py {theirs_ms:.1f} ms")
    print(
        f"A dream over 10,000 entries: {large['seconds']:.1f} s, "
        f"{large['seconds'] / small['seconds']:.1f}× one over 1,000. "
        f"Saves meanwhile: {large['during'] * 1000:.0f} ms, {large['during'] / large['before']:.1f}× those before; "
        f"the slowest {large['slowest'] * 1000:.0f} ms"
    )
    if arguments.chart:
        arguments.chart.write_text(chart([one for one in figures if one.name and not one.is_own]))
    if any(figure.lost and not figure.lost.startswith("0,") for figure in figures):
        sys.exit("memrepo lost acknowledged saves.")


def _rates(port: int, folder: Path, seconds: float) -> Iterator[Figure]:
    for number, workload in enumerate(WORKLOADS):
        _say(workload.name)
        ours = uvloop.run(over_http.measure(port, workload, seconds))
        git = plain_git.measure(folder / f"git-{number}", workload, seconds)
        yield Figure(workload.name, "saves/s", ours.rate, "git", git.rate, workload.target, f"{ours.lost}, {git.lost}")
        if workload.writers == 1:
            bare = uvloop.run(bare_append.measure(folder / f"bare-{number}", workload.drives, seconds / 2))
            yield Figure("", "saves/s", ours.rate, "bare append", bare.rate, None, f"{ours.lost}, {bare.lost}")


def _say(what: str) -> None:
    print(f"Measuring {what}…", file=sys.stderr)


if __name__ == "__main__":
    main()
