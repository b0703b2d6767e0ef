import argparse
import asyncio
import json
import sys
from pathlib import Path
from typing import TextIO

from pydantic import ValidationError
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from memrepo_dreaming.settings import Settings
from memrepo_runtime.errors import CannotStart
from scripts.evaluate.dreams import Dreams
from scripts.evaluate.scores import CORRECTIONS, PUBLIC, Row, Set


def main() -> None:
    parser = argparse.ArgumentParser(prog="eval")
    parser.add_argument("--data", type=Path, help="the folder with the public sets")
    parser.add_argument("--model", help="as MEMREPO_DREAM_MODEL")
    parser.add_argument("--limit", type=int, help="rows of each set, taken evenly")
    parser.add_argument("--entries", type=Path, help="a file for what each dream left, to read")
    given = parser.parse_args()
    sets = [(one, given.data / one.file) for one in PUBLIC] if given.data else []
    if given.data and not any(path.exists() for _, path in sets):
        sys.exit(f"{given.data} has none of {', '.join(one.file for one in PUBLIC)}. See docs/dreaming.md.")
    for one in PUBLIC:
        if not (given.data and (given.data / one.file).exists()):
            print(f"Not scored: DATA has no {one.file}.", file=sys.stderr)
    sets = [
        *((one, path) for one, path in sets if path.exists()),
        (CORRECTIONS, Path(__file__).parent / CORRECTIONS.file),
    ]
    work = [(one, _rows(one, path, given.limit)) for one, path in sets]
    try:
        settings = Settings(nats_url="unused", dream_model=given.model)
        with (given.entries or Path("/dev/null")).open("w", encoding="utf-8") as entries:
            asyncio.run(_evaluate(settings, work, entries))
    except (CannotStart, ValidationError, OSError) as error:
        sys.exit(str(error))


def _rows(one: Set, path: Path, limit: int | None) -> list[Row]:
    rows = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            if line.strip():
                rows.append(json.loads(line))
                one.dream(rows[-1])
                one.score([(rows[-1], [])])
        except (ValueError, KeyError, TypeError) as error:
            sys.exit(f"Line {number} of {path} is not a row of this set ({error!r}). See docs/dreaming.md.")
    count = min(limit or len(rows), len(rows))
    return [rows[at * len(rows) // count] for at in range(count)]


async def _evaluate(settings: Settings, work: list[tuple[Set, list[Row]]], entries: TextIO) -> None:
    dreams = Dreams(settings)
    table = Table("", "score", "count", title=f"Dreaming with {settings.dream_model or 'no model'}")
    with Progress(console=Console(stderr=True), transient=True) as progress:
        task = progress.add_task("Dreaming", total=sum(len(rows) for _, rows in work))

        async def dream(one: Set, row: Row) -> tuple[Row, list[str]]:
            left = await dreams.entries_after(*one.dream(row))
            progress.advance(task)
            return row, left

        for one, rows in work:
            results = await asyncio.gather(*(dream(one, row) for row in rows))
            for row, left in results:
                shown = {name: value for name, value in row.items() if name != "messages"}
                print(json.dumps({"set": one.file, **shown, "entries": left}, ensure_ascii=False), file=entries)
            for score in one.score(results):
                table.add_row(
                    score.name,
                    str(score),
                    f"{score.count} of {score.of}" if score.is_share else f"{score.count} in {score.of}",
                )
    await dreams.close()
    Console(width=110).print(table)
    if settings.dream_model:
        spent = dreams.spent
        print(f"{spent.requests:,} requests, {spent.input_tokens:,} tokens in and {spent.output_tokens:,} out.")
    if dreams.failures:
        sys.exit(
            f"The model failed in {len(dreams.failures):,} dreams, scored as changing nothing. {dreams.failures[0]}"
        )


if __name__ == "__main__":
    main()
