"""Finds what a hook's input does not say: the conversation that a fork came from, and a subagent's task.

Claude Code writes a fork's or a subagent's own transcript only after the hook, so both are read from the transcripts
beside it.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from memrepo_client.claude_code._event import HookEvent

# Claude Code rounds a conversation's idle time, and measures it up to this long before the hook has started.
_ROUNDING_SECONDS, _START_SECONDS = 1, 15
_STARTING_TOOLS = ("Agent", "Task")


def possible_origins(event: HookEvent) -> list[str]:
    """Return the transcripts that may have the conversation so far: its own, or for a fork those idle as long."""
    own = Path(event.transcript)
    if event.source != "fork" or own.is_file() or event.idle_seconds is None:
        return [event.transcript]
    latest = time.time() - event.idle_seconds + _ROUNDING_SECONDS
    found = []
    for file in own.parent.glob("*.jsonl"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            if file.stat().st_mtime >= latest - _START_SECONDS:
                *_, last = _records(file, b'"assistant"')
                if 0 <= latest - datetime.fromisoformat(last["timestamp"]).timestamp() <= _START_SECONDS:
                    found.append(str(file))
    return found


def task_of_subagent(event: HookEvent) -> str | None:
    """Return the task that Claude last gave to a subagent of this type that has not started.

    Subagents that one reply starts together cannot be told apart, so each gets the tasks of all.
    """
    started, tasks, reply = set(), list[str](), None
    for file in (Path(event.transcript).with_suffix("") / "subagents").glob("*.meta.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            started |= set() if event.agent in file.name else {json.loads(file.read_bytes())["toolUseId"]}
    for record in _records(Path(event.transcript), b'"tool_use"'):
        with suppress(KeyError, TypeError, AttributeError):
            for call in record["message"]["content"]:
                if call["type"] == "tool_use" and call["name"] in _STARTING_TOOLS:
                    tasks, reply = tasks if reply == record["message"].get("id") else [], record["message"].get("id")
                    if call["id"] not in started and call["input"].get("subagent_type") in (None, event.agent_type):
                        tasks.append(str(call["input"]["prompt"]))
    return "\n\n".join(tasks) or None


def _records(transcript: Path, marker: bytes) -> Iterator[dict[str, Any]]:
    """Yield the records of Claude's replies whose lines have this marker."""
    with suppress(OSError), transcript.open("rb") as file:
        for line in (line for line in file if marker in line):
            with suppress(ValueError, KeyError, TypeError):
                if (record := json.loads(line))["type"] == "assistant":
                    yield record
