import argparse
import os
import platform
import sys
import tempfile
from pathlib import Path

import uvloop
from rich.console import Console
from rich.table import Table

from scripts.bench import dreaming, over_http, parsing, plain_git
from scripts.bench.workload import WORKLOADS
from scripts.launch import serving


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench")
    parser.add_argument("--seconds", type=float, default=10, help="for each figure")
    seconds = parser.parse_args().seconds
    title = f"Saves a second ({os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()})"
    table = Table("", "memrepo", "plain git", "ratio", "lost by memrepo", "lost by git", title=title)
    lost = 0
    # In the checkout, since the system's temporary folder may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir=".", prefix=".bench-", ignore_cleanup_errors=True) as name:
        folder = Path(name).absolute()
        with serving(folder) as server:
            for number, workload in enumerate(WORKLOADS):
                print(f"Measuring {workload.name}…", file=sys.stderr)
                ours = uvloop.run(over_http.measure(server.port, workload, seconds))
                theirs = plain_git.measure(folder / f"git-{number}", workload, seconds)
                figures = (f"{ours.rate:,.0f}", f"{theirs.rate:,.1f}", f"{ours.rate / theirs.rate:,.1f}×")
                table.add_row(
                    workload.name, *figures, f"{ours.lost} of {ours.saves:,}", f"{theirs.lost} of {theirs.saves:,}"
                )
                lost += ours.lost
            print("Measuring dreams…", file=sys.stderr)
            small, large = (dreaming.measure(server.url, entries) for entries in (1_000, 10_000))
    Console(width=110).print(table)
    ours_ms, theirs_ms = (seconds * 1000 for seconds in parsing.measure())
    print(f"Parsing {parsing.ENTRIES:,} entries: {ours_ms:.1f} ms, markdown-it-py {theirs_ms:.1f} ms")
    print(
        f"A dream over 10,000 entries: {large['seconds']:.1f} s, "
        f"{large['seconds'] / small['seconds']:.1f}× one over 1,000. "
        f"Saves meanwhile: {large['during'] * 1000:.0f} ms, {large['during'] / large['before']:.1f}× those before; "
        f"the slowest {large['slowest'] * 1000:.0f} ms"
    )
    if lost:
        sys.exit("memrepo lost acknowledged saves.")


if __name__ == "__main__":
    main()
