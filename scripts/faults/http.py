"""A minimal HTTP client. A full one would use more CPU than the services that it calls."""

import asyncio
import json
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

NO_ANSWER = (OSError, asyncio.IncompleteReadError)

_SECONDS = 90


class Answer(NamedTuple):
    status: int
    content: bytes

    def json(self) -> Any:
        return json.loads(self.content)


class Http:
    def __init__(self) -> None:
        self._idle: dict[tuple[str, int], list[tuple[asyncio.StreamReader, asyncio.StreamWriter]]] = defaultdict(list)

    async def ask(self, host: str, port: int, line: str, headers: Mapping[str, str], body: object) -> Answer:
        data = b"" if body is None else json.dumps(body).encode()
        fields = {"Host": host, "Content-Length": len(data), **headers}
        head = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        idle = self._idle[host, port]
        while idle and idle[-1][0].at_eof():
            idle.pop()[1].close()
        async with asyncio.timeout(_SECONDS):
            reader, writer = idle.pop() if idle else await asyncio.open_connection(host, port)
            try:
                if writer.is_closing():
                    raise ConnectionResetError
                writer.write(f"{line} HTTP/1.1\r\n{head}\r\n".encode() + data)
                answer = (await reader.readuntil(b"\r\n\r\n")).lower()
                content = await reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
            except BaseException:
                writer.close()
                raise
        if b"connection: close" in answer:
            writer.close()
        else:
            idle.append((reader, writer))
        return Answer(int(answer.split()[1]), content)

    def close(self) -> None:
        for idle in self._idle.values():
            for _, writer in idle:
                writer.close()
