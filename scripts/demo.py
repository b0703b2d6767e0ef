"""Two sessions learn at the same time, a dream adds what they missed, and a third has it all."""

import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
from rich.console import Console, Group
from rich.panel import Panel
from rich.text import Text

from scripts.launch import KEY, serving

LESSONS = [
    [{"op": "remember", "text": "Prefers bun over npm"}],
    [
        {"op": "remember", "text": "Wants a test with every bug fix"},
        {"op": "remember", "text": "Invoices are in cents, never floats", "path": "projects/billing.md"},
    ],
]


def main() -> None:
    console = Console(highlight=False)
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as server,
        httpx.Client(base_url=server.url, trust_env=False) as http,
    ):

        def post(path: str, credential: str, body: dict[str, Any]) -> Any:
            return (
                http.post(path, json=body, headers={"Authorization": f"Bearer {credential}"}).raise_for_status().json()
            )

        def open_session(number: int) -> Any:
            url = f"https://agents.example/s/{number}"
            return post("/v1/sessions", KEY, {"org": "acme", "user": "ada", "origin": "user", "url": url})

        def learn(session: Any, changes: list[dict[str, str]]) -> Any:
            body = {"base": session["revision"], "changes": changes}
            return post(f"/v1/drives/{session['drive']}/changes", session["token"], body)

        sessions = [open_session(1), open_session(2)]
        console.print(
            Panel(Text(sessions[0]["context"].rstrip()), title="Sessions 1 and 2 start with", title_align="left")
        )
        with ThreadPoolExecutor() as pool:
            for number, card in enumerate(pool.map(learn, sessions, LESSONS), 1):
                console.print(_card(card, f"Session {number}: Updated memory"))
        said = [
            {"role": "assistant", "content": "I'll install it with pip."},
            {"role": "user", "content": "no, we use uv here"},
        ]
        post(f"/v1/sessions/{sessions[0]['session']}/messages", KEY, {"messages": said})
        dreams = f"/v1/drives/{sessions[0]['drive']}/dreams"
        dream = post(dreams, KEY, {})
        while dream["status"] in ("queued", "running"):
            time.sleep(0.05)
            dream = http.get(f"{dreams}/{dream['id']}", headers={"Authorization": f"Bearer {KEY}"}).json()
        console.print(_card(dream["card"], 'A dream reads "no, we use uv here" in session 1'))
        console.print(
            Panel(Text(open_session(3)["context"].rstrip()), title="Session 3 starts with", title_align="left")
        )


def _card(card: Any, title: str) -> Panel:
    lines = [Text(f"{card['summary']} ({card['revision'][:8]})", style="bold")]
    for file in card["files"]:
        lines += [Text(f"+ {entry['text']}  ({file['path']})", style="green") for entry in file["added"]]
    return Panel(Group(*lines), title=title, title_align="left", border_style="green")


if __name__ == "__main__":
    main()
