"""Starts a real `memrepo serve`, and uses it as a platform would."""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote
from uuid import uuid4

import httpx

from memrepo_contracts.ids import drive_of
from memrepo_notes.files.files import MEMORY
from scripts.evaluate.data import Row
from scripts.evaluate.notes import Notes
from scripts.launch import KEY, serving

_ORG = "eval"


@dataclass
class Server:
    http: httpx.AsyncClient
    folder: Path

    async def call(self, method: str, route: str, body: Row | None = None) -> Any:
        response = await self.http.request(method, route, json=body)
        if response.is_error:
            raise RuntimeError(f"{method} {route} was answered with {response.status_code}: {response.text}")
        return response.json()

    async def new_user(self, notes: Notes) -> "User":
        user = User(self, uuid4().hex)
        await self.call("POST", "/sessions", user.identity)
        # MEMORY.md comes last, since a new note adds itself to the index.
        for path in sorted(notes, key=lambda path: path == MEMORY):
            base = (await self.call("GET", f"{user.drive}/files"))["revision"]
            change = {"op": "write", "path": path, "content": notes[path]}
            await self.call("POST", f"{user.drive}/changes", {"base": base, "changes": [change]})
        return user

    def answers(self, dream: Row) -> list[Row]:
        """Return the name and the answer of each question of a dream, in order."""
        path = self.folder / dream["id"]
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []


class User:
    def __init__(self, server: Server, name: str) -> None:
        self._call = server.call
        self.identity = {"org": _ORG, "user": name, "origin": "user"}
        self.drive = f"/drives/{drive_of(_ORG, name)}"

    async def tell(self, session: Row) -> None:
        """Send a session's messages. One that has a `started_at` is backfilled."""
        past = {"backfill": True, "started_at": session["started_at"]} if "started_at" in session else {}
        opened = await self._call("POST", "/sessions", {**self.identity, **past, "project": session["project"]})
        await self._call("POST", f"/sessions/{opened['session']}/messages", {"messages": session["messages"]})

    async def dream(self) -> Row:
        """Wait for a dream for as long as it takes, and approve it if it is held."""
        dream, pause = await self._call("POST", f"{self.drive}/dreams", {}), 0.02
        while dream["status"] in ("queued", "running"):
            await asyncio.sleep(pause := min(pause * 1.5, 2))
            dream = await self._call("GET", f"{self.drive}/dreams/{dream['id']}")
        if dream["status"] == "held":
            dream = await self._call("POST", f"{self.drive}/dreams/{dream['id']}/approve")
        return {name: value for name, value in dream.items() if name != "card"}

    async def notes(self) -> dict[str, str]:
        paths = [file["path"] for file in (await self._call("GET", f"{self.drive}/files"))["files"]]
        return {path: (await self._call("GET", f"{self.drive}/files/{quote(path)}"))["content"] for path in paths}


@asynccontextmanager
async def running(now: datetime, model: str | None, at_once: int) -> AsyncIterator[Server]:
    """Run a server whose clock starts at `now`. It gets the caller's `MEMREPO_DREAM_*` settings."""
    with TemporaryDirectory() as folder:
        settings = {name: value for name, value in os.environ.items() if name.startswith("MEMREPO_DREAM_")} | {
            "MEMREPO_DREAM_MODEL": model or "",
            "MEMREPO_DREAM_INTERVAL_SECONDS": str(10**9),
            "MEMREPO_MAX_DREAMS_AT_ONCE": str(at_once),
            "MEMREPO_REQUEST_TIMEOUT_SECONDS": "120",
            "EVAL_NOW": now.isoformat(),
            "EVAL_ANSWERS": folder if model else "",
            "PYTHONPATH": str(Path(__file__).parents[2]),
        }
        with serving(Path(folder), settings, command=(sys.executable, "-m", "scripts.evaluate.server")) as process:
            url, headers = f"{process.url}/v1", {"Authorization": f"Bearer {KEY}"}
            async with httpx.AsyncClient(base_url=url, headers=headers, trust_env=False, timeout=None) as http:
                yield Server(http, Path(folder))
