"""Runs in mem0's environment: answers each line of JSON on the standard input with one on the standard output."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from mem0 import Memory

from memrepo_drive.search.encoder import Encoder

_USER = {"user_id": "ada"}
_LIMIT = 10


class Embedder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def embed(self, text: str, memory_action: str | None = None) -> list[float]:
        vector = self._encoder.encode(text)
        assert vector is not None, "The model can read none of a text."
        return vector.tolist()


def _open(encoder: Encoder) -> Any:
    folder = Path(os.environ["MEM0_DIR"])
    store = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": encoder.size}
    # mem0 insists on making these two clients. Nothing calls them: inference is off, and the embedder is replaced.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    memory = Memory.from_config(
        {
            "vector_store": {"provider": "qdrant", "config": store},
            "history_db_path": str(folder / "history.db"),
            "llm": unused,
            "embedder": unused,
        }
    )
    memory.embedding_model = Embedder(encoder)
    return memory


def _time_each(call: Callable[[str], object], texts: list[str]) -> list[float]:
    seconds = []
    for text in texts:
        started = time.perf_counter()
        call(text)
        seconds.append(time.perf_counter() - started)
    return seconds


def _count_lost(memory: Any, entries: list[str]) -> int:
    kept = Counter(found["memory"] for found in memory.get_all(filters=_USER, top_k=2 * len(entries))["results"])
    return sum(abs(kept[text] - times) for text, times in Counter(entries).items())


def main() -> None:
    encoder = Encoder(Path(sys.argv[1]))
    answers, sys.stdout = sys.stdout, sys.stderr
    memory = _open(encoder)
    for line in sys.stdin:
        verb, texts = json.loads(line)
        answer: object
        if verb == "add":
            answer = _time_each(partial(memory.add, infer=False, **_USER), texts)
        elif verb == "search":
            answer = _time_each(partial(memory.search, top_k=_LIMIT, filters=_USER), texts)
        else:
            memory.vector_store.client.close()
            memory = _open(encoder)
            answer = _count_lost(memory, texts)
        print(json.dumps(answer), file=answers, flush=True)
    memory.vector_store.client.close()


if __name__ == "__main__":
    main()
