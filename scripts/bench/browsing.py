"""How long the pages take on a drive of 1,000 files and 10,000 commits: `python -m scripts.bench.browsing`."""

import html
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console
from rich.table import Table

from scripts.launch import serving
from scripts.sample import Caller

FILES, COMMITS, _SESSIONS, _REPEATS = 1_000, 10_000, 20, 9
# With fewer idle connections than threads, httpx may close one that another thread has just taken.
_LIMITS = httpx.Limits(max_keepalive_connections=100, keepalive_expiry=60)


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        # The model would go on reading the notes, beside the pages that are being timed.
        serving(Path(folder), {"MEMREPO_SEARCH_MODEL": "off"}) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=120, follow_redirects=True, limits=_LIMITS) as http,
    ):
        print(f"Making {COMMITS:,} commits…", file=sys.stderr)
        call = Caller(http)
        sessions = [call.open() for _ in range(_SESSIONS)]
        with ThreadPoolExecutor(48) as pool:
            list(pool.map(lambda number: _save(call, sessions[number * _SESSIONS // COMMITS], number), range(COMMITS)))
        table = Table("Page", "first, ms", "median, ms", "server's CPU, ms", "kB")

        def measure(name: str, address: str, *, after_a_save: bool = False) -> httpx.Response:
            times, before = [], _cpu_seconds(http)
            for repeat in range(_REPEATS):
                if after_a_save:
                    _save(call, sessions[0], COMMITS + repeat)
                started = time.perf_counter()
                response = http.get(address).raise_for_status()
                times.append((time.perf_counter() - started) * 1000)
            cpu = (_cpu_seconds(http) - before) * 1000 / _REPEATS
            table.add_row(
                name, *(f"{n:,.0f}" for n in (times[0], statistics.median(times), cpu, len(response.content) / 1000))
            )
            return response

        drive = measure("MEMORY.md, by its link", call.link()).url.path.removesuffix("/files/MEMORY.md")
        note = measure("a note", f"{drive}/files/{_path(7)}")
        measure("a note, after a save", f"{drive}/files/{_path(7)}", after_a_save=True)
        measure("a folder", f"{drive}/files/topic-7/")
        measure("search", f"{drive}/search?q=lesson+about+subject+77")
        measure("history", f"{drive}/history")
        measure("a note's history", f"{drive}/history?path={_path(7)}")
        measure("an entry", html.unescape(re.findall(r'href="([^"]*/entries/[^"]*)"', note.text)[0]))
        measure("the oldest session", f"{drive.partition('/drives/')[0]}/sessions/{sessions[0]['session']}")
        measure("dreams", f"{drive}/dreams")
    Console().print(table)


def _cpu_seconds(http: httpx.Client) -> float:
    """Only Linux tells."""
    found = re.search(r"^process_cpu_seconds_total (\S+)", http.get("/metrics").text, re.MULTILINE)
    return float(found[1]) if found else float("nan")


def _path(number: int) -> str:
    return f"topic-{number % 20}/note-{number % FILES}.md"


def _save(call: Caller, session: Any, number: int) -> None:
    text = f"Lesson {number} is about subject {number % 97}, like [[{_path(number * 7 + 1).removesuffix('.md')}]]"
    body = {"changes": [{"op": "remember", "text": text, "path": _path(number)}]}
    call("POST", f"/drives/{session['drive']}/changes", body, session["token"])


if __name__ == "__main__":
    main()
