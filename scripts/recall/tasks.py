"""Measures what a session's `task` adds to its context."""

import json
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple
from uuid import uuid4

import httpx

_HERE = Path(__file__).parent
_NOTES = 6
_CHANGES_PER_SAVE = 100
_TRANSCRIPTS = ("transcripts_aider.jsonl", "real_sessions.jsonl")
_MESSAGES, _MESSAGE_CHARS = 100, 2_000


class Scores(NamedTuple):
    recalls: list[float]  # for each task, the share of its gold entries that is in the context
    added_bytes: list[int]  # for each task
    silences: dict[str, list[bool]]  # for each kind of unrelated task, whether each one added nothing


def unrelated_tasks(data: Path | None) -> dict[str, list[str]]:
    """Return the model-written tasks by their kind, and a sample of users' messages if the folder has transcripts."""
    tasks: dict[str, list[str]] = json.loads((_HERE / "unrelated_tasks.json").read_bytes())
    tasks["keywords"] = (_HERE / "unrelated.txt").read_text("utf-8").splitlines()
    paths = [data / name for name in _TRANSCRIPTS if (data / name).is_file()] if data else []
    messages = [
        message["content"][:_MESSAGE_CHARS]
        for path in paths
        for line in path.read_bytes().splitlines()
        for message in json.loads(line)["messages"]
        if message["role"] == "user" and message["content"].strip()
    ]
    if distinct := list(dict.fromkeys(messages)):
        count = min(len(distinct), _MESSAGES)
        tasks["real"] = [distinct[at * len(distinct) // count] for at in range(count)]
    return tasks


def score(http: httpx.Client, user: Any, unrelated: Mapping[str, Sequence[str]]) -> Scores:
    """Spread the user's entries over topic notes, start one session for each task, and score their contexts."""
    opening = {"org": "recall", "user": uuid4().hex, "origin": "user"}

    def start(**more: str) -> Any:
        return http.post("/v1/sessions", json=opening | more).raise_for_status().json()

    drive = f"/v1/drives/{start()['drive']}"
    entries = [" ".join(entry.split()) for entry in user["entries"]]
    changes = [{"op": "remember", "text": text, "path": f"topics/t{at % _NOTES}.md"} for at, text in enumerate(entries)]
    for at in range(0, len(changes), _CHANGES_PER_SAVE):
        http.post(f"{drive}/changes", json={"changes": changes[at : at + _CHANGES_PER_SAVE]}).raise_for_status()
    while http.get(f"{drive}/search", params={"q": "ready"}).raise_for_status().json()["indexing"]:
        time.sleep(0.2)

    plain = start()["context"]
    recalls, added_bytes = [], []
    for asked in user["queries"]:
        context = start(task=asked["query"])["context"]
        recalls.append(mean(entries[gold] in context for gold in asked["gold"]))
        added_bytes.append(len(context.encode()) - len(plain.encode()))
    silences = {kind: [start(task=task)["context"] == plain for task in tasks] for kind, tasks in unrelated.items()}
    return Scores(recalls, added_bytes, silences)


def figures(users: Sequence[Scores]) -> list[str]:
    """Return the tasks, the share recalled, the mean bytes, and the share of silences overall and for each kind."""
    recalls = [recall for user in users for recall in user.recalls]
    added = mean(size for user in users for size in user.added_bytes)
    kinds = [[silence for user in users for silence in user.silences[kind]] for kind in users[0].silences]
    silences = [[silence for kind in kinds for silence in kind], *kinds]
    return [str(len(recalls)), f"{mean(recalls):.3f}", f"{added:.0f}", *(f"{mean(some):.2f}" for some in silences)]
