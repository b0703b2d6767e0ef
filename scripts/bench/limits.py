"""Each service's peak memory while drives at their limits are used, one at a time and at once. Linux only."""

import io
import json
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx
from rich.table import Table

from memrepo_notes.limits import Limits
from scripts.bench.services import Services
from scripts.launch import KEY, environment

DRIVE_TARGET_MEGABYTES = 700
_LIMITS = Limits()
_NOTES_IN_A_SAVE = 7
_PATIENCE_SECONDS = 900
_HISTORY_SAVES = 40


class _User:
    def __init__(self, http: httpx.Client, org: str = "bench", team: str | None = None) -> None:
        """With a `team`, the user works in that team's drive."""
        self._http, user = http, uuid4().hex
        body: dict[str, object] = {"org": org, "user": user, "origin": "user", "url": "https://a.example/1"}
        if team:
            members = {"members": {user: "write"}}
            http.put(f"/v1/orgs/{org}/teams/{team}", json=members, headers=_as(KEY)).raise_for_status()
            body["teams"] = [team]
        self._session = http.post("/v1/sessions", json=body, headers=_as(KEY)).raise_for_status().json()
        self._drive = (self._session["mounts"][0] if team else self._session)["drive"]
        self._messages = f"/v1/sessions/{self._session['session']}/messages"

    def call(self, method: str, route: str, **more: Any) -> httpx.Response:
        """Send a request until it is answered, as the client library does."""
        credential = KEY if route.startswith(("import", "export", "erase", "dreams")) else self._session["token"]
        headers, deadline = _as(credential) | {"Idempotency-Key": uuid4().hex}, time.monotonic() + _PATIENCE_SECONDS
        while True:
            answer = self._http.request(method, f"/v1/drives/{self._drive}/{route}", headers=headers, **more)
            if answer.status_code != httpx.codes.SERVICE_UNAVAILABLE or time.monotonic() > deadline:
                return answer

    def save(self, *changes: dict[str, str], **more: str) -> Any:
        return self.call("POST", "changes", json={"changes": changes, **more}).raise_for_status().json()

    def get(self, route: str, **params: str) -> Any:
        return self.call("GET", route, params=params).raise_for_status().json()

    def write(self, path: str, content: str, base: str | None = None) -> None:
        self.save({"op": "write", "path": path, "content": content}, base=base or self.revision())

    def revision(self) -> str:
        return str(self.get("files", limit="1")["revision"])

    def upload(self, archive: bytes, **params: str) -> Any:
        return self.call("POST", "import", content=archive, params=params).raise_for_status().json()

    def erase(self, **target: str | bool) -> None:
        self.call("POST", "erase", json=target).raise_for_status()

    def explain(self) -> None:
        self._http.get(self._messages, headers=_as(KEY)).raise_for_status()

    def tell(self, text: str, role: str = "user") -> None:
        body = {"messages": [{"role": role, "content": text}]}
        self._http.post(self._messages, json=body, headers=_as(KEY)).raise_for_status()

    def dream(self) -> None:
        self.tell("Hello. Remember that I keep a ferret.")
        dream = self.call("POST", "dreams", json={"review": False}).raise_for_status().json()
        while dream["status"] in ("queued", "running"):
            time.sleep(1)
            dream = self.get(f"dreams/{dream['id']}")
        if dream["status"] == "failed":
            raise RuntimeError(f"A dream failed: {dream['error']}")

    def push(self, notes: dict[str, str]) -> None:
        url = self._http.base_url.copy_with(
            username="x", password=self._session["token"], path=f"/git/{self._drive}.git"
        )
        with tempfile.TemporaryDirectory() as folder:

            def git(*arguments: str) -> None:
                command = [
                    "git",
                    "-c",
                    "user.name=Bench",
                    "-c",
                    "user.email=a@a.example",
                    "-c",
                    "core.compression=1",
                    *arguments,
                ]
                subprocess.run(
                    command, cwd=folder, env=environment({"NO_PROXY": "127.0.0.1"}), check=True, capture_output=True
                )

            git("clone", str(url), ".")
            Path(folder, "notes").mkdir()
            for path, content in notes.items():
                Path(folder, path).write_text(content)
            git("add", ".")
            git("commit", "-m", "Add notes")
            git("push")

    def use(self) -> None:
        """Remember, search and forget, each of which looks at the whole drive in some way."""
        card = self.save({"op": "remember", "text": "Keeps a ferret", "path": "pets.md"})
        if not self.get("search", q="ferret")["hits"]:
            raise RuntimeError("A drive at its limits did not find a new entry.")
        (added,) = (entry for file in card["files"] for entry in file["added"])
        self.save({"op": "forget", "entry": added["id"]})


