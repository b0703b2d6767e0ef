"""Sends requests. Each is published again and again, with one reply address, until it is answered or its time is up.

The rules:

1. A request is published again at an interval. The interval is short until some instance of the service has claimed the
   request, because each attempt may go to an instance that is paused.
2. An instance that gets a request which it is already handling replies `working`. The timeout counts from the latest
   such reply while that instance has the request, and otherwise from the start: work that was dropped earns no time.
3. If nobody listens, or an instance replies `again`, the request is published again after a pause that starts at 10 ms.
4. A request whose time is up gets up to three times the usual timeout if an instance has replied `again` (a partition
   is moving) or NATS has had trouble. A readiness probe never does. No request waits for over five minutes.
5. Each publication may have been handled, unless the reply to it was `working` or that nobody listens. If two may have
   been, a refusal of the last does not prove that nothing was written, and the caller is told `unavailable`.
6. While NATS is full no lease can be renewed, so nobody answers. An overdue request then fails, and names that cause.

`TRANSITIONS` and `RequestProgress` hold these rules, with no I/O. `RpcClient` does the publishing and the waiting.
"""

import asyncio
import itertools
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import Enum, auto
from typing import Any, cast
from uuid import uuid4

from nats.aio.msg import Msg
from opentelemetry.trace import SpanKind
from pydantic import BaseModel

from memrepo_contracts.messages import Readiness, Reply, Request
from memrepo_contracts.problems import Failure, Problem, no_such_drive
from memrepo_runtime.bus.envelope import AGAIN, FAILED, OUTCOME, WORKING, Envelopes
from memrepo_runtime.errors import OUTAGE, StoreFull
from memrepo_runtime.storage import Heads, RetryingJetStream
from memrepo_runtime.telemetry import Telemetry, memory_spans, trace_headers, untraced

_INTERVAL_SECONDS = 1
# An unclaimed request is published this many times within its timeout, but no more often than this.
_UNCLAIMED_ATTEMPTS, _SHORTEST_INTERVAL_SECONDS = 20, 0.25
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.01, 0.25
_EXTENDED_TIMEOUTS = 3
_LONGEST_SECONDS = 300

Check = Callable[[], Awaitable[None]]


class RequestState(Enum):
    UNCLAIMED = auto()  # No instance has said that it has the request.
    CLAIMED = auto()  # An instance is working on it.
    DROPPED = auto()  # The instance that was working on it has let go of it, or is gone.
    ANSWERED = auto()


class ReplyKind(Enum):
    WORKING = auto()
    AGAIN = auto()
    NO_LISTENER = auto()  # NATS itself says that nobody is subscribed.
    ANSWER = auto()  # A result or a failure.


TRANSITIONS: dict[RequestState, dict[ReplyKind, RequestState]] = {
    RequestState.UNCLAIMED: {
        ReplyKind.WORKING: RequestState.CLAIMED,
        ReplyKind.AGAIN: RequestState.UNCLAIMED,
        ReplyKind.NO_LISTENER: RequestState.UNCLAIMED,
        ReplyKind.ANSWER: RequestState.ANSWERED,
    },
    RequestState.CLAIMED: {
        ReplyKind.WORKING: RequestState.CLAIMED,
        ReplyKind.AGAIN: RequestState.DROPPED,
        ReplyKind.NO_LISTENER: RequestState.DROPPED,
        ReplyKind.ANSWER: RequestState.ANSWERED,
    },
    RequestState.DROPPED: {
        ReplyKind.WORKING: RequestState.CLAIMED,
        ReplyKind.AGAIN: RequestState.DROPPED,
        ReplyKind.NO_LISTENER: RequestState.DROPPED,
        ReplyKind.ANSWER: RequestState.ANSWERED,
    },
}


