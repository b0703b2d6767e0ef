"""memrepo's side: sessions that save over HTTP, each waiting for its card before the next save."""

import asyncio
import json
import time
from collections.abc import Sequence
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
        self._address = writer.get_extra_info("peername")

    @classmethod
    async def to(cls, port: int) -> "Connection":
        return cls(*await asyncio.open_connection("127.0.0.1", port))

    async def call(self, path: str, credential: str, body: Any = None) -> Any:
        return json.loads(await self.fetch(path, credential, body))

    async def fetch(self, path: str, credential: str, body: Any = None) -> bytes:
        if self._reader.at_eof():
            # The server closes a connection that is idle.
            self.close()
            self._reader, self._writer = await asyncio.open_connection(*self._address)
        data = b"" if body is None else body if isinstance(body, bytes) else json.dumps(body).encode()
        head = (
            f"{'POST' if data else 'GET'} {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {credential}\r\n"
        )
        self._writer.write(f"{head}Idempotency-Key: {uuid4()}\r\nContent-Length: {len(data)}\r\n\r\n".encode() + data)
        answer = (await self._reader.readuntil(b"\r\n\r\n")).lower()
        content = await self._reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
        if not answer.startswith(b"http/1.1 20"):
            raise RuntimeError(f"{path}: {content.decode()}")
        return content

    async def open_session(self, user: str, **more: str) -> Any:
        body = {"org": "bench", "user": user, "origin": "user", "url": "https://a.example/1", **more}
        return await self.call("/v1/sessions", KEY, body)

    def close(self) -> None:
        self._writer.close()


class Writer:
    """A session on a connection of its own."""

    def __init__(self, connection: Connection, user: str, session: Any) -> None:
        self.connection, self.user, self._session = connection, user, session
        self.drive: str = session["drive"]
        self.acknowledged: list[str] = []

    @classmethod
    async def of(cls, port: int, user: str) -> "Writer":
        connection = await Connection.to(port)
        return cls(connection, user, await connection.open_session(user))

    @classmethod
    async def of_new_user(cls, port: int) -> "Writer":
        return await cls.of(port, uuid4().hex)

    async def call(self, route: str, body: Any = None) -> Any:
        return await self.connection.call(f"/v1/drives/{self.drive}/{route}", self._session["token"], body)

    async def remember(self, text: str, path: str) -> float:
        """Returns the seconds that it took."""
        if len(self.acknowledged) % _SAVES_PER_SESSION == _SAVES_PER_SESSION - 1:
            self._session = await self.connection.open_session(self.user)
        started = time.perf_counter()
        await self.call("changes", {"changes": [{"op": "remember", "text": text, "path": path}]})
        self.acknowledged.append(text)
        return time.perf_counter() - started

    async def fill(self, texts: Sequence[str], per_note: int) -> None:
        """In one save, as whole notes."""
        notes = ["".join(f"- {text}\n" for text in texts[at : at + per_note]) for at in range(0, len(texts), per_note)]
        changes = [{"op": "write", "path": f"notes/{at}.md", "content": note} for at, note in enumerate(notes)]
        await self.call("changes", {"changes": changes})

    async def lost(self, others: Sequence["Writer"] = ()) -> int:
        notes = [(await self.call(f"files/{file['path']}"))["content"] for file in (await self.call("files"))["files"]]
        return count_lost([text for writer in (self, *others) for text in writer.acknowledged], "".join(notes))

    async def bundle(self) -> bytes:
        return await self.connection.fetch(f"/v1/drives/{self.drive}/export", KEY)

    def close(self) -> None:
        self.connection.close()


async def measure(port: int, workload: Workload, seconds: float) -> Result:
    users = [uuid4().hex for _ in range(workload.drives)]
    drives = [[await Writer.of(port, user) for _ in range(workload.writers)] for user in users]
    writers = [writer for drive in drives for writer in drive]
    started = time.perf_counter()

    async def write(number: int, writer: Writer) -> None:
        while time.perf_counter() - started < seconds:
            path, text = lesson(number, len(writer.acknowledged))
            await writer.remember(text, path)

    await asyncio.gather(*(write(*numbered) for drive in drives for numbered in enumerate(drive)))
    elapsed = time.perf_counter() - started
    lost = sum([await first.lost(others) for first, *others in drives])
    for writer in writers:
        writer.close()
    return Result(sum(len(writer.acknowledged) for writer in writers), elapsed, lost)
