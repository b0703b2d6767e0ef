"""Finds the sets, reads their rows, and gives the sessions of a row one shape."""

import json
import re
import sys
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import Any

Row = dict[str, Any]

OURS = Path(__file__).parent / "sets"
# The day of the dreams, for a set whose messages have no times.
TODAY = datetime(2026, 12, 31, 12, tzinfo=UTC)

_FILES = {
    "cases": "dream_cases.jsonl",
    "scenarios": "dream_scenarios.jsonl",
    "proposals": "dream_proposals.jsonl",
    "real": "real_sessions.jsonl",
    "memorycode": "transcripts_memorycode.jsonl",
    "aider": "transcripts_aider.jsonl",
}
_REPOSITORY = re.compile(r"Repository: (\S+?)\.?(?:\s|$)")


def find_sets(data: Path | None) -> dict[str, Path]:
    """Return each set's file by its name. A file in `data` takes the place of ours."""
    found: dict[str, Path] = {}
    for folder in filter(None, (OURS, data)):
        found |= {name: folder / file for name, file in _FILES.items() if (folder / file).exists()}
        found |= {path.stem.removeprefix("dream_"): path for path in sorted(folder.glob("dream_scenarios_*.jsonl"))}
    return found


def read_rows(path: Path) -> list[Row]:
    """Return the rows with their line numbers. One that is also in our copy gets the fields that our copy adds."""
    own = OURS / path.name
    ours = [row for _, row in _parse(own)] if own.exists() else []
    return [
        {"line": number, **next((one for one in ours if row.items() <= one.items()), row)}
        for number, row in _parse(path)
    ]


def sample(rows: Sequence[Row], every: int, limit: int | None) -> list[Row]:
    """Return every n-th row, and of those at most `limit`, evenly spread."""
    rows = rows[::every]
    count = min(limit or len(rows), len(rows))
    return [rows[at * len(rows) // count] for at in range(count)]


def today_of(rows: Sequence[Row]) -> datetime:
    """Return noon of the day after the last message of a set of scenarios."""
    times = [message["at"] for row in rows for session in row["sessions"] for message in session["messages"]]
    last = max(map(datetime.fromisoformat, times), default=TODAY - timedelta(days=1))
    return datetime.combine(last.astimezone(UTC).date() + timedelta(days=1), time(12), UTC)


def sessions_of(scenario: Row) -> list[Row]:
    """Return a scenario's sessions, each with the `project` that its system message names."""

    def project(session: Row) -> str | None:
        system = " ".join(one["content"] for one in session["messages"] if one["role"] == "system")
        return found[1] if (found := _REPOSITORY.search(system)) else None

    return [{"project": project(session), **session} for session in scenario["sessions"]]


def _parse(path: Path) -> list[tuple[int, Row]]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            rows += [(number, {**json.loads(line)})] if line.strip() else []
        except (ValueError, TypeError):
            sys.exit(f"Line {number} of {path} is not a JSON object.")
    return rows