class RequestProgress:
    """The state of one request, and the times that follow from it. All times are seconds on one monotonic clock."""

    def __init__(self, started: float, timeout: float) -> None:
        self.state = RequestState.UNCLAIMED
        self.started = started
        self.was_deferred = False  # Whether any instance has replied `again`.
        self._timeout = timeout
        self._heard = started
        self._maybe_handled = 0
        self._pause = _FIRST_PAUSE_SECONDS

    def published(self) -> None:
        self._maybe_handled += 1

    def received(self, reply: ReplyKind, now: float) -> None:
        self.state = TRANSITIONS[self.state][reply]
        self._heard = now
        self.was_deferred |= reply is ReplyKind.AGAIN
        self._maybe_handled -= reply in (ReplyKind.WORKING, ReplyKind.NO_LISTENER)

    @property
    def interval(self) -> float:
        """The wait for a reply before the request is published again (rule 1)."""
        if self.state is not RequestState.UNCLAIMED:
            return _INTERVAL_SECONDS
        return min(max(self._timeout / _UNCLAIMED_ATTEMPTS, _SHORTEST_INTERVAL_SECONDS), _INTERVAL_SECONDS)

    @property
    def deadline(self) -> float:
        """When the request's time is up, unless it is extended (rules 2 and 4)."""
        since = self._heard if self.state is RequestState.CLAIMED else self.started
        return min(since + self._timeout, self.started + _LONGEST_SECONDS)

    def is_overdue(self, now: float) -> bool:
        """Return whether the request has waited for a while, and no instance is working on it (rule 6)."""
        return self.state is not RequestState.CLAIMED and now - self.started > _INTERVAL_SECONDS

    def next_pause(self) -> float:
        """Return the wait after an attempt that was turned away, and double it for the next (rule 3)."""
        pause, self._pause = self._pause, min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
        return pause

    @property
    def maybe_handled_twice(self) -> bool:
        """Whether a publication other than the one that was answered may have been handled (rule 5)."""
        return self._maybe_handled > 1


