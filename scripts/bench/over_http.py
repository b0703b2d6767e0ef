"""memrepo's side: sessions that save over HTTP, each waiting for its card before the next save."""

import asyncio
import json
import time
from itertools import count
from typing import Any
from uuid import uuid4

from scripts.bench.workload import Result, Workload, count_lost, lesson
from scripts.launch import KEY

# A session may save 6,000 times a minute, so a writer opens a new one before that.
_SAVES_PER_SESSION = 5_000


class Connection:
    """The least HTTP that will do: a full client would take a third of the machine from what is measured."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    @classmethod
    async def to(cls, port: int) -> "Connection":
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    async def call(self, path: str, credential: str, body: Any = None) -> Any:
        data = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {credential}\r\n"
        )
        self._writer.write(f"{head}Idempotency-Key: {uuid4()}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        answer = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        content = await self._reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
        if not answer.startswith(b"http/1.1 20"):
            raise RuntimeError(f"{path}: {content.decode()}")
        return json.loads(content)

    async def open_session(self, user: str) -> Any:
        body = {"org": "bench", "user": user, "origin": "user", "url": "https://agents.example/s/1"}
        return await self.call("/v1/sessions", KEY, body)

    def close(self) -> None:
        self._writer.close()


async def measure(port: int, workload: Workload, seconds: float) -> Result:
    users = [uuid4().hex for _ in range(workload.drives)]
    writers = []
    for user in users:
        for number in range(workload.writers):
            connection = await Connection.to(port)
            writers.append((connection, user, number, await connection.open_session(user)))
    acknowledged: dict[str, list[str]] = {session["drive"]: [] for *_, session in writers}
    started = time.perf_counter()

    async def write(connection: Connection, user: str, writer: int, session: Any) -> None:
        for number in count():
            if time.perf_counter() - started > seconds:
                return
            if number and not number % _SAVES_PER_SESSION:
                session = await connection.open_session(user)
            path, text = lesson(writer, number)
            body = {"changes": [{"op": "remember", "text": text, "path": path}]}
            await connection.call(f"/v1/drives/{session['drive']}/changes", session["token"], body)
            acknowledged[session["drive"]].append(text)

    await asyncio.gather(*(write(*writer) for writer in writers))
    elapsed = time.perf_counter() - started
    reader, lost = writers[0][0], 0
    for drive, texts in acknowledged.items():
        files = (await reader.call(f"/v1/drives/{drive}/files", KEY))["files"]
        notes = [(await reader.call(f"/v1/drives/{drive}/files/{file['path']}", KEY))["content"] for file in files]
        lost += count_lost(texts, "".join(notes))
    for connection, *_ in writers:
        connection.close()
    return Result(sum(map(len, acknowledged.values())), elapsed, lost)
