"""The drive service's peak memory while drives at their limits are written, read, searched and loaded. Linux only."""

import io
import random
import time
import zipfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx
from rich.table import Table

from memrepo_notes.limits import Limits
from scripts.bench.services import Services
from scripts.launch import KEY

TARGET_MEGABYTES = 700
_LIMITS = Limits()
_NOTES_IN_A_SAVE = 7
_PATIENCE_SECONDS = 900


class _User:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http
        body = {"org": "bench", "user": uuid4().hex, "origin": "user", "url": "https://a.example/1"}
        self._session = http.post("/v1/sessions", json=body, headers=_as(KEY)).raise_for_status().json()

    def call(self, method: str, route: str, **more: Any) -> httpx.Response:
        """Send a request until it is answered, as the client library does."""
        credential = KEY if route in ("import", "export", "erase") else self._session["token"]
        headers, deadline = _as(credential) | {"Idempotency-Key": uuid4().hex}, time.monotonic() + _PATIENCE_SECONDS
        while True:
            answer = self._http.request(method, f"/v1/drives/{self._session['drive']}/{route}", headers=headers, **more)
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE or time.monotonic() > deadline:
                return answer

    def save(self, *changes: dict[str, str], **more: str) -> Any:
        return self.call("POST", "changes", json={"changes": changes, **more}).raise_for_status().json()

    def get(self, route: str, **params: str) -> Any:
        return self.call("GET", route, params=params).raise_for_status().json()

    def use(self) -> None:
        """Remember, search and forget, each of which looks at the whole drive in some way."""
        card = self.save({"op": "remember", "text": "Keeps a ferret", "path": "pets.md"})
        if not self.get("search", q="ferret")["hits"]:
            raise RuntimeError("A drive at its limits did not find a new entry.")
        (added,) = (entry for file in card["files"] for entry in file["added"])
        self.save({"op": "forget", "entry": added["id"]})


def _as(credential: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {credential}"}


def notes_of(lines: int, line_bytes: int, seed: int = 0) -> dict[str, str]:
    """Return notes of almost 1 MiB each, which together have this many different entries of this length."""
    chance = random.Random(seed)
    words = ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(20_000)]
    per_note = min(_LIMITS.note_lines, (_LIMITS.file_bytes - 1_000) // line_bytes)

    def line(number: int) -> str:
        return f"- {number:x} {' '.join(chance.choices(words, k=line_bytes // 3))}"[: line_bytes - 2] + ".\n"

    starts = range(0, lines, per_note)
    return {f"notes/{at}.md": "".join(map(line, range(at, min(at + per_note, lines)))) for at in starts}


def writes_of(notes: dict[str, str]) -> Iterator[list[dict[str, str]]]:
    """Yield the notes as the changes of as few saves as a request's size allows."""
    changes = [{"op": "write", "path": path, "content": content} for path, content in notes.items()]
    return (changes[at : at + _NOTES_IN_A_SAVE] for at in range(0, len(changes), _NOTES_IN_A_SAVE))


def _zipped(notes: dict[str, str]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as writing:
        for path, content in notes.items():
            writing.writestr(path, content)
    return archive.getvalue()


def _steps(http: httpx.Client, services: Services, share: float) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield each step's name and work. The drives stay open from step to step, as far as the service lets them."""
    lines = int((_LIMITS.drive_lines - 1_000) * share)
    short, long, neighbours = _User(http), _User(http), [_User(http) for _ in range(max(2, int(200 * share)))]

    def refused(route: str, **request: Any) -> None:
        if (answer := _User(http).call("POST", route, **request)).status_code != httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            raise RuntimeError(f"Input past the limits was answered with {answer.status_code}.")

    def fill_neighbours() -> None:
        for seed, user in enumerate(neighbours):
            user.save(*next(writes_of(notes_of(200, 100, seed))))

    yield f"{len(neighbours)} neighbours of 200 entries", fill_neighbours
    too_many = notes_of((14 << 20) // 11, 11)
    archive, save = _zipped(too_many), next(writes_of(too_many))
    yield "14 MiB of short bullets are refused: an import", lambda: refused("import", content=archive)
    yield "a save of the first 7 MiB", lambda: refused("changes", json={"changes": save})
    bullets, seeds = notes_of(lines, 11), count(1)
    first = next(iter(bullets))
    yield f"{lines:,} short bullets: one save", lambda: [short.save(*changes) for changes in writes_of(bullets)]
    yield "remember, search and forget", short.use
    yield "read a note", lambda: short.get(f"files/{first}")

    def rewrite() -> None:
        other = notes_of(bullets[first].count("\n"), 11, next(seeds))[first]
        short.save({"op": "write", "path": first, "content": other}, base=short.get("files")["revision"])

    yield "rewrite every line of it", rewrite
    yield "list the history", lambda: short.get("history")
    archive = _zipped(notes_of(lines, _LIMITS.drive_bytes // _LIMITS.drive_lines))
    name = f"{lines:,} lines in {_LIMITS.drive_bytes * share / 2**20:.0f} MiB: one import"
    yield name, lambda: long.call("POST", "import", content=archive).raise_for_status()
    yield "remember, search and forget", long.use
    yield "export", lambda: long.call("GET", "export").raise_for_status()
    yield "erase a word", lambda: long.call("POST", "erase", json={"text": "ferret"}).raise_for_status()
    services.restart_drive()
    yield "after a restart, use both drives and the neighbours", lambda: [it.use() for it in (long, short, *neighbours)]


def measure(services: Services, share: float) -> tuple[Table, float]:
    """Return each step's peak, and the highest. `share` scales the drives, which at 1 are at the default limits."""
    table, peaks = Table("", "seconds", "peak MB", title="The drive service's memory at the limits"), []
    with httpx.Client(base_url=f"http://127.0.0.1:{services.port}", timeout=None, trust_env=False) as http:
        for name, step in _steps(http, services, share):
            # This sets the process's peak to its present size.
            Path(f"/proc/{services.pids['drive']}/clear_refs").write_text("5")
            started = time.monotonic()
            step()
            peaks.append(services.peak_megabytes())
            table.add_row(name, f"{time.monotonic() - started:.1f}", f"{peaks[-1]:.0f}")
    return table, max(peaks)
