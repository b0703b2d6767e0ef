"""What a dream over a large drive costs, and what it does to that drive's saves meanwhile."""

import statistics
import time
from typing import Any

import httpx

from scripts.bench.workload import facts
from scripts.launch import KEY

_PER_NOTE = 100


def measure(url: str, entries: int) -> dict[str, float]:
    """One entry in twenty says what another does. The drive's saves are timed before the dream and during it."""
    texts = facts(entries)
    for at in range(1, entries, 20):
        texts[at] = f"{texts[at - 1]}."
    with httpx.Client(
        base_url=f"{url}/v1", headers={"Authorization": f"Bearer {KEY}"}, trust_env=False, timeout=60
    ) as http:

        def post(route: str, body: object) -> Any:
            return http.post(route, json=body).raise_for_status().json()

        def save(text: str) -> float:
            started = time.perf_counter()
            post(f"{drive}/changes", {"changes": [{"op": "remember", "text": text, "path": "live"}]})
            return time.perf_counter() - started

        session = post("/sessions", {"org": "bench", "user": f"dreamer-{entries}", "origin": "user"})
        drive = f"/drives/{session['drive']}"
        for at in range(0, entries, _PER_NOTE):
            changes = [{"op": "remember", "text": text, "path": f"notes/{at}"} for text in texts[at : at + _PER_NOTE]]
            post(f"{drive}/changes", {"changes": changes})
        lesson = {"role": "user", "content": "From now on, answer in British English."}
        post(f"/sessions/{session['session']}/messages", {"messages": [lesson]})
        before = [save(f"Before {n}") for n in range(100)]

        started, during = time.perf_counter(), list[float]()
        dream = post(f"{drive}/dreams", {})
        while dream["status"] in ("queued", "running"):
            for _ in range(5):
                during.append(save(f"During {len(during)}"))
                time.sleep(0.01)
            dream = http.get(f"{drive}/dreams/{dream['id']}").raise_for_status().json()
        if dream["status"] != "applied" or len(dream["actions"]) <= entries // 20:
            raise RuntimeError(
                f"The dream is {dream['status']}, with {len(dream['actions'])} actions: {dream['error']}"
            )
        return {
            "seconds": time.perf_counter() - started,
            "before": statistics.median(before),
            "during": statistics.median(during),
            "slowest": max(during),
        }
