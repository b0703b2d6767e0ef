"""Simulates agents that open sessions, save, forget and read through any gateway, retry, and record every answer."""

import asyncio
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, NamedTuple

from scripts.faults.history import History, Read, Save
from scripts.faults.hosts import Host, Stuck
from scripts.faults.http import NO_ANSWER, Answer, Http
from scripts.launch import KEY

_PATH = "notes.md"
_ENTRIES = 20  # about so many stay in each drive
_KEPT_FOR_REPEATS = 50
GIVE_UP_SECONDS = 80


class Attempt(NamedTuple):
    """An operation that was slow or had to be retried."""

    sent: float
    seconds: float
    failures: list[str]


@dataclass
class Drive:
    history: History
    user: str
    token: str
    entries: dict[str, str] = field(default_factory=dict)  # the id of each text that nobody has begun to forget
    recent: list[tuple[Save, dict[str, str]]] = field(default_factory=list)


class Callers:
    def __init__(self, gateways: Sequence[Host]) -> None:
        self._gateways = gateways
        self._http = Http()
        self._numbers = count()
        self._under_way: set[asyncio.Task[Answer]] = set()
        self.drives: list[Drive] = []
        self.attempts: list[Attempt] = []
        self.saves = 0
        self.go_on = asyncio.Event()  # cleared to pause all callers
        self.go_on.set()
        self.is_over = False
        self.complaint: str | None = None  # a refused or unanswered request, which fails the run

    def close(self) -> None:
        self._http.close()

    def gateway(self) -> Host:
        return random.choice([host for host in self._gateways if not host.is_leaving])

    async def open(self, org: str, user: str) -> None:
        """Open a session for a new user, and save a first entry."""
        session = await self._open_session(org, user, 0)
        drive = Drive(History(session["drive"], org, [session["session"]]), user, session["token"])
        self.drives.append(drive)
        await self._remember(drive, random.Random(user))

    async def work(self, chance: random.Random) -> None:
        """Make random requests until the run is over."""
        try:
            await self._work(chance)
        except Stuck as stuck:
            self.complaint = str(stuck)

    async def _work(self, chance: random.Random) -> None:
        while await self.go_on.wait() and not self.is_over:
            # A few drives are busy, and their saves share appends. Most are not.
            drive = self.drives[int(len(self.drives) * chance.random() ** 2)]
            pick = chance.random()
            if pick < 0.25:
                await self.read(drive)
            elif pick < 0.3:
                await self._send(drive, *chance.choice(drive.recent))
            elif pick < 0.35:
                # Callers often choose the same new number at once, and one in three resumes the latest session.
                number = len(set(drive.history.sessions)) - (chance.random() < 1 / 3)
                session = await self._open_session(drive.history.org, drive.user, number)
                drive.history.sessions.append(session["session"])
            elif len(drive.entries) > 1 + 2 * _ENTRIES * chance.random():
                text = chance.choice(list(drive.entries))
                await self._save(drive, "forget", text, {"op": "forget", "entry": drive.entries.pop(text)})
            else:
                await self._remember(drive, chance)

    async def read(self, drive: Drive) -> None:
        sent = time.time()
        response = await self.call("GET", f"/drives/{drive.history.drive}/files/{_PATH}", drive.token)
        if response.status != 200:
            raise Stuck(f"A read was refused: {response.json()['detail']}")
        note = response.json()
        texts = [entry["text"] for entry in note["entries"]]
        drive.history.reads.append(Read(sent, time.time(), note["revision"], texts))

    async def call(
        self, method: str, path: str, credential: str, body: object = None, key: str | None = None
    ) -> Answer:
        """Send a request to random gateways until one gives a final answer. Raise `Stuck` if none does in time."""
        headers = {"Authorization": f"Bearer {credential}"} | ({"Idempotency-Key": key} if key else {})
        request = asyncio.create_task(self._until_answered(method, path, headers, body))
        self._under_way.add(request)
        request.add_done_callback(self._under_way.discard)
        return await request

    async def settle(self) -> None:
        """Wait for the requests that are under way now, so that their waits do not count against the next fault."""
        if self._under_way:
            await asyncio.wait(self._under_way)

    async def _until_answered(self, method: str, path: str, headers: dict[str, str], body: object) -> Answer:
        sent = time.time()
        failures: list[str] = []
        while time.time() - sent < GIVE_UP_SECONDS:
            gateway = self.gateway()
            try:
                response = await self._http.ask(gateway.address, gateway.port, f"{method} /v1{path}", headers, body)
            except NO_ANSWER:
                failures.append("no answer")
            else:
                if response.status < 500 and response.status != 429:
                    if failures or time.time() - sent > 0.5:
                        self.attempts.append(Attempt(sent, time.time() - sent, failures))
                    return response
                failures.append(f"{response.status} {response.json()['detail']}")
            await asyncio.sleep(0.1)
        raise Stuck(f"{method} {path} has failed for {GIVE_UP_SECONDS} seconds, at last with: {failures[-1]}")

    async def _open_session(self, org: str, user: str, number: int) -> Any:
        body = {"org": org, "user": user, "origin": "user", "external_id": str(number)}
        response = await self.call("POST", "/sessions", KEY, body)
        if response.status != 201:
            raise Stuck(f"A session was refused: {response.json()['detail']}")
        return response.json()

    async def _remember(self, drive: Drive, chance: random.Random) -> None:
        # No two are alike, so no dream merges them.
        text = f"{chance.getrandbits(48):012x} {chance.getrandbits(48):012x}"
        card = await self._save(drive, "remember", text, {"op": "remember", "text": text, "path": _PATH})
        added = (entry for file in card.get("files", ()) for entry in file["added"])
        drive.entries |= {entry["text"]: entry["id"] for entry in added}

    async def _save(self, drive: Drive, kind: Literal["remember", "forget"], text: str, change: dict[str, str]) -> Any:
        save = Save(f"save-{next(self._numbers)}", kind, text, time.time())
        drive.history.saves.append(save)
        card = await self._send(drive, save, change)
        self.saves += bool(save.acknowledged)
        drive.recent = [*drive.recent[-_KEPT_FOR_REPEATS:], (save, change)]
        return card

    async def _send(self, drive: Drive, save: Save, change: dict[str, str]) -> Any:
        body = {"changes": [change], "message": save.key}
        response = await self.call("POST", f"/drives/{drive.history.drive}/changes", drive.token, body, save.key)
        if response.status == 200:
            save.acknowledged = save.acknowledged or time.time()
            save.revisions.append(response.json()["revision"])
        else:
            self.complaint = f"{save.key} was refused: {response.json()['detail']}"
        return response.json()
