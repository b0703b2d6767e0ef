"""Scores dreams on our own sets and on those in a folder, with or without a model.

The model takes its MEMREPO_DREAM_* settings. The judge takes the same ones as MEMREPO_JUDGE_*, such as
MEMREPO_JUDGE_BASE_URL and MEMREPO_JUDGE_API_KEY. It fails if a row has an error, or with no model if a case fails.
"""

import argparse
import asyncio
import json
import os
import sys
from contextlib import AsyncExitStack
from datetime import datetime
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError
from rich.console import Console
from rich.progress import track

from memrepo_dreaming.settings import DreamingSettings
from memrepo_runtime.errors import CannotStart
from memrepo_runtime.telemetry.logs import configure_logs
from scripts.evaluate import cases, data, over_http, proposals, real_sessions, report, scenarios, transcripts
from scripts.evaluate.context import Context, client_of, judge_settings
from scripts.evaluate.data import Row

_SERVED = {"cases": cases.score, "scenarios": scenarios.score, "real": real_sessions.score}
_SCORERS = _SERVED | {"proposals": proposals.score, "memorycode": transcripts.score, "aider": transcripts.score}
# With a model these take hundreds of calls, so they are run only by name.
_LARGE = ("memorycode", "aider")


def main() -> None:
    given = _arguments()
    found = data.find_sets(given.data)
    names = given.sets or [name for name in found if not (given.model and name in _LARGE)]
    if missing := [name for name in names if name not in found]:
        sys.exit(f"There is no set named {missing[0]}. With this DATA, there are: {', '.join(found)}.")
    configure_logs("warning")
    try:
        with given.out.open("w", encoding="utf-8") as out:
            results = asyncio.run(_evaluate(given, names, found, out))
    except (CannotStart, ValidationError, OSError) as error:
        sys.exit(str(error))
    print(f"Model: {given.model or 'none'}. Judge: {given.judge or 'none'}.")
    for name in dict.fromkeys(names):
        report.show(name, sorted((one for one in results if one["set"] == name), key=lambda one: one["line"]))
    if failed := sum(bool(report.errors_of(result)) for result in results):
        sys.exit(f"{failed} rows had an error, so the figures are incomplete.")
    passed, total = report.totals(results).get(cases.MUST_PASS, (0, 0))
    if passed < total and not given.model:
        sys.exit(f"{total - passed} of the cases that need no model failed.")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="eval", description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with more sets; a file named as one of ours replaces it")
    parser.add_argument("--model", help="the dream's model, named as in MEMREPO_DREAM_MODEL")
    parser.add_argument("--judge", help="the model that compares meanings")
    parser.add_argument("--sets", type=lambda names: names.split(","), help=f"some of {','.join(_SCORERS)}")
    parser.add_argument("--every", type=int, default=1, help="take every n-th row of each set")
    parser.add_argument("--limit", type=int, help="take at most this many rows of each set, evenly spread")
    parser.add_argument("--at-once", type=int, default=4, help="how many rows are under way at a time")
    parser.add_argument("--out", type=Path, default=Path(os.devnull), help="a file for each row's result, as JSON")
    parser.add_argument("--record", type=Path, help="a folder for the model's answers in each scenario")
    given = parser.parse_args()
    if any(number is not None and number < 1 for number in (given.every, given.limit, given.at_once)):
        parser.error("--every, --limit and --at-once must be at least 1")
    if given.data and data.find_sets(given.data) == data.find_sets(None) and given.data.resolve() != data.OURS:
        parser.error(f"{given.data} holds no set")
    if given.record:
        given.record.mkdir(parents=True, exist_ok=True)
    return given


async def _evaluate(given: argparse.Namespace, names: list[str], found: dict[str, Path], out: TextIO) -> list[Row]:
    settings = DreamingSettings(nats_url="unused", dream_model=given.model)
    model, judge = client_of(settings), client_of(judge_settings(given.judge, settings))
    known = {row["id"]: row for row in data.read_rows(found["scenarios"])}
    room, servers, work = asyncio.Semaphore(given.at_once), dict[datetime, over_http.Server](), []

    async def score(name: str, row: Row, context: Context) -> Row:
        result: Row = {"set": name, "line": row["line"], "id": row.get("id"), "counts": {}, "dreams": []}
        async with room:
            try:
                await _SCORERS[name.partition("_")[0]](row, context, result)
            except Exception as error:  # One row must not cost the results of a long run.
                result["error"] = f"{type(error).__name__}: {error}"
        print(json.dumps(result, ensure_ascii=False), file=out, flush=True)
        return result

    async with AsyncExitStack() as stack:
        for client in filter(None, (model, judge)):
            stack.push_async_callback(client.close)
        for name in dict.fromkeys(names):
            rows, kind = data.read_rows(found[name]), name.partition("_")[0]
            today = data.today_of({"scenarios": rows, "proposals": [*known.values()]}.get(kind, []))
            if kind in _SERVED and today not in servers:
                servers[today] = await stack.enter_async_context(over_http.running(today, given.model, given.at_once))
            context = Context(model, judge, settings.secret_scanner, today, servers.get(today), known, given.record)
            work += [(name, row, context) for row in data.sample(rows, given.every, given.limit)]
        tasks, console = [asyncio.create_task(score(*one)) for one in work], Console(stderr=True)
        done = track(asyncio.as_completed(tasks), "Scoring", len(tasks), console=console, transient=True)
        return [await result for result in done]


if __name__ == "__main__":
    main()
