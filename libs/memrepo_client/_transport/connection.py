"""Sends a request until it is answered.

Every attempt has the same bytes and the same key. A request that could be applied twice is sent again only if the last
attempt surely did nothing. The credential is in no message and no repr.
"""

import random
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx

from memrepo_client._transport.codec import Model, decode, encode, error_in, given
from memrepo_client._transport.io import Io
from memrepo_client.errors import MemrepoError

_PASSING = (429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_CONNECT_SECONDS = 10
_HEADER = re.compile(r"[!-~]+(?: +[!-~]+)*")


class Patience:
    """Growing pauses, until a deadline."""

    def __init__(self, io: Io, seconds: float) -> None:
        self._io = io
        self._deadline = time.monotonic() + seconds
        self._pause = _FIRST_PAUSE

    async def wait_or_raise(self, error: MemrepoError) -> None:
        # The jitter keeps those who were turned away together from coming back together.
        pause = (error.retry_after or 0) + self._pause * random.uniform(0.5, 1)
        if time.monotonic() + pause > self._deadline:
            raise error
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)
        await self._io.sleep(pause)


def may_pass(error: MemrepoError) -> bool:
    return error.code == "unreachable" or error.status in _PASSING


@dataclass
class Connection:
    io: Io
    url: str
    credential: str = field(repr=False)
    timeout: float
    retry_seconds: float
    renew: Callable[[], Awaitable[str]] | None = field(default=None, repr=False)

    async def ask(self, model: type[Model], method: str, path: str, body: object = None, **more: Any) -> Model:
        return decode(model, (await self.send(method, path, body, **more)).content)

    async def pages(self, model: type[Model], path: str, /, **query: object) -> AsyncGenerator[Model, None]:
        while True:
            page = await self.ask(model, "GET", path, query=query)
            yield page
            if (cursor := getattr(page, "next", None)) is None:
                return
            query["cursor"] = cursor

    async def send(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        query: Mapping[str, object] | None = None,
        headers: Mapping[str, str] | None = None,
        repeatable: bool = True,
        stream: bool = False,
    ) -> httpx.Response:
        content = body if body is None or isinstance(body, bytes) else encode(body)
        patience, renew, in_doubt = Patience(self.io, self.retry_seconds), self.renew, False
        while True:
            request = self._request(method, path, content, query or {}, headers or {})
            try:
                response = await self.io.send(request, stream=stream)
            except httpx.RequestError as failure:
                error, did_nothing = self.unreachable(failure), isinstance(failure, _NEVER_SENT)
            else:
                # What is not found after an attempt that may have deleted it is as the caller wants it.
                if response.is_success or (in_doubt and method == "DELETE" and response.status_code == 404):
                    return response
                error, did_nothing = error_in(response), response.status_code < 500
            in_doubt = error.maybe_applied = in_doubt or (method != "GET" and not did_nothing)
            if error.code == "token_expired" and renew:
                try:
                    self.credential, renew = await renew(), None
                except MemrepoError as refusal:
                    refusal.maybe_applied = in_doubt
                    raise
            elif may_pass(error) and (repeatable or did_nothing):
                await patience.wait_or_raise(error)
            else:
                raise error

    def unreachable(self, failure: httpx.RequestError) -> MemrepoError:
        cause = str(failure).rstrip(".") or type(failure).__name__
        error = MemrepoError("unreachable", f"No answer from {self.url}: {cause}. Check that memrepo runs there.")
        error.__cause__ = failure
        return error

    def _request(
        self, method: str, path: str, content: bytes | None, query: Mapping[str, object], headers: Mapping[str, str]
    ) -> httpx.Request:
        sent = {"Authorization": f"Bearer {self.credential}", **headers}
        for name, value in sent.items():
            # httpx would refuse it too, and quote it.
            if not _HEADER.fullmatch(value):
                raise MemrepoError("invalid", f"The value for {name} must be one line of ASCII. Check it.")
        if content is not None:
            sent.setdefault("Content-Type", "application/json")
        _trace_injector()(sent)
        timeout = httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS))
        try:
            return self.io.http.build_request(
                method, self.url + path, content=content, params=given(**query), headers=sent, timeout=timeout
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise MemrepoError("invalid", "The URL, or a path or query in it, is too long or not Unicode.") from error


@cache
def _trace_injector() -> Callable[[dict[str, str]], None]:
    try:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
    except ImportError:
        return lambda _: None
    # W3C's alone: it is what the server reads, and the caller's baggage is none of its business.
    return TraceContextTextMapPropagator().inject
