"""The memrepo command, on a clock that starts at `EVAL_NOW`, so that a set's dates mean the same on any day.

If `EVAL_ANSWERS` names a folder, the model's answers are written there, in one file for each dream.
"""

import json
import os
import time
from contextvars import ContextVar
from datetime import datetime
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from memrepo_cli.main import main


def _set_clock(now: datetime) -> None:
    offset = now.timestamp() - time.time()
    for service in ("drive", "dreaming", "gateway"):
        app = import_module(f"memrepo_{service}.app")
        app.create = partial(app.create, clock=lambda: time.time() + offset)


def _record_answers(folder: Path) -> None:
    from memrepo_dreaming.provider.client import Calls
    from memrepo_dreaming.run.dreamer import Dreamer

    current, dream, ask = ContextVar[str]("dream"), Dreamer.dream, Calls.ask

    async def named_dream(self: Dreamer, drive: str, dream_id: str) -> None:
        current.set(dream_id)
        await dream(self, drive, dream_id)

    async def recorded_ask(self: Calls, name: str, *question: Any) -> Any:
        answer = await ask(self, name, *question)
        with (folder / current.get()).open("a", encoding="utf-8") as file:
            print(json.dumps({"name": name, "answer": answer.model_dump(exclude_defaults=True)}), file=file)
        return answer

    Dreamer.dream, Calls.ask = named_dream, recorded_ask


if __name__ == "__main__":
    _set_clock(datetime.fromisoformat(os.environ["EVAL_NOW"]))
    if answers := os.environ.get("EVAL_ANSWERS"):
        _record_answers(Path(answers))
    main()
