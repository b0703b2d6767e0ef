"""Sends a request, and retries it after transient failures.

Every attempt has the same body and the same idempotency key. A request that could be applied twice is retried only if
the last attempt certainly did nothing. The credential never appears in an error message or a repr.
"""

import random
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import httpx

from memrepo_client._transport.codec import Model, decode, encode, error_in, without_none
from memrepo_client._transport.io import Io
from memrepo_client.errors import MemrepoError

_TRANSIENT_STATUSES = (429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_FIRST_DELAY, _MAX_DELAY = 0.1, 5.0
_CONNECT_SECONDS = 10
_SLOW_SECONDS = 300.0
_HEADER = re.compile(r"[!-~]+(?: +[!-~]+)*")


class ClientBackoff:
    """Spaces out the retries of one request with exponential delays, up to a deadline."""

    def __init__(self, io: Io, seconds: float) -> None:
        self._io = io
        self._deadline = time.monotonic() + seconds
        self._delay = _FIRST_DELAY

    async def wait_or_raise(self, error: MemrepoError) -> None:
        """Sleep until the next attempt is due, or raise `error` if that would be after the deadline."""
        # The jitter keeps clients that were refused together from retrying together.
        delay = (error.retry_after or 0) + self._delay * random.uniform(0.5, 1)
        if time.monotonic() + delay > self._deadline:
            raise error
        self._delay = min(2 * self._delay, _MAX_DELAY)
        await self._io.sleep(delay)


def is_transient(error: MemrepoError) -> bool:
    return error.code == "unreachable" or error.status in _TRANSIENT_STATUSES


@dataclass
class Connection:
    """A server's URL with one credential. `renew`, if set, returns a new token when the current one has expired."""

    io: Io
    url: str
    credential: str = field(repr=False)
    timeout: float
    retry_seconds: float
    renew: Callable[[], Awaitable[str]] | None = field(default=None, repr=False)

    @property
    def slow(self) -> "Connection":
        """A copy with a long timeout, for requests whose time grows with a drive's size."""
        return replace(self, timeout=max(self.timeout, _SLOW_SECONDS))

    async def ask(self, model: type[Model], method: str, path: str, body: object = None, **more: Any) -> Model:
        """Send a request as `send` does, and return the response parsed into `model`."""
        return decode(model, (await self.send(method, path, body, **more)).content)

    async def pages(self, model: type[Model], path: str, /, **query: object) -> AsyncGenerator[Model, None]:
        """Yield each page of a listing, following its `next` cursor."""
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
        """Send a request and return its successful response, or raise `MemrepoError`.

        Pass `repeatable=False` for a request that the server would apply twice.
        """
        content = body if body is None or isinstance(body, bytes) else encode(body)
        backoff, renew, in_doubt = ClientBackoff(self.io, self.retry_seconds), self.renew, False
        while True:
            request = self._request(method, path, content, query or {}, headers or {})
            try:
                response = await self.io.send(request, stream=stream)
            except httpx.RequestError as failure:
                error, did_nothing = self.unreachable(failure), isinstance(failure, _NEVER_SENT)
            else:
                # If an earlier attempt may have deleted the resource, a 404 counts as success.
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
            elif is_transient(error) and (repeatable or did_nothing):
                await backoff.wait_or_raise(error)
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
            # httpx would refuse the value too, but its error would quote the credential.
            if not _HEADER.fullmatch(value):
                raise MemrepoError("invalid", f"The value for {name} must be one line of ASCII. Check it.")
        if content is not None:
            sent.setdefault("Content-Type", "application/json")
        _trace_injector()(sent)
        timeout = httpx.Timeout(self.timeout, connect=min(self.timeout, _CONNECT_SECONDS))
        try:
            return self.io.http.build_request(
                method, self.url + path, content=content, params=without_none(**query), headers=sent, timeout=timeout
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise MemrepoError("invalid", "The URL, or a path or query in it, is too long or not Unicode.") from error


@cache
def _trace_injector() -> Callable[[dict[str, str]], None]:
    """Return a function that adds the current trace context to headers, if OpenTelemetry is installed."""
    try:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
    except ImportError:
        return lambda _: None
    # Send only the W3C trace context: the server reads no other, and should not get the caller's baggage.
    return TraceContextTextMapPropagator().inject
