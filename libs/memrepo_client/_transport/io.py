"""The I/O operations of the blocking client and of the asyncio one. Nothing else differs between the two."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from typing import TypeVar, cast

import httpx

T = TypeVar("T")


class BlockingIo:
    """Does I/O by blocking. Its methods are coroutines in form only, and never suspend."""

    def __init__(self, http: httpx.Client | None) -> None:
        self.http = http or httpx.Client()
        self._owns_http = http is None

    async def send(self, request: httpx.Request, *, stream: bool) -> httpx.Response:
        response = self.http.send(request, stream=stream, follow_redirects=False)
        if not response.is_success:
            response.read()
        return response

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        for chunk in response.iter_bytes():
            yield chunk

    async def close_response(self, response: httpx.Response) -> None:
        response.close()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def run(self, work: Callable[[], T]) -> T:
        return work()

    async def close(self) -> None:
        if self._owns_http:
            self.http.close()


class AsyncIo:
    """Does I/O on the running event loop, and runs blocking work in a thread."""

    def __init__(self, http: httpx.AsyncClient | None) -> None:
        self.http = http or httpx.AsyncClient()
        self._owns_http = http is None

    async def send(self, request: httpx.Request, *, stream: bool) -> httpx.Response:
        response = await self.http.send(request, stream=stream, follow_redirects=False)
        if not response.is_success:
            await response.aread()
        return response

    async def chunks(self, response: httpx.Response) -> AsyncGenerator[bytes, None]:
        async with aclosing(cast(AsyncGenerator[bytes, None], response.aiter_bytes())) as chunks:
            async for chunk in chunks:
                yield chunk

    async def close_response(self, response: httpx.Response) -> None:
        await response.aclose()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.to_thread(work)

    async def close(self) -> None:
        if self._owns_http:
            await self.http.aclose()


Io = BlockingIo | AsyncIo
