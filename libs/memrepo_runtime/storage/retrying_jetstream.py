"""nats-py's JetStream context with retries, so that an election in NATS is a delay to callers and not an error.

An append that went unanswered is sent again. Behind a fence it is still stored once, and the caller is told whether it
won. Without one it may be stored twice. While no server can be reached at all, a call soon fails.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

import nats.errors
from nats.js import JetStreamContext, api, errors

from memrepo_runtime.errors import StoreFull
from memrepo_runtime.storage.retry import with_retries
from memrepo_runtime.storage.stream import FENCE, WRONG_SEQUENCE
from memrepo_runtime.tasks import raise_if_cancelled
from memrepo_runtime.telemetry import logger

_WAIT_SECONDS = 30
_DISCONNECTED_SECONDS = 4
# An election takes up to nine seconds. After that our own server is probably cut off, so we connect to another.
_RECONNECT_SECONDS = 10
_NO_LEADER = 10008
# The account's limit on storage, and the server's.
_OVER_LIMIT = (10002, 10023)
_FULL_SECONDS, _LOG_SECONDS = 3, 60

T = TypeVar("T")


class RetryingJetStream(JetStreamContext):
    _troubled_at = _reconnected_at = _full_at = _logged_at = -float("inf")

    @property
    def is_full(self) -> bool:
        """Whether NATS has refused a write for lack of space in the last few seconds."""
        return time.monotonic() - self._full_at < _FULL_SECONDS

    def has_had_trouble(self, since: float) -> bool:
        """Return whether a call had to be retried since this monotonic time, and a server can be reached now."""
        return self._nc.is_connected and self._troubled_at >= since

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
                if error.err_code in _OVER_LIMIT or "no space left" in (error.description or ""):
                    raise self._note_full() from error
                if is_in_doubt and headers and FENCE in headers and error.err_code in WRONG_SEQUENCE:
                    return await self._find_own_append(subject, payload, int(headers[FENCE]), error)
                raise

        return await self._retry(attempt, errors.NoStreamResponseError)

    async def send(self, subject: str, payload: bytes) -> None:
        """Publish a message without asking for an acknowledgement, so it may be lost."""
        await self._nc.publish(subject, payload)

    async def step_down(self, stream: str) -> None:
        """Have the stream's leader hand over to another replica."""
        await super()._api_request(f"{self._prefix}.STREAM.LEADER.STEPDOWN.{stream}", timeout=self._timeout)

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
        transient = errors.ServiceUnavailableError if ".STREAM.MSG.GET." in req_subject else TimeoutError
        return await self._retry(partial(super()._api_request, req_subject, req, timeout), transient)

    def _note_full(self) -> StoreFull:
        error, self._full_at = StoreFull(), time.monotonic()
        if self._full_at - self._logged_at > _LOG_SECONDS:
            self._logged_at = self._full_at
            logger("nats").error(error.problem.detail)
        return error

    async def _find_own_append(self, subject: str, payload: bytes, after: int, refusal: Exception) -> api.PubAck:
        """Return an acknowledgement if the message that beat our append is our own earlier attempt, or else raise."""
        stream = await self.find_stream_name_by_subject(subject)
        try:
            first = await super().get_msg(stream, after + 1, subject, next=True)
        except errors.NotFoundError:
            # The message is gone already, or not stored yet, so the outcome is unknown.
            raise nats.errors.Error from None
        if (first.data or b"") != payload:
            raise refusal
        return api.PubAck(stream=stream, seq=first.seq or 0)

    async def _retry(self, call: Callable[[], Awaitable[T]], transient: type[Exception]) -> T:
        """Make the call, retrying after a timeout, a missing leader or a `transient` error."""
        started = connected = time.monotonic()

        def should_retry(error: Exception) -> bool:
            nonlocal connected
            if not isinstance(error, TimeoutError | transient) and getattr(error, "err_code", 0) != _NO_LEADER:
                return False
            now = self._troubled_at = time.monotonic()
            connected = now if self._nc.is_connected else connected
            return now - connected <= _DISCONNECTED_SECONDS

        async def before_retry() -> None:
            now = time.monotonic()
            if now - max(started, self._reconnected_at) > _RECONNECT_SECONDS and len(self._nc.servers) > 1:
                self._reconnected_at = now
                await self._nc.force_reconnect()
            raise_if_cancelled()

        return await with_retries(call, _WAIT_SECONDS, pause=0.2, should_retry=should_retry, before_retry=before_retry)