class RpcClient:
    def __init__(
        self, envelopes: Envelopes, js: RetryingJetStream, heads: Heads, usual_timeout: float, telemetry: Telemetry
    ) -> None:
        self._envelopes = envelopes
        self._client = envelopes.client
        self._js = js
        self._heads = heads
        self._probe: asyncio.Task[None] | None = None
        self._extended_timeout = _EXTENDED_TIMEOUTS * usual_timeout
        self._telemetry = telemetry
        self._inbox = f"_INBOX.{uuid4().hex}"
        self._numbers = itertools.count()
        # The replies to each request that is under way, by its reply address. None means that a wait is over.
        self._replies: dict[str, asyncio.Queue[Msg | None]] = {}

    async def listen(self) -> None:
        """Subscribe to the reply addresses of all of this client's requests."""
        await self._client.subscribe(f"{self._inbox}.*", cb=self._on_reply)

    async def ask(self, request: Request[Reply], timeout: float, recheck: Check | None) -> Reply:
        name = memory_spans.OPERATIONS.get(type(request)) or f"send {type(request).__name__}"
        # Each probe would otherwise be a trace, and they would crowd out the rest.
        parent = untraced() if request.reply is Readiness else None
        with self._telemetry.span(name, SpanKind.CLIENT, parent) as span:
            if span.is_recording():
                span.set_attributes({"messaging.system": "nats", "messaging.destination.template": request.channel})
                span.set_attributes(memory_spans.attributes(request))
            return await self._send(request, timeout, recheck)

    async def _send(self, request: Request[Reply], timeout: float, recheck: Check | None) -> Reply:
        try:
            headers = trace_headers()
            body = await self._envelopes.pack(request.model_dump_json().encode(), headers, request)
            progress = RequestProgress(time.monotonic(), timeout)
            try:
                answer = await self._publish_until_answered(request, body, headers, progress, recheck)
            finally:
                self._envelopes.release(headers)
            data = await self._envelopes.unpack(answer)
            self._envelopes.release(answer.headers)
        except StoreFull as error:
            raise error.problem from error
        except OUTAGE as error:
            service = request.channel.split(".")[1].removesuffix("s")
            raise Problem("unavailable", f"The {service} service did not answer. Try again shortly.") from error
        if answer.headers and answer.headers.get(OUTCOME) == FAILED:
            failure = Failure.model_validate_json(data)
            if progress.maybe_handled_twice and request.writes and _ignores_earlier_attempts(failure):
                raise Problem(
                    "unavailable", "The service was interrupted, and may or may not have done this. Send it again."
                )
            raise Problem(failure.code, failure.detail, failure.reason)
        return cast(Reply, request.reply.model_validate_json(data) if issubclass(request.reply, BaseModel) else data)

    async def _publish_until_answered(
        self,
        request: Request[Any],
        body: bytes,
        headers: dict[str, str],
        progress: RequestProgress,
        recheck: Check | None,
    ) -> Msg:
        """Return the message that answers the request, or raise `TimeoutError`."""
        loop = asyncio.get_running_loop()
        inbox = f"{self._inbox}.{next(self._numbers)}"
        replies = self._replies[inbox] = asyncio.Queue()
        reconnects = self._client.stats["reconnects"]
        timer: asyncio.TimerHandle | None = None
        try:
            while (left := self._seconds_left(request, progress, reconnects)) > 0:
                if progress.is_overdue(time.monotonic()):
                    self._raise_if_full()
                if timer and recheck:
                    await recheck()
                if self._client.is_connected:
                    await self._client.publish(request.subject, body, inbox, headers)
                    progress.published()
                timer = loop.call_later(min(left, progress.interval), replies.put_nowait, None)
                while (reply := await replies.get()) is not None:
                    progress.received(_kind_of(reply), time.monotonic())
                    if progress.state is RequestState.ANSWERED:
                        return reply
                    if progress.state is not RequestState.CLAIMED:
                        timer.cancel()
                        timer = loop.call_later(min(left, progress.next_pause()), replies.put_nowait, None)
            raise TimeoutError
        finally:
            del self._replies[inbox]
            if timer:
                timer.cancel()

    def _raise_if_full(self) -> None:
        """Raise `StoreFull` if NATS is known to be full, and otherwise find that out in the background."""

        async def probe() -> None:
            with suppress(*OUTAGE):
                await self._heads.probe()
            await asyncio.sleep(_INTERVAL_SECONDS)

        if self._js.is_full:
            raise StoreFull
        if self._probe is None or self._probe.done():
            self._probe = self._envelopes.tasks.start(probe())

    def _seconds_left(self, request: Request[Any], progress: RequestProgress, reconnects: int) -> float:
        """Return the time that the request has left, with the extension of rule 4 if it has earned one."""
        now = time.monotonic()
        if (left := progress.deadline - now) > 0 or request.reply is Readiness:
            return left
        has_reconnected = self._client.stats["reconnects"] != reconnects
        if progress.was_deferred or has_reconnected or self._js.has_had_trouble(progress.started):
            return progress.started + self._extended_timeout - now
        return left

    async def _on_reply(self, message: Msg) -> None:
        if replies := self._replies.get(message.subject):
            replies.put_nowait(message)
        else:
            self._envelopes.release(message.headers)


def _kind_of(reply: Msg) -> ReplyKind:
    if not reply.headers:
        return ReplyKind.ANSWER
    if reply.headers.get("Status") == "503":
        return ReplyKind.NO_LISTENER
    return {WORKING: ReplyKind.WORKING, AGAIN: ReplyKind.AGAIN}.get(reply.headers.get(OUTCOME, ""), ReplyKind.ANSWER)


def _ignores_earlier_attempts(failure: Failure) -> bool:
    """Return whether a service refuses in this way before it looks whether the request has been applied already.

    A member who has just been removed is told that there is no such drive. Any other `not_found` comes after looking.
    """
    return failure.code in ("memory_off", "forbidden", "busy") or failure == no_such_drive().failure
