"""Request and response bodies that may be too large for memory, and so are kept in temporary files."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from typing import IO

from fastapi import Request, Response
from fastapi.responses import StreamingResponse

_CHUNK_BYTES = 256 << 10


async def receive_file(request: Request, into: IO[bytes], limit: int) -> bool:
    """Write the request's body into the file. Return False as soon as it is known to exceed `limit` bytes."""
    if int(request.headers.get("content-length") or 0) > limit:
        return False
    async for chunk in request.stream():
        if into.tell() + len(chunk) > limit:
            return False
        await asyncio.to_thread(into.write, chunk)
    return True


def file_response(file: IO[bytes], media_type: str, headers: Mapping[str, str] | None = None) -> Response:
    """Return a response that sends the whole file, and then closes it."""

    async def chunks() -> AsyncIterator[bytes]:
        with file:
            file.seek(0)
            while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                yield chunk

    size = file.seek(0, os.SEEK_END)
    return StreamingResponse(chunks(), media_type=media_type, headers={**(headers or {}), "Content-Length": str(size)})
