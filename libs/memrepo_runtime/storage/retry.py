"""JetStream for a service: a call waits while NATS chooses a leader, so that callers see a delay and not an error.

An append that went unanswered is sent again. Behind a fence it is still stored once, and the caller is told whether it
won. Without one it may be stored twice. While no server can be reached at all, a call soon fails.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import nats.errors
from nats.js import JetStreamContext, api, errors

from memrepo_runtime.errors import OUTAGE
from memrepo_runtime.storage.stream import FENCE, WRONG_SEQUENCE
from memrepo_runtime.tasks import raise_if_cancelled

_WAIT_SECONDS = 30
_DISCONNECTED_SECONDS = 4
# An election takes up to nine. After that, it is more likely our own server that is cut off from the others.
_MOVE_SECONDS = 10
_NO_LEADER = 10008

T = TypeVar("T")


async def with_retries(call: Callable[[], Awaitable[T]], seconds: float = 60) -> T:
    """Waits out a restart of NATS or the choice of a new leader. The call must be safe to make twice."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await call()
        except OUTAGE:
            if time.monotonic() > deadline:
                raise
            await asyncio.sleep(0.1)


class RetryingJetStream(JetStreamContext):
    _troubled = _moved = -float("inf")

    def has_had_trouble(self, since: float) -> bool:
        """Since this monotonic time, and with a server that can be reached now."""
        return self._nc.is_connected and self._troubled >= since

    async def publish(
        self,
        subject: str,
        payload: bytes = b"",
        timeout: float | None = None,
        stream: str | None = None,
        headers: dict[str, Any] | None = None,
        msg_ttl: float | None = None,
    ) -> api.PubAck:
        publish = partial(super().publish, subject, payload, timeout, stream, headers, msg_ttl)
        is_in_doubt = False

        async def attempt() -> api.PubAck:
            nonlocal is_in_doubt
            try:
                return await publish()
            except TimeoutError:
                is_in_doubt = True
                raise
            except errors.APIError as error:
                if is_in_doubt and headers and FENCE in headers and error.err_code in WRONG_SEQUENCE:
                    return await self._own(subject, payload, int(headers[FENCE]), error)
                raise

        return await self._wait_out(attempt, errors.NoStreamResponseError)

    async def get_msg(
        self,
        stream_name: str,
        seq: int | None = None,
        subject: str | None = None,
        direct: bool | None = False,
        next: bool | None = False,
    ) -> api.RawStreamMsg:
        """Read from the stream's leader whatever `direct` says, since a replica may be behind."""
        return await super().get_msg(stream_name, seq, subject, False, next)

    async def _api_request(self, req_subject: str, req: bytes = b"", timeout: float = 5) -> dict[str, Any]:
        # A read that nobody answers is waiting for a leader. For any other call it means that JetStream is off.
        passing = errors.ServiceUnavailableError if ".STREAM.MSG.GET." in req_subject else TimeoutError
        return await self._wait_out(partial(super()._api_request, req_subject, req, timeout), passing)

    async def _own(self, subject: str, payload: bytes, after: int, refusal: Exception) -> api.PubAck:
        """The message that came first may be our own earlier attempt."""
        stream = await self.find_stream_name_by_subject(subject)
        try:
            first = await self.get_msg(stream, after + 1, subject, next=True)
        except errors.NotFoundError:
            # It is gone already, or not stored yet. Nobody can tell.
            raise nats.errors.Error from None
        if (first.data or b"") != payload:
            raise refusal
        return api.PubAck(stream=stream, seq=first.seq or 0)

    async def _wait_out(self, call: Callable[[], Awaitable[T]], passing: type[Exception]) -> T:
        started = connected = time.monotonic()
        while True:
            try:
                return await call()
            except (TimeoutError, nats.errors.Error) as error:
                if not isinstance(error, TimeoutError | passing) and getattr(error, "err_code", 0) != _NO_LEADER:
                    raise
                now = self._troubled = time.monotonic()
                connected = now if self._nc.is_connected else connected
                if now - started > _WAIT_SECONDS or now - connected > _DISCONNECTED_SECONDS:
                    raise
            if now - max(started, self._moved) > _MOVE_SECONDS and len(self._nc.servers) > 1:
                self._moved = now
                await self._nc.force_reconnect()
            raise_if_cancelled()
            await asyncio.sleep(0.2)