def _as(credential: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {credential}"}


@cache
def _words() -> list[str]:
    chance = random.Random(0)
    return ["".join(chance.choices("etaoinshrdlucmfwyp", k=chance.randint(2, 9))) for _ in range(20_000)]


def notes_of(lines: int, line_bytes: int, seed: int = 0) -> dict[str, str]:
    """Return notes of almost 1 MiB each, which together have this many different entries of this length."""
    chance, words = random.Random(seed), _words()
    per_note = min(_LIMITS.note_lines, (_LIMITS.file_bytes - 1_000) // line_bytes)

    def line(number: int) -> str:
        return f"- {number:x} {' '.join(chance.choices(words, k=line_bytes // 3))}"[: line_bytes - 2] + ".\n"

    starts = range(0, lines, per_note)
    return {f"notes/{at}.md": "".join(map(line, range(at, min(at + per_note, lines)))) for at in starts}


def writes_of(notes: dict[str, str]) -> Iterator[list[dict[str, str]]]:
    """Yield the notes as the changes of as few saves as a request's size allows."""
    changes = [{"op": "write", "path": path, "content": content} for path, content in notes.items()]
    return (changes[at : at + _NOTES_IN_A_SAVE] for at in range(0, len(changes), _NOTES_IN_A_SAVE))


def zipped(notes: dict[str, str]) -> bytes:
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
    archive, save = zipped(too_many), next(writes_of(too_many))
    yield "14 MiB of short bullets are refused: an import", lambda: refused("import", content=archive)
    yield "a save of the first 7 MiB", lambda: refused("changes", json={"changes": save})
    bullets = notes_of(lines, 11)
    first, *others = bullets
    yield f"{lines:,} short bullets: one save", lambda: [short.save(*changes) for changes in writes_of(bullets)]
    old = short.revision()
    yield "remember, search and forget", short.use
    yield "read a note", lambda: short.get(f"files/{first}")
    rewritten = notes_of(bullets[first].count("\n"), 11, seed=1)[first]
    yield "rewrite every line of it", lambda: short.write(first, rewritten)
    yield "delete the other notes", lambda: [short.save({"op": "delete", "path": path}) for path in others]
    yield (
        "add a line to the note as it was before all that",
        lambda: short.write(first, f"{bullets[first]}- New\n", old),
    )
    erased = rewritten.partition("\n")[0]
    yield "find and erase one of its entries", lambda: short.erase(entry=short.get("search", q=erased)["hits"][0]["id"])

    wordy = notes_of(lines, _LIMITS.drive_bytes // _LIMITS.drive_lines)
    archive = zipped(wordy)
    yield f"{lines:,} lines in {_LIMITS.drive_bytes * share / 2**20:.0f} MiB: one import", lambda: long.upload(archive)
    yield "remember, search and forget", long.use
    yield "export", lambda: long.call("GET", "export").raise_for_status()
    yield "erase a word", lambda: long.erase(text="ferret")

    def churn() -> None:
        chance, base = random.Random(0), busy.revision()
        for _ in range(saves):
            files = {f"{at}.txt": chance.randbytes(500_000).hex("\n", 40) for at in range(_NOTES_IN_A_SAVE)}
            base = busy.save(*next(writes_of(files)), base=base)["revision"]
        busy.use()

    busy, saves = _User(http), max(1, int(_HISTORY_SAVES * share))
    yield f"a history of {saves * _NOTES_IN_A_SAVE} MB that does not compress well", churn
    yield "erase a word", lambda: busy.erase(text="ferret")

    def at_once() -> None:
        pushers = _User(http, "second"), _User(http, "third")
        with ThreadPoolExecutor() as pool:
            for work in [
                pool.submit(pushers[0].push, bullets),
                pool.submit(pushers[1].push, wordy),
                pool.submit(short.get, "history"),
                pool.submit(long.use),
                pool.submit(busy.get, "history"),
                *(pool.submit(user.save, {"op": "remember", "text": "Likes tea"}) for user in neighbours),
            ]:
                work.result()

    services.restart_drive()
    yield "after a restart, at once: push each large drive anew, list two histories, and use the rest", at_once


def _rare_steps(http: httpx.Client, share: float) -> Iterator[tuple[str, Callable[[], object]]]:
    """Yield the largest of the other imports, dreams, erasures and merges."""
    size, lines = int(_LIMITS.drive_bytes * share * 0.9), int((_LIMITS.note_lines - 1_000) * share)

    def texts(count: int, each: int) -> list[str]:
        return [line[2:] for note in notes_of(count, each).values() for line in note.splitlines()]

    records = [
        {"id": str(at), "memory": text, "user_id": "ada", "created_at": "2025-03-10T09:00:00Z"}
        for at, text in enumerate(texts(lines, size // lines * 5 // 9 - 100))
    ]
    # One emoji makes Python keep four bytes for each character of the whole text.
    export, moved = (
        json.dumps([{**records[0], "memory": "Likes 🍵"}, *records], ensure_ascii=False).encode(),
        _User(http),
    )
    yield f"a mem0 export of {len(records):,} memories", lambda: moved.upload(export)
    yield "erase all", lambda: moved.erase(all=True)
    facts = texts(lines, size // lines - 90)
    folder = zipped({f"memory/{at}.md": "- " + "\n- ".join(facts[at : at + 500]) for at in range(0, lines, 500)})
    yield f"Claude Code's memory of {lines:,} lines", lambda: _User(http).upload(folder, format="claude-code")

    filled, wordy = _User(http), zipped({"MEMORY.md": "# Memory\n", **notes_of(lines * 5, size // lines // 5)})
    yield f"import a folder of {lines * 5:,} lines", lambda: filled.upload(wordy)
    saved, bullets = _User(http, "second"), notes_of(lines * 5, 11)

    def dream_at_once() -> None:
        for changes in writes_of(bullets):
            saved.save(*changes)
        with ThreadPoolExecutor() as pool:
            list(pool.map(_User.dream, (filled, saved)))

    yield "save as many short bullets in another organization, and dream over both drives at once", dream_at_once
    yield "explain the message that was dreamed over", saved.explain
    yield "erase that folder", lambda: filled.erase(path="notes")
    yield "screen a late message for its lines", lambda: filled.tell("Hello again.")

    def import_again() -> None:
        if filled.upload(wordy)["changed"]:
            raise RuntimeError("An import brought an erased folder back.")

    yield "import it again", import_again
    yield "erase a text that is in every line", lambda: saved.erase(text=".")
    host = _User(http, team="crew")
    yield "import that folder into a team's drive, and erase all", lambda: (host.upload(wordy), host.erase(all=True))
    yield "screen a host's late reply for its lines", lambda: host.tell("Hello again.", "assistant")

    def move_history() -> None:
        first, chance = _User(http), random.Random(0)
        for _ in range(max(1, int(17 * share))):
            files = {f"{at}.txt": chance.randbytes(500_000).hex("\n", 40) for at in range(_NOTES_IN_A_SAVE)}
            first.save(*next(writes_of(files)), base=first.revision())
        card = _User(http).upload(first.call("GET", "export").raise_for_status().content)
        if card["warnings"]:
            raise RuntimeError("A history within the limits was not imported whole.")

    yield "export a history of nearly the largest size that is kept, and import it", move_history

    def merge_old_save() -> None:
        user, notes = _User(http), notes_of(lines * 3, 11)
        for changes in writes_of(notes):
            user.save(*changes)
        old = user.revision()
        for path, note in notes_of(lines * 3, 11, seed=1).items():
            user.write(path, note)
        user.save(*next(writes_of({path: f"{note}- New\n" for path, note in notes.items()})), base=old)

    yield "rewrite every line of several such notes, and add a line to each as it was before", merge_old_save


def measure(services: Services, share: float) -> tuple[Table, dict[str, float]]:
    """Return each step's peaks, and each service's highest. `share` scales the drives: at 1 they are at the limits."""
    table = Table("", "seconds", *services.pids, title="Peak memory at the limits, in MB")
    most = dict.fromkeys(services.pids, 0.0)
    with httpx.Client(base_url=f"http://127.0.0.1:{services.port}", timeout=None, trust_env=False) as http:
        for name, step in chain(_steps(http, services, share), _rare_steps(http, share)):
            services.reset_peaks()
            started = time.monotonic()
            step()
            peaks = services.peak_megabytes()
            most = {service: max(most[service], peak) for service, peak in peaks.items()}
            row = name, f"{time.monotonic() - started:.1f}", *(f"{peak:.0f}" for peak in peaks.values())
            print(*row, sep="\t", file=sys.stderr)
            table.add_row(*row)
    return table, most
