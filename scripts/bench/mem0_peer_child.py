"""Runs in mem0's environment: a task on the standard input, timings on the standard output."""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mem0 import Memory

from memrepo_drive.search.encoder import Encoder

_USER = {"user_id": "ada"}
_WARM_UP = 5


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


def main() -> None:
    task = json.load(sys.stdin)
    entries, queries = task["entries"], task["queries"]
    encoder = Encoder(Path(task["model"]))
    memory = _open(encoder)
    adds = _time_each(lambda text: memory.add(text, infer=False, **_USER), entries)
    warm_up = queries[:_WARM_UP]
    searches = _time_each(lambda text: memory.search(text, top_k=task["limit"], filters=_USER), warm_up + queries)
    memory.vector_store.client.close()
    memory = _open(encoder)
    kept = Counter(found["memory"] for found in memory.get_all(filters=_USER, top_k=2 * len(entries))["results"])
    memory.vector_store.client.close()
    lost = sum(abs(kept[text] - times) for text, times in Counter(entries).items())
    print(json.dumps({"adds": adds, "searches": searches[len(warm_up) :], "lost": lost}))


if __name__ == "__main__":
    main()
