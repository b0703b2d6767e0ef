"""The demo: sessions in two projects save at once, a dream adds what they missed, and each project gets its own.

It leaves that memory, with more notes and history, in a folder of its own, to be viewed in the browser.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console, Group
from rich.panel import Panel
from rich.text import Text

from memrepo_cli.host import data_dir
from memrepo_runtime.errors import CannotStart
from scripts.launch import serving
from scripts.sample import FIRST_LESSONS, Caller, add_sample_memory

FOLDER = Path(".memrepo/demo")
# Where `make run` listens, so that the entries' source links lead there.
ADDRESS = "http://127.0.0.1:8080"


def main() -> None:
    console = Console(highlight=False)
    _start_afresh()
    with (
        serving(FOLDER.absolute(), {"MEMREPO_PUBLIC_URL": ADDRESS}) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as http,
    ):
        call = Caller(http)
        sessions = {name: call.open(project=name, url=f"https://agents.example/{name}/1") for name in FIRST_LESSONS}
        with ThreadPoolExecutor() as pool:
            cards = pool.map(lambda name: call.save(sessions[name], *FIRST_LESSONS[name]), sessions)
            for name, card in zip(sessions, cards, strict=True):
                console.print(_card(card, f"A session in {name}: Updated memory"))
        said = ("assistant", "I'll install it with pip."), ("user", "no, we use uv here")
        dream = call.dream(sessions["billing"], *said)
        console.print(_card(dream["card"], 'A dream reads "no, we use uv here" in billing'))
        for name in sessions:
            console.print(_context(call.open(project=name), f"The next session in {name} starts with"))
        add_sample_memory(call)
    console.print("\nTo see this memory in the browser, with more notes and dreams, open the link that this prints:\n")
    console.print(f"  make run DATA_DIR={FOLDER / 'data'}\n", style="bold")


def _start_afresh() -> None:
    FOLDER.parent.mkdir(mode=0o700, exist_ok=True)
    try:
        with data_dir.locked(FOLDER / "data"):
            shutil.rmtree(FOLDER)
    except CannotStart as error:
        sys.exit(f"The demo cannot start afresh. {error}")
    FOLDER.mkdir()


def _context(session: Any, title: str) -> Panel:
    return Panel(Text(session["context"].rstrip()), title=title, title_align="left")


def _card(card: Any, title: str) -> Panel:
    lines = [Text(f"{card['summary']} ({card['revision'][:8]})", style="bold")]
    for file in card["files"]:
        lines += [Text(f"+ {entry['text']}  ({file['path']})", style="green") for entry in file["added"]]
    return Panel(Group(*lines), title=title, title_align="left", border_style="green")


if __name__ == "__main__":
    main()
