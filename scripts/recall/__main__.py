"""Scores search and recall through a real server, on the model-written samples and a folder's `retrieval_*.jsonl`.

A line of such a file is one user: `entries`, and `queries`, each a `query` with the indexes of its `gold` entries.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from uuid import uuid4

import httpx
from rich.console import Console
from rich.table import Table

from scripts.launch import KEY, serving
from scripts.recall import tasks

_HERE = Path(__file__).parent
_LIMIT = 5
_CHANGES_PER_SAVE = 100


class Scores(NamedTuple):
    recalls: list[float]  # for each query, the share of its gold entries that was found
    silences: list[bool]  # for each unrelated query, whether nothing was found


def _score(http: httpx.Client, user: Any, unrelated: list[str]) -> Scores:
    opening = {"org": "recall", "user": uuid4().hex, "origin": "user"}
    drive = f"/v1/drives/{http.post('/v1/sessions', json=opening).raise_for_status().json()['drive']}"
    entries = [" ".join(entry.split()) for entry in user["entries"]]
    for at in range(0, len(entries), _CHANGES_PER_SAVE):
        changes = [{"op": "remember", "text": text} for text in entries[at : at + _CHANGES_PER_SAVE]]
        http.post(f"{drive}/changes", json={"changes": changes}).raise_for_status()

    def search(query: str) -> set[str]:
        while True:
            answer = http.get(f"{drive}/search", params={"q": query, "limit": _LIMIT}).raise_for_status().json()
            if not answer["indexing"]:
                return {hit["text"] for hit in answer["hits"]}
            time.sleep(0.2)

    recalls = []
    for asked in user["queries"]:
        found = search(asked["query"])
        recalls.append(mean(entries[gold] in found for gold in asked["gold"]))
    return Scores(recalls, [not search(query) for query in unrelated])


def _figures(users: list[Scores]) -> list[str]:
    recalls = [recall for user in users for recall in user.recalls]
    silences = [silence for user in users for silence in user.silences]
    return [str(len(recalls)), f"{mean(recalls):.3f}", f"{mean(map(bool, recalls)):.3f}", f"{mean(silences):.2f}"]


def _groups(users: int) -> dict[str, slice]:
    """Return slices for the odd users, the even ones and all. Ranking was tuned on the odd ones, counting from 1."""
    halves = {"odd": slice(0, None, 2), "even": slice(1, None, 2)} if users > 1 else {}
    return halves | {"all": slice(None)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="recall", description=__doc__)
    parser.add_argument("--data", type=Path, metavar="FOLDER")
    data = parser.parse_args().data
    sets = sorted(data.glob("retrieval_*.jsonl")) if data else []
    if data and not sets:
        parser.error(f"{data} holds no retrieval_*.jsonl. Name another folder, or none.")
    unrelated = tasks.unrelated_tasks(data)
    searches = Table(
        "set", "users", "queries", f"recall@{_LIMIT}", "any gold found", "unrelated: no hit", title="Search"
    )
    starts = Table(
        *("set", "users", "tasks", "needed entry in context", "bytes added", "unrelated: nothing added", *unrelated),
        title="A session's start with a task",
    )
    with (
        tempfile.TemporaryDirectory() as folder,
        serving(Path(folder)) as server,
        httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {KEY}"}, trust_env=False) as http,
    ):
        http.timeout = httpx.Timeout(60)
        for path in (_HERE / "sample.jsonl", _HERE / "developer.jsonl", *sets):
            print(f"Measuring {path.name}…", file=sys.stderr)
            users = [json.loads(line) for line in path.read_bytes().splitlines()]
            searched = [_score(http, user, unrelated["keywords"]) for user in users]
            started = [tasks.score(http, user, unrelated) for user in users]
            name = path.stem.removeprefix("retrieval_")
            for group, some in _groups(len(users)).items():
                searches.add_row(name, group, *_figures(searched[some]))
                starts.add_row(name, group, *tasks.figures(started[some]))
        loaded = http.get("/metrics").text
    Console(width=120).print(searches, starts)
    if not any("search_model_loaded" in line and line.endswith(" 1.0") for line in loaded.splitlines()):
        print("These are the figures of words alone: the model is off, or is not installed (`memrepo install-model`).")


if __name__ == "__main__":
    main()
